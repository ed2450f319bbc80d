/** What the journal needs to know of an agent's updates. With `fold.ts`, it is all that reads them by ACP's names. */

import type { ContentBlock, SessionUpdate } from "@agentclientprotocol/sdk";
import type { EventBody } from "../protocol/events.js";

export const TOOL_UPDATES = ["tool_call", "tool_call_update"];
/** The updates that make up a conversation, as against those that describe the session. */
export const CONVERSATION_UPDATES = [
  "user_message_chunk",
  "agent_message_chunk",
  "agent_thought_chunk",
  ...TOOL_UPDATES,
  "plan",
];
/** The stored kinds that `replyOf` reads. */
export const REPLY_KINDS = ["agent_message_chunk", "tool_call"];
/** The stored kinds that hold what was said, on either side. */
export const DIALOGUE_KINDS = ["user_message", "agent_message_chunk"];

const MAX_MERGED_CHARS = 64 * 1024;

/** The kind under which an event is stored. An agent must not be able to file an update under one of the daemon's. */
export function storedKind(event: EventBody): string {
  return event.kind === "update" && CONVERSATION_UPDATES.includes(event.update.sessionUpdate)
    ? event.update.sessionUpdate
    : event.kind;
}

/** The text of a piece of the agent's reply, or undefined for any other event. */
export function replyText(event: EventBody): string | undefined {
  if (event.kind !== "update" || event.update.sessionUpdate !== "agent_message_chunk") return undefined;
  return event.update.content.type === "text" ? event.update.content.text : undefined;
}

/** The reply in a run of events, with an empty line wherever a tool call came between. */
export function replyOf(events: Iterable<EventBody>): string {
  const messages = [""];
  for (const event of events) {
    const text = replyText(event);
    if (text === undefined) messages.push("");
    else messages[messages.length - 1] += text;
  }
  return messages.filter(Boolean).join("\n\n");
}

/** A conversation that an agent has repeated, as each prompt with what followed it. */
export function promptsIn(updates: SessionUpdate[]): { prompt: ContentBlock[]; updates: SessionUpdate[] }[] {
  const turns: { prompt: ContentBlock[]; updates: SessionUpdate[] }[] = [];
  for (const update of updates) {
    const last = turns.at(-1);
    if (update.sessionUpdate !== "user_message_chunk") last?.updates.push(update);
    else if (last?.updates.length === 0) last.prompt.push(update.content);
    else turns.push({ prompt: [update.content], updates: [] });
  }
  return turns;
}

/** Whether the model has said or done something. */
export function isProgress({ sessionUpdate }: SessionUpdate): boolean {
  return REPLY_KINDS.includes(sessionUpdate);
}

export function isStreamedText(event: EventBody): boolean {
  return event.kind === "update" && /^agent_(message|thought)_chunk$/.test(event.update.sessionUpdate);
}

/** Whether the update opens a tool call or reports on one. */
export function isToolUpdate({ sessionUpdate }: SessionUpdate): boolean {
  return TOOL_UPDATES.includes(sessionUpdate);
}

/** A tool call that runs in the background may report in the middle of a sentence, which then goes on. */
export function isToolProgress(event: EventBody): boolean {
  return event.kind === "update" && event.update.sessionUpdate === "tool_call_update";
}

/** Appends `next`'s text to `last` if they are two plain pieces of one message. */
export function mergeText(last: EventBody, next: EventBody, maxChars = MAX_MERGED_CHARS): boolean {
  if (last.kind !== "update" || next.kind !== "update") return false;
  const { update: first } = last;
  const { update: second } = next;
  if (first.sessionUpdate !== "agent_message_chunk" && first.sessionUpdate !== "agent_thought_chunk") return false;
  if (second.sessionUpdate !== first.sessionUpdate || second.messageId !== first.messageId) return false;
  if (first.content.type !== "text" || second.content.type !== "text") return false;
  if (first._meta || second._meta || first.content.annotations || second.content.annotations) return false;
  if (first.content.text.length > maxChars) return false;
  first.content.text += second.content.text;
  return true;
}
