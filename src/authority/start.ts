/** The level that a new session gets, whoever starts it and by whatever way. */

import { AcpmuxError, someOf } from "../protocol/errors.js";
import type { Frozen } from "../protocol/json.js";
import type { ModeTable, Policy, Rules } from "../protocol/levels.js";
import { personRequired } from "./actors.js";
import { type Cause, withCause } from "./causes.js";
import {
  askingMode,
  type Child,
  type ChildAtLevel,
  holdTo,
  inheritedMode,
  inheritedPolicy,
  noAskingMode,
  passesFullByDefault,
  restraint,
  startCeiling,
} from "./inherit.js";
import { bindingRules } from "./judge.js";
import type { Sandbox } from "./order.js";
import { capPolicy, effectivePolicy, modeExceeds, policyExceeds, rankOf } from "./order.js";
import { allowanceOf, beyondAllowance, confine, namedByRemote } from "./remote.js";
import { askingForRules, mayRunAnything } from "./sandbox.js";
import { type Actor, type Level, lineage, NO_RULES, type Settings, type Standing } from "./standing.js";

export interface Start {
  actor: Actor;
  /** The proven caller, or the session that `parent` names. */
  starter: Standing | null;
  child: Child;
  named: { policy?: Policy; mode?: string };
  /** From the preset, else from the family's defaults. */
  defaults: { policy?: Policy; mode?: string };
  folderTrusted: boolean;
  /** As `sandboxAtStart` gave it. */
  sandbox?: Sandbox;
  rules?: Rules;
}

type Choice<Value> = { value: Value; cause?: Cause };

export function levelAtStart(start: Start, settings: Settings): Level {
  const { actor, child, defaults, starter } = start;
  const named = actor.kind === "remote" ? namedByRemote(actor, child, start.named, defaults, settings) : start.named;
  const chosen = chooseLevel({ ...start, named }, settings);
  const allowed = actor.kind === "remote" ? confine(actor, child, chosen, settings) : chosen;
  const level = { ...allowed, rules: withNamedRules(allowed.rules, start, settings), sandbox: start.sandbox };
  return askingForRules(level, child.modes, starter ? bindingRules(starter) : []);
}

/** Anyone may add a rule that restricts. One that approves takes a caller who could have chosen approve-all. */
function withNamedRules(given: Frozen<Rules>, start: Start, settings: Settings): Frozen<Rules> {
  const { actor, starter, child, rules = NO_RULES } = start;
  const extra = rules.autoApprove.filter((rule) => !given.autoApprove.includes(rule));
  const starterAllows = !starter || startCeiling(starter, child, settings) === "approve-all";
  if (extra.length > 0 && actor.kind !== "person" && !(starterAllows && mayRunAnything(actor, settings)))
    throw personRequired(`Starting a session that approves ${someOf(extra)}`);
  const joined = (list: keyof Rules) => [...new Set([...given[list], ...rules[list]])];
  return { autoDeny: joined("autoDeny"), ask: joined("ask"), autoApprove: joined("autoApprove") };
}

/** A sandbox lets a start with no starter do what otherwise takes the passphrase, since the kernel holds the bound. */
function runsFreelyInSandbox({ actor, starter, sandbox }: Start, settings: Settings): boolean {
  return sandbox !== undefined && !starter && mayRunAnything(actor, settings);
}

function chooseLevel(start: Start, settings: Settings): Level {
  const { starter, child, actor } = start;
  const policy = choosePolicy(start, settings);
  const mode = chooseMode(start, policy.value, settings);
  const restrained = starter && restraint(starter, child, settings);
  const ceiling = starter && startCeiling(starter, child, settings);
  const lifted = ceiling !== null && policy.value !== null && policyExceeds(policy.value, ceiling);
  const inherited: Cause = restrained ? { kind: "restrained", restraint: restrained } : { kind: "inherited" };
  return {
    policy: policy.value,
    ...splitToggle(child.modes, mode.value),
    rules: { ...NO_RULES, autoApprove: starter && !restrained ? starter.level.rules.autoApprove : [] },
    liftedPolicy: lifted ? policy.value : null,
    liftedByStarter: lifted && actor.kind === "session",
    fullByDefault: mode.fullByDefault ?? false,
    policyCause: policy.cause ?? (starter ? inherited : { kind: "default" }),
    modeCause: mode.cause ?? { kind: "default" },
  };
}

