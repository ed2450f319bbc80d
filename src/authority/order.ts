/** Which of two policies, modes or sessions is the wider. */

import type { Frozen } from "../protocol/json.js";
import type { Grants } from "../protocol/levels.js";
import { type ModeTable, POLICIES, type Policy, RANKS, type Rank } from "../protocol/levels.js";
import type { Level, Settings, Standing } from "./standing.js";

export function policyExceeds(policy: Policy, limit: Policy): boolean {
  return POLICIES.indexOf(policy) > POLICIES.indexOf(limit);
}

export function narrowest(first: Policy, second: Policy): Policy {
  return policyExceeds(first, second) ? second : first;
}

/** An own policy kept within `limit`. It stays null for as long as the default fits. */
export function capPolicy(own: Policy | null, limit: Policy, settings: Settings): Policy | null {
  return policyExceeds(own ?? settings.defaultPolicy, limit) ? limit : own;
}

/** A mode listed twice takes the wider rank. */
export function rankOf(modes: ModeTable, mode: string | null): Rank | null {
  if (mode === null) return null;
  return RANKS.findLast((rank) => modes[rank].includes(mode)) ?? null;
}

export function sameMode(first: Level, second: Level): boolean {
  return first.mode === second.mode && first.toggle === second.toggle;
}

export function sameLevel(first: Level, second: Level): boolean {
  return (
    sameMode(first, second) &&
    first.policy === second.policy &&
    first.liftedPolicy === second.liftedPolicy &&
    JSON.stringify([first.rules, first.sandbox]) === JSON.stringify([second.rules, second.sandbox])
  );
}

export function hasFullAccess(session: Standing): boolean {
  return rankOf(session.modes, session.level.mode) === "full";
}

/** Whether `mode` of `family` does more unasked than `limit` does. An unlisted mode is read against each side. */
export function modeExceeds(
  candidate: Pick<Standing, "family" | "modes">,
  mode: string | null,
  limit: Standing,
): boolean {
  const sameFamily = candidate.family === limit.family;
  if (sameFamily && mode === limit.level.mode) return false;
  const rank = rankOf(candidate.modes, mode) ?? "full";
  const limitRank = rankOf(limit.modes, limit.level.mode) ?? "asking";
  if (rank === "asking" || limitRank === "full") return false;
  // Two families' middle modes allow different things, so neither contains the other.
  return !sameFamily || RANKS.indexOf(rank) > RANKS.indexOf(limitRank);
}

/** Whether the session can already act in any folder unasked, so that a child elsewhere gains it nothing. */
export function actsAnywhereUnasked(session: Standing, policy: Policy): boolean {
  return hasFullAccess(session) || policy === "approve-all";
}

/** The widest policy that `parent` passes to a child. */
export function policyCeiling(parent: Standing, childIsOutside: boolean, settings: Settings): Policy {
  const policy = effectivePolicy(parent, settings);
  return childIsOutside && !actsAnywhereUnasked(parent, policy) ? narrowest(policy, "approve-reads") : policy;
}

/** The policy that decides: a session's own or the default, capped by every ancestor up to a lift. */
export function effectivePolicy(session: Standing, settings: Settings): Policy {
  const { policy, liftedPolicy } = session.level;
  const own = policy ?? settings.defaultPolicy;
  if (!session.parent) return own;
  const ceiling = policyCeiling(session.parent, session.outsideParent, settings);
  return narrowest(own, liftedPolicy && policyExceeds(liftedPolicy, ceiling) ? liftedPolicy : ceiling);
}

export type Sandbox = Frozen<Grants>;

const LISTS = ["hosts", "write"] as const;

/** What `sandbox` has that `limit` lacks. A path must be the very same: one below it could be swapped for a link. */
export function grantsBeyond(sandbox: Sandbox, limit: Sandbox): string[] {
  return LISTS.flatMap((list) => sandbox[list].filter((grant) => !limit[list].includes(grant)));
}

export function isLessConfined(sandbox: Sandbox | undefined, limit: Sandbox | undefined): boolean {
  return limit !== undefined && (!sandbox || grantsBeyond(sandbox, limit).length > 0);
}

export function grantsWithin(sandbox: Sandbox | undefined, limit: Sandbox | undefined): Sandbox | undefined {
  if (!sandbox || !limit) return sandbox ?? limit;
  const shared = (list: keyof Grants) => sandbox[list].filter((grant) => limit[list].includes(grant));
  return { hosts: shared("hosts"), write: shared("write") };
}
