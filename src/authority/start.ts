/** The level that a new session gets, whoever starts it and by whatever way. */
import { AcpmuxError } from "../protocol/errors.js";
import type { ModeTable, Policy } from "../protocol/levels.js";
import { personRequired } from "./actors.js";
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
import { capPolicy, effectivePolicy, modeExceeds, policyExceeds, rankOf } from "./order.js";
import { allowanceOf, beyondAllowance, confine, namedByRemote } from "./remote.js";
import { type Actor, type Level, lineage, NO_RULES, type Standing, type World } from "./standing.js";

export interface Start {
  actor: Actor;
  /** The proven caller, or the session that `parent` names. */
  starter: Standing | null;
  child: Child;
  named: { policy?: Policy; mode?: string };
  /** From the preset, else from the family's defaults. */
  defaults: { policy?: Policy; mode?: string };
  folderTrusted: boolean;
}

type Choice<Value> = { value: Value; why?: string };

export function levelAtStart(start: Start, world: World): Level {
  const { actor, child, defaults } = start;
  if (actor.kind !== "remote") return chooseLevel(start, world);
  const named = namedByRemote(actor, child, start.named, defaults, world);
  return confine(actor, child, chooseLevel({ ...start, named }, world), world);
}

function chooseLevel(start: Start, world: World): Level {
  const { starter, child, actor } = start;
  const policy = choosePolicy(start, world);
  const mode = chooseMode(start, world);
  const restrained = starter && restraint(starter, child, world);
  const ceiling = starter && startCeiling(starter, child, world);
  const lifted = ceiling !== null && policy.value !== null && policyExceeds(policy.value, ceiling);
  const source = starter ? `inherited from ${starter.name}` : "the default";
  const reasons = [policy.why ?? source, mode.why, restrained && `limited because ${restrained}`];
  return {
    policy: policy.value,
    ...splitToggle(child.modes, mode.value),
    rules: { ...NO_RULES, autoApprove: starter && !restrained ? starter.level.rules.autoApprove : [] },
    liftedPolicy: lifted ? policy.value : null,
    liftedByStarter: lifted && actor.kind === "session",
    fullByDefault: mode.fullByDefault ?? false,
    origin: reasons.filter(Boolean).join("; "),
    changed: null,
  };
}

function choosePolicy({ actor, starter, child, named, defaults }: Start, world: World): Choice<Policy | null> {
  const localLimit = actor.kind === "local" || actor.kind === "unproven" ? world.settings["local.maxPolicy"] : null;
  if (named.policy) {
    const refuse = (limit: string) => personRequired(`Starting a session under ${named.policy}, above ${limit},`);
    if (localLimit && policyExceeds(named.policy, localLimit)) throw refuse(`local.maxPolicy (${localLimit})`);
    const standard = defaults.policy ?? world.defaultPolicy;
    if (actor.kind === "unproven" && policyExceeds(named.policy, standard)) throw refuse(`the default (${standard})`);
    const ceiling = starter && startCeiling(starter, child, world);
    if (starter && ceiling && policyExceeds(named.policy, ceiling)) {
      if (actor.kind === "person") return { value: named.policy, why: `lifted above ${starter.name} by the person` };
      const mayLift = !starter.remoteOrigin && !starter.level.toggle;
      const opened = actor.kind === "session" && world.settings["agents.allowWiderPolicy"] && mayLift;
      if (!opened) throw refuse(`what ${starter.name} passes on (${ceiling}; leave the policy out to inherit it)`);
      return { value: named.policy, why: `lifted by ${starter.name} under agents.allowWiderPolicy` };
    }
    return { value: named.policy, why: starter ? `named at its start under ${starter.name}` : "named at its start" };
  }
  const defaultApplies =
    defaults.policy && (!starter || policyExceeds(startCeiling(starter, child, world), defaults.policy));
  const chosen: Choice<Policy | null> = defaultApplies
    ? { value: defaults.policy ?? null, why: "from its preset or its family's default" }
    : { value: starter ? inheritedPolicy(starter, child, world) : null };
  const capped = localLimit ? capPolicy(chosen.value, localLimit, world) : chosen.value;
  return capped === chosen.value ? chosen : { value: capped, why: "capped by local.maxPolicy" };
}

type ModeChoice = Choice<string | null> & { fullByDefault?: boolean };

