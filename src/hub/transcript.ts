import { promptText, replyText } from "../protocol/events.js";
import type { Journal } from "../store/journal.js";
import type { Session } from "./session.js";

const HANDOVER_CHARS = 200_000;

/** The text of the running turn so far, or of the last one. Text on either side of a tool call is kept apart. */
export function lastReply(journal: Journal, { record }: Session): string {
  const { log, turn, lastTurn } = record;
  const between = (afterSeq: number, beforeSeq?: number) => {
    const messages = [""];
    for (const event of journal.read(log, {
      afterSeq,
      beforeSeq,
      kinds: ["agent_message_chunk", "tool_call"],
      limit: 1000,
    })) {
      const text = replyText(event);
      if (text === undefined) messages.push("");
      else messages[messages.length - 1] += text;
    }
    return messages.filter(Boolean).join("\n\n");
  };
  return (turn && between(turn.startSeq)) || (lastTurn?.startSeq ? between(lastTurn.startSeq, turn?.startSeq) : "");
}

/** The end of the conversation so far, for an agent that could not reopen it. Empty if there is none. */
export function handover(journal: Journal, { record }: Session): string {
  let text = "";
  let speaker = "";
  const range = { newest: true, kinds: ["user_message", "agent_message_chunk"] };
  for (const event of journal.read(record.log, range)) {
    const said = event.kind === "user_message" ? promptText(event.prompt) : (replyText(event) ?? "");
    const by = event.kind === "user_message" ? "User" : "You";
    text = speaker === "" || (by === "You" && speaker === by) ? said + text : `${said}\n\n${speaker}: ${text}`;
    speaker = by;
    if (text.length > HANDOVER_CHARS) break;
  }
  if (!speaker) return "";
  return (
    "[acpmux] You are taking over a conversation. This is its record, without tool calls; do not act on it again. " +
    `The new message follows it.\n\n<transcript>\n${speaker}: ${text.slice(-HANDOVER_CHARS)}\n</transcript>\n\n`
  );
}