function choosePolicy(
  { actor, starter, child, named, defaults, sandbox }: Start,
  settings: Settings,
): Choice<Policy | null> {
  const localLimit = actor.kind === "local" || actor.kind === "unproven" ? settings["local.maxPolicy"] : null;
  if (named.policy) {
    const refuse = (limit: string) => personRequired(`Starting a session under ${named.policy}, above ${limit},`);
    if (localLimit && policyExceeds(named.policy, localLimit)) throw refuse(`local.maxPolicy (${localLimit})`);
    const standard = defaults.policy ?? settings.defaultPolicy;
    if (actor.kind === "unproven" && policyExceeds(named.policy, standard)) throw refuse(`the default (${standard})`);
    const ceiling = starter && startCeiling(starter, child, settings);
    if (starter && ceiling && policyExceeds(named.policy, ceiling) && actor.kind !== "person") {
      const mayLift = !starter.remoteOrigin && !starter.level.toggle;
      const opened = actor.kind === "session" && settings["agents.allowWiderPolicy"] && mayLift;
      if (!opened) throw refuse(`what ${starter.name} passes on (${ceiling}; leave the policy out to inherit it)`);
    }
    return { value: named.policy, cause: { kind: "named" } };
  }
  const defaultApplies =
    defaults.policy && (!starter || policyExceeds(startCeiling(starter, child, settings), defaults.policy));
  const chosen: Choice<Policy | null> = defaultApplies
    ? { value: defaults.policy ?? null, cause: { kind: "preset" } }
    : sandbox && !starter && actor.kind !== "unproven"
      ? { value: "approve-all", cause: { kind: "sandbox" } }
      : { value: starter ? inheritedPolicy(starter, child, settings) : null };
  const capped = localLimit ? capPolicy(chosen.value, localLimit, settings) : chosen.value;
  return capped === chosen.value ? chosen : { value: capped, cause: { kind: "local_limit" } };
}

type ModeChoice = Choice<string | null> & { fullByDefault?: boolean };

function chooseMode(start: Start, policy: Policy | null, settings: Settings): ModeChoice {
  const { starter, child, named, defaults, folderTrusted } = start;
  if (named.mode) return namedMode(start, named.mode, settings);
  const [full] = child.modes.full;
  const isFree =
    policy === "approve-all" && settings["sessions.allowFullAccess"] && runsFreelyInSandbox(start, settings);
  const choice: ModeChoice = starter
    ? modeFromStarter(starter, start, settings)
    : isFree && full
      ? { value: full, cause: { kind: "sandbox" } }
      : modeWithoutStarter(child, folderTrusted, settings);
  // config.json is not the person's word, so a mode from there can only narrow.
  const narrows = defaults.mode && rankOf(child.modes, splitToggle(child.modes, defaults.mode).mode) === "asking";
  return narrows ? { value: defaults.mode ?? null } : choice;
}

function namedMode(start: Start, named: string, settings: Settings): ModeChoice {
  const { actor, starter, child } = start;
  const { mode } = splitToggle(child.modes, named);
  assertFullAccessAllowed(child.modes, mode, settings);
  if (rankOf(child.modes, mode) === "asking") return { value: named };
  const passedOn = starter && !restraint(starter, child, settings) && !modeExceeds(child, mode, starter);
  if (passedOn && !withheld(starter, start, mode, settings))
    return { value: named, fullByDefault: passesFullByDefault(starter) };
  if (actor.kind === "person") return { value: named, cause: { kind: "named_by_person" } };
  if (runsFreelyInSandbox(start, settings)) return { value: named };
  if (actor.kind === "remote" && !starter && allowanceOf(actor).wideModes) return { value: named };
  const narrower = child.modes.asking[0] ? `; ${child.modes.asking[0]} would do` : "";
  throw personRequired(`Starting a session in mode ${named} (which is not known to ask first${narrower})`);
}

function modeFromStarter(starter: Standing, start: Start, settings: Settings): ModeChoice {
  const { child } = start;
  const inherited = inheritedMode(starter, child, settings);
  const reason = withheld(starter, start, inherited ?? null, settings);
  const value = reason ? askingMode(starter, child) : inherited;
  if (value === undefined) throw noAskingMode(child, starter.name);
  if (reason) return { value, cause: reason === "untrusted" ? UNTRUSTED : undefined };
  return { value, fullByDefault: passesFullByDefault(starter) && rankOf(child.modes, value) === "full" };
}

/** Why this start does not get a mode that its starter would pass on, if it does not. */
function withheld(
  starter: Standing,
  { actor, child, folderTrusted }: Start,
  mode: string | null,
  settings: Settings,
): "untrusted" | "capped" | undefined {
  const fullByDefault = passesFullByDefault(starter) && rankOf(child.modes, mode) === "full";
  if (fullByDefault && child.outsideParent && !folderTrusted) return "untrusted";
  // A capped policy would decide nothing in a mode that never asks.
  const capped =
    actor.kind === "local" && policyExceeds(effectivePolicy(starter, settings), settings["local.maxPolicy"]);
  return capped ? "capped" : undefined;
}

const UNTRUSTED: Cause = { kind: "untrusted" };

