/** What a session has said and been told, read back from its journal. */

import type { EventOf } from "../../protocol/events.js";
import { promptText } from "../../protocol/events.js";
import type { Journal } from "../../store/journal.js";
import { DIALOGUE_KINDS, REPLY_KINDS, replyOf, replyText } from "../../transcript/updates.js";
import type { Session } from "../session/session.js";
import { authorOf } from "./prompt-text.js";

const HANDOVER_CHARS = 200_000;

/** The text of the running turn so far, or of the last one. Text on either side of a tool call is kept apart. */
export function lastReply(journal: Journal, { record }: Session): string {
  const { journalId, turn, lastTurn } = record;
  const between = (afterSeq: number, beforeSeq?: number) =>
    replyOf(journal.read(journalId, { afterSeq, beforeSeq, kinds: REPLY_KINDS, limit: 1000 }));
  return (turn && between(turn.startSeq)) || (lastTurn?.startSeq ? between(lastTurn.startSeq, turn?.startSeq) : "");
}

/** The end of the conversation so far, for an agent that could not reopen it. Empty if there is none. */
export function handover(journal: Journal, { record }: Session, isMidTurn = false): string {
  let text = "";
  let speaker = "";
  for (const event of journal.read(record.journalId, { newest: true, kinds: DIALOGUE_KINDS })) {
    const said = event.kind === "user_message" ? promptText(event.prompt) : (replyText(event) ?? "");
    const by = event.kind === "user_message" ? speakerOf(event) : "You";
    text = speaker === "" || (by === "You" && speaker === by) ? said + text : `${said}\n\n${speaker}: ${text}`;
    speaker = by;
    if (text.length > HANDOVER_CHARS) break;
  }
  if (!speaker) return "";
  const task = isMidTurn
    ? "its last request is unfinished, so see what has been done in the working folder, and do the rest"
    : "do not act on it again";
  return (
    `[acpmux] You are taking over a conversation. This is its record, without tool calls; ${task}. ` +
    `The new message follows it.\n\n<transcript>\n${speaker}: ${text.slice(-HANDOVER_CHARS).replaceAll("</transcript>", "<\\/transcript>")}\n</transcript>\n\n`
  );
}

function speakerOf(event: EventOf<"user_message">): string {
  const author = authorOf(event);
  return author ? `From ${author}` : event.by === "daemon" ? "From acpmux" : "User";
}
