/** What a change of policy and mode would do to each session of a tree, worked out on copies. */

import type { Policy } from "../protocol/levels.js";
import type { Change } from "./change.js";
import { changeMode, changePolicy, matchingMode } from "./change.js";
import { holdTo, isWider } from "./inherit.js";
import { effectivePolicy, modeExceeds, policyExceeds } from "./order.js";
import type { Actor, Settings, Standing } from "./standing.js";
import { lineage, withLevel } from "./standing.js";

export interface Wanted {
  policy?: Policy | null;
  mode?: string;
  /** The session's descendants are widened along with it. A narrowing reaches them anyway, and widens none. */
  tree?: boolean;
}

export interface Effect {
  sessionId: string;
  name: string;
  from: string;
  to: string;
  widens: boolean;
  /** The session's parent could no longer send to it or answer it. */
  outrunsParent: boolean;
}

/** One change, to be made after those before it. */
export type Step = { sessionId: string } & ({ policy: Policy | null } | { mode: string });

type Copy = { -readonly [Field in keyof Standing]: Standing[Field] };

/** `tree` is a session and its descendants, parents first. Throws the first refusal, so that all is done or nothing. */
export function planChange(
  actor: Actor,
  tree: Standing[],
  wanted: Wanted,
  settings: Settings,
): { steps: Step[]; effects: Effect[] } {
  const copies = new Map<string, Copy>();
  for (const session of tree)
    copies.set(session.id, {
      ...withLevel(session, session.level),
      opener: session.opener,
      parent: copies.get(session.parent?.id ?? "") ?? session.parent,
    });
  const [root, ...descendants] = copies.values();
  const steps: Step[] = [];
  const take = (copy: Copy, part: { policy: Policy | null } | { mode: string }): Change => {
    const change =
      "mode" in part ? changeMode(actor, copy, part.mode, settings) : changePolicy(actor, copy, part.policy, settings);
    copy.level = change.level;
    steps.push({ sessionId: copy.id, ...part });
    for (const each of change.narrows ? descendants : [])
      if (each !== copy && each.parent && lineage<Standing>(each).includes(copy))
        each.level = holdTo(each.parent, each, settings).level;
    return change;
  };
  if (root && wanted.mode !== undefined && !take(root, { mode: wanted.mode }).narrows && wanted.tree) {
    for (const copy of descendants) {
      const mode = matchingMode(root, copy);
      if (mode && modeExceeds(copy, mode, copy)) take(copy, { mode });
    }
  }
  const { policy } = wanted;
  if (root && policy !== undefined && !take(root, { policy }).narrows && wanted.tree)
    for (const copy of descendants)
      if (policyExceeds(policy ?? settings.defaultPolicy, effectivePolicy(copy, settings))) take(copy, { policy });
  return { steps, effects: tree.flatMap((before) => effectOn(before, copies.get(before.id) ?? before, settings)) };
}

function effectOn(before: Standing, after: Standing, settings: Settings): Effect[] {
  const words = (session: Standing) =>
    `${effectivePolicy(session, settings)} in mode ${session.level.toggle ?? session.level.mode ?? "(its own)"}`;
  const widens =
    policyExceeds(effectivePolicy(after, settings), effectivePolicy(before, settings)) ||
    modeExceeds(after, after.level.mode, before);
  const outrunsParent = after.parent !== null && isWider(after, after.parent, settings);
  return words(before) === words(after)
    ? []
    : [{ sessionId: before.id, name: before.name, from: words(before), to: words(after), widens, outrunsParent }];
}
