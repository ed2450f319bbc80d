/** The level at which a session goes on with another family's harness. */

import { withCause } from "./causes.js";
import { holdTo, inheritedMode } from "./inherit.js";
import { bindingRules } from "./judge.js";
import { rankOf } from "./order.js";
import { kindOfRule } from "./rules.js";
import { askingForRules } from "./sandbox.js";
import type { Level, Settings, Standing } from "./standing.js";
import { splitToggle } from "./start.js";

/** What the rules need to know of a family. */
export interface FamilyFacts {
  name: string;
  modes: Standing["modes"];
  ruleGaps?: Partial<Record<string, string>>;
  canAskForReads?: true;
}

/** What a child of that family would get in the session's own folder, or why there is no level that is as narrow. */
export function levelOnFallback(
  session: Standing,
  from: FamilyFacts,
  to: FamilyFacts,
  settings: Settings,
): { level: Level } | { refusal: string } {
  const { level: before } = session;
  if (from.name === to.name) return { level: before };
  const child = { family: to.name, modes: to.modes, outsideParent: false };
  const mode = inheritedMode(session, child, settings);
  if (mode === undefined) return { refusal: `the ${to.name} family has no mode that is known to ask first` };
  const rules = bindingRules(session);
  for (const rule of rules) {
    const gap = newGap(kindOfRule(rule), from, to);
    if (gap) return { refusal: `the rule ${rule} would not bind there, since ${gap}` };
  }
  const toggled = splitToggle(to.modes, before.toggle);
  const toggle = rankOf(to.modes, toggled.mode) === "asking" ? toggled.toggle : null;
  const held = holdTo(session, { ...child, level: { ...before, mode, toggle } }, settings).level;
  const level = {
    ...held,
    // A lift is above its parent, and the person granted it to the session, whichever harness that runs on.
    liftedPolicy: before.liftedPolicy,
    liftedByStarter: before.liftedByStarter,
    fullByDefault: before.fullByDefault && rankOf(to.modes, mode) === "full",
  };
  return { level: askingForRules(withCause(before, level, FELL_BACK), to.modes, rules) };
}

const FELL_BACK = { kind: "set", verb: "changed", who: { by: "daemon" } } as const;

/** Whether descendants that were within the first level may be beyond the second. */
export function isNarrowedBy(before: Pick<Standing, "modes" | "level">, after: Standing): boolean {
  const bounds = ({ modes, level }: typeof before) =>
    JSON.stringify([rankOf(modes, level.mode), level.policy, level.rules.autoApprove]);
  return bounds(before) !== bounds(after);
}

/** What `to` does unasked, of that kind of action, where `from` asks. */
function newGap(kind: string, from: FamilyFacts, to: FamilyFacts): string | undefined {
  const asksLess = (each: string) =>
    !from.ruleGaps?.[each] || (each === "read" && from.canAskForReads && !to.canAskForReads);
  return Object.entries(to.ruleGaps ?? {}).find(([each]) => (kind === each || kind === "*") && asksLess(each))?.[1];
}
