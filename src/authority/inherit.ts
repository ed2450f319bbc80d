/** The inheritance table: what a starter passes on, and how a child is held to it afterwards. */

import { AcpmuxError } from "../protocol/errors.js";
import type { Policy } from "../protocol/levels.js";
import type { Restraint } from "./causes.js";
import {
  actsAnywhereUnasked,
  capPolicy,
  effectivePolicy,
  grantsWithin,
  hasFullAccess,
  isLessConfined,
  modeExceeds,
  narrowest,
  policyCeiling,
  policyExceeds,
  rankOf,
} from "./order.js";
import type { Level, Settings, Standing } from "./standing.js";
import { lineage } from "./standing.js";

export type Child = Pick<Standing, "family" | "modes" | "outsideParent">;

export type ChildAtLevel = Child & Pick<Standing, "level">;

/** Why a starter passes on less than it has, if it does. */
export function restraint(starter: Standing, child: Child, settings: Settings): Restraint | null {
  if (starter.remoteOrigin) return "remote";
  if (starter.level.toggle) return "planning";
  return child.outsideParent && !actsAnywhereUnasked(starter, effectivePolicy(starter, settings)) ? "outside" : null;
}

/** The widest policy that a child of `starter` may begin with. */
export function startCeiling(starter: Standing, child: Child, settings: Settings): Policy {
  const ceiling = policyCeiling(starter, child.outsideParent, settings);
  if (starter.remoteOrigin) return narrowest(ceiling, "ask");
  return starter.level.toggle ? narrowest(ceiling, "approve-reads") : ceiling;
}

export function inheritedPolicy(starter: Standing, child: Child, settings: Settings): Policy | null {
  const ceiling = startCeiling(starter, child, settings);
  return starter.remoteOrigin ? ceiling : capPolicy(starter.level.policy, ceiling, settings);
}

/** Whether the starter's mode passes on. Under a policy that asks or picks, the policy does the approving. */
function passesMode(starter: Standing, child: Child, settings: Settings): boolean {
  if (restraint(starter, child, settings)) return false;
  return starter.level.policy === null || effectivePolicy(starter, settings) === "approve-all";
}

/** The mode that a child takes when it names none. Undefined: it needs an asking mode, and its family has none. */
export function inheritedMode(starter: Standing, child: Child, settings: Settings): string | null | undefined {
  const sameFamily = starter.family === child.family;
  const { mode } = starter.level;
  const rank = rankOf(starter.modes, mode);
  if (rank !== null && passesMode(starter, child, settings)) {
    const copiesFull = rank === "full" && settings["sessions.allowFullAccess"];
    if (sameFamily && (copiesFull || rank !== "full")) return mode;
    if (copiesFull) return child.modes.full[0] ?? child.modes.asking[0] ?? null;
  }
  return askingMode(starter, child);
}

/** The child's asking mode: the starter's own if it is in one, else the family's first. */
export function askingMode(starter: Standing, child: Child): string | null | undefined {
  const { mode } = starter.level;
  if (starter.family !== child.family) return child.modes.asking[0];
  const rank = rankOf(starter.modes, mode);
  if (rank === "asking") return mode;
  // Nothing is known of an unlisted mode, except that it is no wider than itself.
  return child.modes.asking[0] ?? (rank === null ? mode : undefined);
}

export function noAskingMode(child: Pick<Child, "family">, starterName: string): AcpmuxError {
  return new AcpmuxError(
    "start.no_asking_mode",
    `The ${child.family} family has no mode that is known to ask first, so it would run more freely than ` +
      `${starterName}. Choose another harness, or list its modes under families.${child.family}.modes in config.json.`,
  );
}

export interface Held {
  level: Level;
  /** The child must not run: it is too wide, and its family has no asking mode to move it to. */
  barred: boolean;
}

/** The child's level, narrowed to what `starter` would pass on now. Any lift ends here. */
export function holdTo(starter: Standing, child: ChildAtLevel, settings: Settings): Held {
  const { level } = child;
  const passed = inheritedMode(starter, child, settings);
  const mayKeepMode =
    level.mode === passed ||
    rankOf(child.modes, level.mode) === "asking" ||
    (passesMode(starter, child, settings) && !modeExceeds(child, level.mode, starter));
  const asking = mayKeepMode ? level.mode : askingMode(starter, child);
  const mode = asking === undefined ? level.mode : asking;
  return {
    barred: asking === undefined,
    level: {
      ...level,
      policy: capPolicy(level.policy, startCeiling(starter, child, settings), settings),
      mode,
      rules: { ...level.rules, autoApprove: sharedApprovals(starter, child, settings) },
      sandbox: grantsWithin(level.sandbox, starter.level.sandbox),
      liftedPolicy: null,
      liftedByStarter: false,
      fullByDefault: level.fullByDefault && mode === level.mode,
    },
  };
}

function sharedApprovals(starter: Standing, child: ChildAtLevel, settings: Settings): readonly string[] {
  const { autoApprove } = child.level.rules;
  if (restraint(starter, child, settings)) return [];
  if (effectivePolicy(starter, settings) === "approve-all") return autoApprove;
  return autoApprove.filter((rule) => starter.level.rules.autoApprove.includes(rule));
}

/** Whether `target`, a descendant of `caller`, can do unasked anything that `caller` cannot. */
export function isWider(target: Standing, caller: Standing, settings: Settings): boolean {
  if (isLessConfined(target.level.sandbox, caller.level.sandbox)) return true;
  const chain = lineage(target);
  const between = chain.slice(
    0,
    chain.findIndex((node) => node.id === caller.id),
  );
  const [own, policy] = [effectivePolicy(caller, settings), effectivePolicy(target, settings)];
  const { mode, rules } = target.level;
  const asks = rankOf(target.modes, mode) === "asking" || !hasKnownMode(target);
  // Until its plan is approved, a session drives nothing that can change files unasked.
  const approving = policy === "deny-all" ? [] : rules.autoApprove;
  if (caller.level.toggle && (!asks || policyExceeds(policy, "approve-reads") || approving.length > 0)) return true;
  // The same level in another folder is more: the caller could not act there unasked.
  const elsewhere = between.some((node) => node.outsideParent);
  const confined = elsewhere && !actsAnywhereUnasked(caller, own);
  // A policy that the caller itself named under agents.allowWiderPolicy is within its reach.
  const child = between.at(-1);
  const ownLift = child?.level.liftedByStarter && effectivePolicy(child, settings) === policy;
  const widerPolicy = !ownLift && policyExceeds(policy, policyCeiling(caller, elsewhere, settings));
  const widerMode = modeExceeds(target, mode, caller) || (confined && !asks);
  const extraRules = approving.some((rule) => confined || !caller.level.rules.autoApprove.includes(rule));
  return widerPolicy || widerMode || (extraRules && own !== "approve-all");
}

function hasKnownMode(session: Standing): boolean {
  return rankOf(session.modes, session.level.mode) !== null;
}

/** Whether an inherited full access is still only the daemon's own choice. */
export function passesFullByDefault(starter: Standing): boolean {
  return hasFullAccess(starter) && starter.level.fullByDefault;
}
