/** What an agent has said that the person should read, from its journal. */

import type { EventOf } from "../../protocol/events.js";
import type { Journal } from "../../store/journal.js";
import { REPLY_KINDS, replyOf, TOOL_UPDATES } from "../../transcript/updates.js";
import { maskSecrets } from "../secrets.js";
import type { Session } from "../session/session.js";
import { authorOf } from "../turns/prompt-text.js";

const MOST_TURNS = 50;
const CLOSING_CHARS = 6000;
/** How an agent with no report tool asks for the person. */
const CALLS_FOR_PERSON = /^[\W\d]*needs? (you|a person|a human)\W*(:|$)/im;

/** Reads a session's journal again only once that has grown. */
function remembered<Value>(read: (journal: Journal, session: Session) => Value): typeof read {
  const known = new WeakMap<Session, { seq: number; value: Value }>();
  return (journal, session) => {
    const seq = journal.committedSeq(session.record.journalId);
    const earlier = known.get(session);
    const value = earlier?.seq === seq ? earlier.value : read(journal, session);
    known.set(session, { seq, value });
    return value;
  };
}

function isFromPerson(message: EventOf<"user_message">): boolean {
  return message.by !== "daemon" && authorOf(message) === undefined;
}

/** When the person last prompted it, and what it has reported since that needs them. */
const sincePrompt = remembered((journal, { record }) => {
  const needs: { at: number; text: string }[] = [];
  for (const event of journal.read(record.journalId, { newest: true, kinds: ["user_message", "reported"] })) {
    if (event.kind === "user_message" && isFromPerson(event)) return { promptedAt: event.at, needs };
    if (event.kind === "reported" && event.needsPerson)
      needs.unshift({ at: event.at, text: maskSecrets(event.needsPerson) });
  }
  return { promptedAt: 0, needs };
});

/** Every `needsPerson` of a session and its reviewers since the person last prompted that session. */
export function reportedNeeds(journal: Journal, session: Session, reviewers: Session[]): string[] {
  const all = [session, ...reviewers].flatMap((each) => (each.record.report ? sincePrompt(journal, each).needs : []));
  return [...new Set(all.flatMap(({ at, text }) => (at >= sincePrompt(journal, session).promptedAt ? text : [])))];
}

interface Words {
  /** The end of its latest turn that said anything. */
  latest: string;
  /** How it ended its last task, and its fullest and latest answers to the daemon's notices after that. */
  closing: string[];
  /** The ends of turns, since the person's last prompt, that call for the person in so many words. */
  calls: string[];
}

export const wordsOf = remembered((journal, { record: { journalId } }): Words => {
  const turns: { text: string; isNotice: boolean }[] = [];
  let beforeSeq: number | undefined;
  for (const event of journal.read(journalId, { newest: true, kinds: ["user_message"], limit: 20 })) {
    if (event.kind !== "user_message") continue;
    turns.unshift({ text: endOfTurn(journal, journalId, event.seq, beforeSeq), isNotice: event.by === "daemon" });
    beforeSeq = event.seq;
    const hasWords = turns.some(({ text }) => text);
    if ((isFromPerson(event) && hasWords) || turns.length >= MOST_TURNS) break;
  }
  const said = turns.filter(({ text }) => text);
  const task = said.findLastIndex(({ isNotice }) => !isNotice);
  const later = said.slice(task + 1).map(({ text }) => text);
  const fullest = later.toSorted((one, other) => other.length - one.length)[0];
  const shown = (texts: (string | undefined)[]) =>
    [...new Set(texts)].flatMap((text) => (text ? maskSecrets(text) : []));
  const ends = (text: string | undefined) =>
    text && text.length > CLOSING_CHARS
      ? `${text.slice(0, CLOSING_CHARS / 2)} … ${text.slice(-CLOSING_CHARS / 2)}`
      : text;
  return {
    latest: maskSecrets(said.at(-1)?.text.slice(0, CLOSING_CHARS) ?? ""),
    closing: shown([said[task]?.text, fullest, later.at(-1)].map(ends)),
    calls: shown(
      said.map(({ text }) => text).filter((text) => CALLS_FOR_PERSON.test(text) || /\bNEEDS YOU\b/.test(text)),
    ),
  };
});

/** What it said after the turn's last tool call, which is where an agent sums up. Failing that, before that call. */
function endOfTurn(journal: Journal, journalId: number, afterSeq: number, beforeSeq: number | undefined): string {
  const saidAfter = (seq: number) =>
    replyOf(journal.read(journalId, { afterSeq: seq, beforeSeq, kinds: REPLY_KINDS, limit: 1000 })).trim();
  const [toolCall] = journal.page(journalId, {
    afterSeq,
    beforeSeq,
    kinds: TOOL_UPDATES,
    newest: true,
    limit: 1,
  }).events;
  return (toolCall && saidAfter(toolCall.seq)) || saidAfter(afterSeq);
}
