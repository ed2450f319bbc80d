import { stripVTControlCharacters } from "node:util";
import { promptText, type SessionEvent } from "../protocol/events.js";
import { dig, textAt } from "../protocol/json.js";
import { LIMITS } from "../protocol/limits.js";
import { toolOutputIn } from "../transcript/tool-view.js";
import { DIALOGUE_KINDS, isToolProgress, replyText, TOOL_UPDATES } from "../transcript/updates.js";
import type { Buffered, Committer } from "./committer.js";
import type { Database } from "./database.js";
import { type Journal, MAX_SEQ, SPAN } from "./journal.js";
import { Table } from "./table.js";

/** A prompt, a whole message of a reply or a tool call's title, with the `seq` at which it begins. */
export interface Passage {
  journalId: number;
  seq: number;
  text: string;
}

/** How far a journal is indexed. `open` is the passage that the next piece of a reply continues. */
interface Mark {
  seq: number;
  open?: number;
}

const INDEXED_KINDS = [...DIALOGUE_KINDS, ...TOOL_UPDATES, "turn_result"];
const PASSAGE_CHARS = 256 * 1024;
/** A message too long for one passage repeats this much in the next, so that a phrase across the cut is found. */
const OVERLAP_CHARS = 4096;
const MAX_QUERY_WORDS = 64;

/** Chinese, Japanese and Thai put no spaces between words, so each of their characters is made a word. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu;
const WORD_BREAK = "\u200b";

/** Full-text search over the journal. It is fed behind the journal, a page at a time, so streaming never waits on it. */
export class SearchIndex implements Buffered {
  private readonly marks: Table<Mark>;
  private pending = new Map<number, string>();

  constructor(
    private readonly database: Database,
    private readonly committer: Committer,
    private readonly journal: Journal,
  ) {
    this.marks = new Table(database, committer, "search_marks");
  }

  /** Indexes the next page of a journal, and says whether there is more. */
  advance(journalId: number): boolean {
    const mark = this.marks.get(String(journalId)) ?? { seq: 0 };
    const newest = this.journal.committedSeq(journalId);
    if (mark.seq >= newest) return false;
    const { events, hasMore } = this.journal.page(journalId, {
      afterSeq: mark.seq,
      kinds: INDEXED_KINDS,
      limit: 300,
      maxBytes: PASSAGE_CHARS,
    });
    let { open } = mark;
    for (const event of events) open = this.take(journalId, event, open);
    this.marks.put(String(journalId), { seq: (hasMore && events.at(-1)?.seq) || newest, open });
    this.committer.changed(this);
    return hasMore;
  }

  /** Passages with the exact phrase, then those with a word that begins with each of its words; within each, the newest session's first. */
  *find(query: string, journalId?: number): Generator<Passage> {
    const words = searchable(query).split(/\s+/).filter(Boolean).slice(0, MAX_QUERY_WORDS);
    // Quoted, nothing in a query is FTS5 syntax.
    const quoted = (text: string) => `"${text.replaceAll('"', '""')}"`;
    const phrase = quoted(words.join(" "));
    const [low, high] =
      journalId === undefined ? [0, Number.MAX_SAFE_INTEGER] : [journalId * SPAN, journalId * SPAN + MAX_SEQ];
    yield* this.matching(phrase, low, high);
    // One or two letters would begin a large share of all words.
    const beginnings = words.map((word) => (word.length < 3 ? quoted(word) : `${quoted(word)}*`)).join(" ");
    if (words.length > 0) yield* this.matching(`(${beginnings}) NOT ${phrase}`, low, high);
  }

  forget(journalId: number): void {
    this.marks.delete(String(journalId));
  }

  write(): void {
    for (const [id, text] of this.pending) {
      this.database.run("REPLACE INTO search (rowid, text) VALUES (CAST(? AS INTEGER), ?)", [id, searchable(text)]);
    }
  }

  written(): void {
    this.pending = new Map();
  }

  /** Returns the passage that is open after the event. */
  private take(journalId: number, event: SessionEvent, open: number | undefined): number | undefined {
    const id = journalId * SPAN + event.seq;
    const piece = replyText(event);
    if (piece === undefined) {
      const text = event.kind === "user_message" ? promptText(event.prompt) : toolText(event);
      if (text) this.pending.set(id, text);
      return isToolProgress(event) ? open : undefined;
    }
    const soFar = open === undefined ? "" : this.textOf(open);
    const continues = open !== undefined && soFar.length < PASSAGE_CHARS;
    this.pending.set(continues ? open : id, (continues ? soFar : soFar.slice(-OVERLAP_CHARS)) + piece);
    return continues ? open : id;
  }

  private textOf(id: number): string {
    const stored = () =>
      this.database.get<{ text: string }>("SELECT text FROM search WHERE rowid = CAST(? AS INTEGER)", [id])?.text;
    return this.pending.get(id) ?? (stored() ?? "").replaceAll(WORD_BREAK, "");
  }

  private *matching(expression: string, low: number, high: number): Generator<Passage> {
    for (let below = high; ; ) {
      const rows = this.database.all<{ id: number }>(
        `SELECT rowid AS id FROM search WHERE search MATCH ? AND ${ROWID_BETWEEN} ORDER BY rowid DESC LIMIT 100`,
        [expression, low, below],
      );
      for (const { id } of rows) {
        below = id - 1;
        yield { journalId: Math.floor(id / SPAN), seq: id % SPAN, text: this.textOf(id) };
      }
      if (rows.length < 100) return;
    }
  }
}

function toolText(event: SessionEvent): string {
  const update = dig(event, "update");
  const output = toolOutputIn(update);
  const most = LIMITS.searchedOutputChars;
  // A command that fails says why at its end.
  const ends = output.length > 2 * most ? [output.slice(0, most), output.slice(-most)] : [output];
  return [textAt(update, "title"), ...ends].filter(Boolean).join("\n");
}

/** libsql binds every number as a float, which FTS5 does not take for a bound. */
const ROWID_BETWEEN = "rowid BETWEEN CAST(? AS INTEGER) AND CAST(? AS INTEGER)";

function searchable(text: string): string {
  return stripVTControlCharacters(text).replaceAll("\0", " ").replace(UNSPACED, `${WORD_BREAK}$&${WORD_BREAK}`);
}