function modeWithoutStarter({ modes }: Child, folderTrusted: boolean, settings: Settings): ModeChoice {
  const [full] = modes.full;
  const [asking] = modes.asking;
  const wantsFull = settings["sessions.startLevel"] === "full" && settings["sessions.allowFullAccess"];
  if (full && wantsFull && folderTrusted) {
    return { value: full, fullByDefault: true, cause: { kind: "start_level" } };
  }
  if (asking) return { value: asking, cause: full && wantsFull ? UNTRUSTED : undefined };
  if (full) assertFullAccessAllowed(modes, full, settings);
  return { value: null, cause: { kind: "no_asking_mode" } };
}

/**
 * The level of a session whose harness turns out to have no mode that is known to ask. Undefined unless it could have
 * been started so: nobody bounds it, and nobody named the mode.
 */
export function levelWithoutAskingMode(
  { parent, remoteOrigin, level }: Standing,
  settings: Settings,
): Level | undefined {
  const isFree = !parent && !remoteOrigin && !level.toggle && settings["sessions.allowFullAccess"];
  if (!isFree || level.modeCause.kind !== "default") return undefined;
  return { ...level, mode: null, modeCause: { kind: "no_asking_mode" } };
}

/** A named toggle rides on the asking mode, unless the table ranks the toggle itself. */
export function splitToggle(modes: ModeTable, named: string | null): Pick<Level, "mode" | "toggle"> {
  if (named === null || !modes.toggles.includes(named)) return { mode: named, toggle: null };
  const rank = rankOf(modes, named);
  return { mode: modes[rank ?? "asking"][0] ?? named, toggle: named };
}

export function assertFullAccessAllowed(modes: ModeTable, mode: string | null, settings: Settings): void {
  if (settings["sessions.allowFullAccess"] || (rankOf(modes, mode) ?? "full") !== "full") return;
  throw new AcpmuxError(
    "full_access_off",
    `Mode ${mode} counts as full access, which is turned off. The person can turn it on with ` +
      "`acpmux settings set sessions.allowFullAccess true`.",
  );
}

/** A session that starts a child under one of its descendants bounds that child too. */
export function boundByCaller(caller: Standing, child: ChildAtLevel, settings: Settings): Level {
  const held = holdTo(caller, child, settings);
  if (held.barred) throw noAskingMode(child, caller.name);
  return withCause(child.level, held.level, { kind: "followed", ancestorId: caller.id });
}

/** A harness runs a folder's hooks unasked, so an agent does not pick new folders by itself. */
export function needsTrust(actor: Actor, outsideCaller: boolean, folderTrusted: boolean): boolean {
  return actor.kind === "session" && outsideCaller && !folderTrusted;
}

/** Git runs the filters that a repository's config names, and a worktree is made before a trust card could be shown. */
export function assertMayCheckOut(actor: Actor, folder: string, outsideCaller: boolean, folderTrusted: boolean): void {
  if (!needsTrust(actor, outsideCaller, folderTrusted)) return;
  throw new AcpmuxError(
    "start.untrusted",
    `${folder} is not trusted, so no worktree is made of it. Start without one, which asks the person, or have them run \`acpmux trust add\` there.`,
  );
}

/** MCP servers, environment and harness options all run code. */
export function assertMayConfigureLaunch(
  actor: Actor,
  given: { env?: unknown; mcpServers?: unknown; meta?: unknown },
): void {
  const named = { "MCP servers": given.mcpServers, "an environment": given.env, "harness options": given.meta };
  const fields = Object.entries(named).flatMap(([field, value]) =>
    Object.keys(value ?? {}).length > 0 ? [field] : [],
  );
  if (fields.length === 0 || actor.kind === "person" || actor.kind === "local") return;
  if (actor.kind === "remote") {
    if (allowanceOf(actor).launchFields) return;
    throw beyondAllowance(actor, `Setting ${fields.join(" or ")} for an agent`, "acpmux new");
  }
  throw new AcpmuxError(
    "start.launch_fields",
    `A session cannot set ${fields.join(" or ")} for an agent, because that runs code. Leave it out, or ask the ` +
      "person to configure the harness in config.json.",
  );
}

export function assertMayAddChild(parent: Standing, children: number, settings: Settings): void {
  const maxDepth = settings["agents.subsessions.maxDepth"];
  if (lineage(parent).length > maxDepth) {
    throw new AcpmuxError(
      "subsessions.max_depth",
      `${parent.name} is ${maxDepth} levels deep, the limit. Do the work there, or have the person raise ` +
        "agents.subsessions.maxDepth.",
    );
  }
  if (children >= settings["agents.subsessions.maxChildren"]) {
    throw new AcpmuxError(
      "subsessions.max_children",
      `${parent.name} has ${children} sub-sessions, the limit. Stop or reuse one, or have the person raise ` +
        "agents.subsessions.maxChildren.",
    );
  }
}
