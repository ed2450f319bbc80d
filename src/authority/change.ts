/** Changing a running session's level. */

import { AcpmuxError } from "../protocol/errors.js";
import type { Frozen } from "../protocol/json.js";
import type { Policy, Rules } from "../protocol/levels.js";
import { assertReaches, isOpener, personRequired } from "./actors.js";
import type { Sandbox } from "./order.js";
import { effectivePolicy, isLessConfined, modeExceeds, policyCeiling, policyExceeds, rankOf } from "./order.js";
import { askingForRules, sandboxedRoot } from "./sandbox.js";
import { type Actor, type Level, type Settings, type Standing, withLevel } from "./standing.js";
import { assertFullAccessAllowed, splitToggle } from "./start.js";

export interface Change {
  level: Level;
  /** Some part is wider than before. */
  widens: boolean;
  /** Some part is narrower than before, so the descendants are held to the new level. */
  narrows: boolean;
  /** The session is now wider than its parent. */
  lifts: boolean;
}

function assertMayChange(actor: Actor, target: Standing, widens: boolean, flags: string): void {
  if (widens && actor.kind !== "person") throw personRequired(`Widening ${target.name}`, `acpmux session ${flags}`);
  // A session may narrow itself.
  if (actor.kind === "session" && actor.session.id !== target.id) assertReaches(actor, target);
}

export function changePolicy(actor: Actor, target: Standing, policy: Policy | null, settings: Settings): Change {
  const before = effectivePolicy(target, settings);
  const wanted = policy ?? settings.defaultPolicy;
  // A fixed policy that starts to follow the default could widen later, with nobody asked.
  const widens = policyExceeds(wanted, before) || (policy === null && target.level.policy !== null);
  assertMayChange(actor, target, widens, `set ${target.name} --policy ${policy ?? "default"}`);
  const above =
    target.parent !== null && policyExceeds(wanted, policyCeiling(target.parent, target.outsideParent, settings));
  return {
    level: {
      ...target.level,
      policy,
      liftedPolicy: above ? wanted : null,
      liftedByStarter: above && !widens && target.level.liftedByStarter,
    },
    widens: policyExceeds(wanted, before),
    narrows: policyExceeds(before, wanted),
    lifts: above && widens,
  };
}

/** What moving `target` to `named` would be, whoever does it. */
export function modeChange(target: Standing, named: string): Change {
  const { mode, toggle } = splitToggle(target.modes, named);
  const fullByDefault = target.level.fullByDefault && mode === target.level.mode;
  const level = { ...target.level, mode, toggle, fullByDefault };
  const widens = modeExceeds(target, mode, target);
  return {
    level,
    widens,
    narrows: modeExceeds(target, target.level.mode, withLevel(target, level)) || (!!toggle && !target.level.toggle),
    lifts: widens && target.parent !== null && modeExceeds(target, mode, target.parent),
  };
}

export function changeMode(actor: Actor, target: Standing, named: string, settings: Settings): Change {
  const change = modeChange(target, named);
  if (change.level.mode !== target.level.mode) assertFullAccessAllowed(target.modes, change.level.mode, settings);
  // Switching a toggle off approves the plan.
  const leavesToggle =
    target.level.toggle !== null && change.level.toggle === null && !isOpener(actor, target, settings);
  assertMayChange(actor, target, change.widens || leavesToggle, `set ${target.name} --mode ${named}`);
  return change;
}

export function changeRules(actor: Actor, target: Standing, rules: Rules): Change {
  const before = target.level.rules;
  const widens = loosens(before, rules);
  assertMayChange(actor, target, widens, `rules ${target.name}`);
  const passedOn = target.parent?.level.rules.autoApprove;
  return {
    level: askingForRules({ ...target.level, rules }, target.modes),
    widens,
    narrows: loosens(rules, before),
    lifts: widens && passedOn !== undefined && rules.autoApprove.some((rule) => !passedOn.includes(rule)),
  };
}

export function changeGrants(actor: Actor, target: Standing, grants: Partial<Sandbox>): Change {
  const before = target.level.sandbox;
  if (!before) {
    throw new AcpmuxError(
      "request.invalid",
      `${target.name} is not sandboxed, so it needs no grant. Start a session with --sandbox.`,
    );
  }
  const sandbox = { hosts: grants.hosts ?? before.hosts, write: grants.write ?? before.write };
  const widens = isLessConfined(sandbox, before);
  assertMayChange(actor, target, widens, `set ${target.name} --allow-host …`);
  if (isLessConfined(sandbox, target.parent?.level.sandbox)) {
    throw new AcpmuxError(
      "sandbox.confined",
      `${target.name} cannot have a grant that its parent lacks. Give it to ${sandboxedRoot(target).name}, whose tree then has it.`,
    );
  }
  return { level: { ...target.level, sandbox }, widens, narrows: isLessConfined(before, sandbox), lifts: false };
}

function loosens(from: Frozen<Rules>, to: Frozen<Rules>): boolean {
  return (
    from.autoDeny.some((rule) => !to.autoDeny.includes(rule)) ||
    from.ask.some((rule) => !to.ask.includes(rule) && !to.autoDeny.includes(rule)) ||
    to.autoApprove.some((rule) => !from.autoApprove.includes(rule))
  );
}

/** What to make of a mode that the harness entered by itself. Null: it widened, and is put back. */
export function harnessChange(target: Standing, reported: string): Change | null {
  const rank = rankOf(target.modes, reported);
  if (target.modes.toggles.includes(reported) && (rank === null || !modeExceeds(target, reported, target))) {
    // A model may stop to plan at any time. That binds what it starts and sends, not the work already running.
    return { level: { ...target.level, toggle: reported }, widens: false, narrows: false, lifts: false };
  }
  const change = modeChange(target, reported);
  return change.widens ? null : change;
}

/** The mode of another family that matches `source`'s, for a change to a whole tree. */
export function matchingMode(source: Standing, other: Standing): string | undefined {
  const { mode, toggle } = source.level;
  if (source.family === other.family) return toggle ?? mode ?? undefined;
  return other.modes[rankOf(source.modes, mode) ?? "asking"][0] ?? other.modes.asking[0];
}

/** Options such as the model change nothing about what runs unasked. Of any other, that is not known. */
export function assertMaySetOption(actor: Actor, option: { id: string; category?: string | null }): void {
  const harmless = ["model", "model_config", "thought_level", "speed"].includes(option.category ?? "");
  if (!harmless && actor.kind !== "person") throw personRequired(`Setting the harness option ${option.id}`);
}
