/** What a budget allows, and who may change one. */

import type { Budget, Measure } from "../protocol/budgets.js";
import { MEASURES } from "../protocol/budgets.js";
import { assertReaches, personRequired } from "./actors.js";
import type { Actor, Standing } from "./standing.js";

export function exhaustedMeasures(budget: Budget | undefined, spent: Budget): Measure[] {
  return MEASURES.filter((measure) => (spent[measure] ?? 0) >= (budget?.[measure] ?? Number.POSITIVE_INFINITY));
}

export function leftOf({ usd, tokens }: Budget, spent: Budget): Budget {
  return { usd: usd && usd - (spent.usd ?? 0), tokens: tokens && tokens - (spent.tokens ?? 0) };
}

/** Anyone who reaches a session may set or lower its budget. Only the person raises or removes one. */
export function assertMaySetBudget(
  actor: Actor,
  target: Standing,
  before: Budget | undefined,
  after: Budget | undefined,
): void {
  const limit = (budget: Budget | undefined, measure: Measure) => budget?.[measure] ?? Number.POSITIVE_INFINITY;
  const raises = MEASURES.some((measure) => limit(after, measure) > limit(before, measure));
  if (raises && actor.kind !== "person")
    throw personRequired(`Raising ${target.name}'s budget`, `acpmux session set ${target.name} --budget …`);
  if (actor.kind === "session" && actor.session.id !== target.id) assertReaches(actor, target);
}

/** What is spent on another machine is not counted here. */
export function assertMayLeaveBudget(isBound: boolean, host: string): void {
  if (isBound)
    throw personRequired(`Dispatching to ${host}, where the caller's budget does not bind,`, "acpmux dispatch");
}

/** Each measure that is used up gets its allowance once more. */
export function raised(budget: Budget, spent: Budget): Budget {
  const more = exhaustedMeasures(budget, spent).map((measure) => [
    measure,
    (spent[measure] ?? 0) + (budget[measure] ?? 0),
  ]);
  return { ...budget, ...Object.fromEntries(more) };
}

/** Whether a session reaches its model through the meter. A sandbox that holds only stand-ins has no other way. */
export function isMetered(
  setting: "auto" | "always" | "off",
  session: { isSandboxed: boolean; hasStandIns: boolean; hasBudget: boolean },
): boolean {
  return (
    session.hasStandIns || setting === "always" || (setting === "auto" && (session.isSandboxed || session.hasBudget))
  );
}
