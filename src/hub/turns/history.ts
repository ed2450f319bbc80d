/** What a session has said and been told, read back from its journal. */

import type { EventOf, SessionEvent } from "../../protocol/events.js";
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
  const firstAfter = (afterSeq: number, kind: string) =>
    journal.page(journalId, { afterSeq, kinds: [kind], limit: 1 }).events[0]?.seq;
  // After a rewind, the last turn is followed in the journal by those that were taken back.
  const ofLast = (startSeq: number) =>
    between(startSeq, firstAfter(startSeq, "rewound") ? firstAfter(startSeq, "turn_started") : turn?.startSeq);
  return (turn && between(turn.startSeq)) || (lastTurn?.startSeq ? ofLast(lastTurn.startSeq) : "");
}

/** The end of the conversation so far, for an agent that could not reopen it. Empty if there is none. */
export function handover(journal: Journal, { record }: Session, isMidTurn = false): string {
  let text = "";
  let speaker = "";
  let filesDiffer = false;
  for (const event of dialogueBackwards(journal, record.journalId)) {
    filesDiffer ||= event.kind === "rewound" && !event.files;
    if (event.kind === "rewound") continue;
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
    (filesDiffer ? "The working folder may hold changes that the record does not explain. " : "") +
    `The new message follows it.\n\n<transcript>\n${speaker}: ${text.slice(-HANDOVER_CHARS).replaceAll("</transcript>", "<\\/transcript>")}\n</transcript>\n\n`
  );
}

/** What was said, the newest first. Each rewind is among it, and what that took back is not. */
function* dialogueBackwards(journal: Journal, journalId: number): Generator<SessionEvent> {
  let lastSeq = Number.POSITIVE_INFINITY;
  for (const event of journal.read(journalId, { newest: true, kinds: [...DIALOGUE_KINDS, "rewound"] })) {
    if (event.seq > lastSeq) continue;
    if (event.kind === "rewound") lastSeq = event.toSeq;
    yield event;
  }
}

function speakerOf(event: EventOf<"user_message">): string {
  const author = authorOf(event);
  return author ? `From ${author}` : event.by === "daemon" ? "From acpmux" : "User";
}
