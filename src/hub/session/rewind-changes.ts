/** What becomes of a session's record when it is rewound. Its level, its budget and what it has spent stay as they are. */

import type { SessionRecord } from "./record.js";

/** The harness's own conversation, with the running totals that it goes on from. */
export type NativeConversation = Pick<
  SessionRecord,
  "conversation" | "context" | "reportedCost" | "reportedTokens" | "reportedParts" | "reportedAtResume"
>;

export function nativeConversationIn(record: NativeConversation): NativeConversation {
  const { conversation, context, reportedCost, reportedTokens, reportedParts, reportedAtResume } = record;
  return { conversation, context, reportedCost, reportedTokens, reportedParts, reportedAtResume };
}

/** What a session goes on from. Without a conversation to `resume`, the next agent is given the transcript. */
export type Restored = Pick<SessionRecord, "lastTurn" | "report"> & { resume?: NativeConversation };

/** The fields that are replaced. */
export function effectOfRewinding(
  { forkOf }: SessionRecord,
  { lastTurn, report, resume = {} }: Restored,
): Partial<SessionRecord> {
  return {
    ...nativeConversationIn(resume),
    lastTurn,
    report,
    landFailure: undefined,
    // The source of a fork may have gone on since.
    forkOf: forkOf && { conversationId: null },
  };
}
