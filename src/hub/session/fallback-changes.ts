/** What becomes of a session's record when it goes on with its fallback. */

import type { Fallback, SessionRecord } from "./record.js";

/** As the person writes it: HARNESS or HARNESS/MODEL. */
export function choiceText({ harness, model }: Pick<Fallback, "harness" | "model">): string {
  return model ? `${harness}/${model}` : harness;
}

/** The fields that are replaced. The fallback is used up, so a session moves once and never back. */
export function effectOfFallingBack(record: SessionRecord, to: Fallback, family: string): Partial<SessionRecord> {
  const { sandboxPaths, forkOf } = record;
  const onOtherModel = {
    model: to.model,
    fallback: undefined,
    reported: undefined,
    refusedUntil: undefined,
    // A session that has never had an agent would be refused for an effort that its fallback lacks.
    effort: record.needsParentCheck ? undefined : record.effort,
  };
  if (to.harness === record.harness) return { ...onOtherModel, hasOwnLimit: true };
  return {
    ...onOtherModel,
    harness: to.harness,
    family,
    options: {},
    conversation: undefined,
    forkOf: forkOf && { conversationId: null },
    context: undefined,
    limits: undefined,
    metered: undefined,
    hasOwnLimit: undefined,
    sandboxPaths: sandboxPaths && { ...sandboxPaths, withholds: to.withholds },
  };
}