function chooseMode(start: Start, world: World): ModeChoice {
  const { starter, child, named, defaults, folderTrusted } = start;
  if (named.mode) return namedMode(start, named.mode, world);
  const choice = starter ? modeFromStarter(starter, start, world) : modeWithoutStarter(child, folderTrusted, world);
  // config.json is not the person's word, so a mode from there can only narrow.
  const narrows = defaults.mode && rankOf(child.modes, splitToggle(child.modes, defaults.mode).mode) === "asking";
  return narrows ? { value: defaults.mode ?? null } : choice;
}

function namedMode(start: Start, named: string, world: World): ModeChoice {
  const { actor, starter, child } = start;
  const { mode } = splitToggle(child.modes, named);
  assertFullAccessAllowed(child.modes, mode, world);
  if (rankOf(child.modes, mode) === "asking") return { value: named };
  const passedOn = starter && !restraint(starter, child, world) && !modeExceeds(child, mode, starter);
  if (passedOn && !withheld(starter, start, mode, world))
    return { value: named, fullByDefault: passesFullByDefault(starter) };
  if (actor.kind === "person") return { value: named, why: `mode ${named} named by the person` };
  if (actor.kind === "remote" && !starter && allowanceOf(actor).wideModes) return { value: named };
  const narrower = child.modes.asking[0] ? `; ${child.modes.asking[0]} would do` : "";
  throw personRequired(`Starting a session in mode ${named} (which is not known to ask first${narrower})`);
}

function modeFromStarter(starter: Standing, start: Start, world: World): ModeChoice {
  const { child } = start;
  const inherited = inheritedMode(starter, child, world);
  const reason = withheld(starter, start, inherited ?? null, world);
  const value = reason ? askingMode(starter, child) : inherited;
  if (value === undefined) throw noAskingMode(child, starter.name);
  if (reason) return { value, why: reason === "untrusted" ? UNTRUSTED : undefined };
  return { value, fullByDefault: passesFullByDefault(starter) && rankOf(child.modes, value) === "full" };
}

/** Why this start does not get a mode that its starter would pass on, if it does not. */
function withheld(
  starter: Standing,
  { actor, child, folderTrusted }: Start,
  mode: string | null,
  world: World,
): "untrusted" | "capped" | undefined {
  const fullByDefault = passesFullByDefault(starter) && rankOf(child.modes, mode) === "full";
  if (fullByDefault && child.outsideParent && !folderTrusted) return "untrusted";
  // A capped policy would decide nothing in a mode that never asks.
  const capped =
    actor.kind === "local" && policyExceeds(effectivePolicy(starter, world), world.settings["local.maxPolicy"]);
  return capped ? "capped" : undefined;
}

const UNTRUSTED = "full access by default applies only in trusted folders (acpmux trust add)";

function modeWithoutStarter({ modes }: Child, folderTrusted: boolean, world: World): ModeChoice {
  const [full] = modes.full;
  const [asking] = modes.asking;
  const wantsFull = world.settings["sessions.startLevel"] === "full" && world.settings["sessions.allowFullAccess"];
  if (full && wantsFull && folderTrusted) {
    return { value: full, fullByDefault: true, why: "full access from sessions.startLevel" };
  }
  if (asking) return { value: asking, why: full && wantsFull ? UNTRUSTED : undefined };
  if (full) assertFullAccessAllowed(modes, full, world);
  return { value: null, why: "its harness has no known asking mode, so it does not ask unless it chooses to" };
}

/** A named toggle rides on the asking mode, unless the table ranks the toggle itself. */
export function splitToggle(modes: ModeTable, named: string | null): Pick<Level, "mode" | "toggle"> {
  if (named === null || !modes.toggles.includes(named)) return { mode: named, toggle: null };
  const rank = rankOf(modes, named);
  return { mode: modes[rank ?? "asking"][0] ?? named, toggle: named };
}

export function assertFullAccessAllowed(modes: ModeTable, mode: string | null, world: World): void {
  if (world.settings["sessions.allowFullAccess"] || (rankOf(modes, mode) ?? "full") !== "full") return;
  throw new AcpmuxError(
    "full_access_off",
    `Mode ${mode} counts as full access, which is turned off. The person can turn it on with ` +
      "`acpmux settings set sessions.allowFullAccess true`.",
  );
}

/** A session that starts a child under one of its descendants bounds that child too. */
export function boundByCaller(caller: Standing, child: ChildAtLevel, world: World): Level {
  const held = holdTo(caller, child, world);
  if (held.stranded) throw noAskingMode(child, caller.name);
  return held.level;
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

export function assertRoomUnder(parent: Standing, children: number, { settings }: World): void {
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
