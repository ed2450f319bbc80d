import type { EventBody, SessionEvent } from "../protocol/events.js";
import { LIMITS } from "../protocol/limits.js";
import { clock } from "../system/clock.js";
import type { EventPage } from "../transcript/cursor.js";
import { CONVERSATION_UPDATES, mergeText, storedKind } from "../transcript/updates.js";
import type { Buffered, Committer } from "./committer.js";
import type { Database } from "./database.js";
import { IS_AUDITED } from "./format-5.js";

/** An event's row id is `journalId * SPAN + seq`, so one b-tree keeps each session's events together and in order. */
export const SPAN = 2 ** 32;
export const MAX_SEQ = SPAN - 1;

export interface Range {
  afterSeq?: number;
  beforeSeq?: number;
  /** Take the newest of the range, not the oldest. */
  newest?: boolean;
  limit?: number;
  maxBytes?: number;
  /** Kinds as stored: an `update` goes by its `sessionUpdate`. */
  kinds?: readonly string[];
}

export type Listener = (events: SessionEvent[]) => void;

/** Each session's ordered events. A session's `journalId` is a small number of its own. */
export class Journal implements Buffered {
  private pending = new Map<number, SessionEvent[]>();
  private copies: { from: number; to: number; lastSeq: number }[] = [];

  private readonly lastSeqs = new Map<number, number>();
  private readonly listeners = new Map<number, Set<Listener>>();

  constructor(
    private readonly database: Database,
    private readonly committer: Committer,
  ) {}

  /** Streamed text that arrives within one commit becomes one event. */
  append(journalId: number, body: EventBody): number {
    const events = this.pending.get(journalId) ?? [];
    const last = events.at(-1);
    if (last && mergeText(last, body)) return last.seq;
    const seq = this.lastSeq(journalId) + 1;
    events.push({ seq, at: clock.now(), ...body });
    this.lastSeqs.set(journalId, seq);
    this.pending.set(journalId, events);
    this.committer.changed(this);
    return seq;
  }

  /** Includes what is not committed yet. */
  lastSeq(journalId: number): number {
    let seq = this.lastSeqs.get(journalId);
    if (seq === undefined) {
      const row = this.database.get<{ id: number }>(
        "SELECT id FROM events WHERE id > ? AND id <= ? ORDER BY id DESC LIMIT 1",
        [journalId * SPAN, journalId * SPAN + MAX_SEQ],
      );
      seq = row ? row.id % SPAN : 0;
      this.lastSeqs.set(journalId, seq);
    }
    return seq;
  }

  committedSeq(journalId: number): number {
    const [first] = this.pending.get(journalId) ?? [];
    return first ? first.seq - 1 : this.lastSeq(journalId);
  }

  /** Committed events, oldest first. A page is bounded in bytes as well as in count, but never empty for its size. */
  page(journalId: number, range: Range): EventPage {
    const { afterSeq = 0, beforeSeq = SPAN, newest, limit = 200, maxBytes = LIMITS.pageBytes, kinds } = range;
    const ofKinds = kinds ? ` AND kind IN (${kinds.map(() => "?").join()})` : "";
    const where = `WHERE id > ? AND id < ?${ofKinds}`;
    const sizes = this.database.all<{ id: number; bytes: number }>(
      `SELECT id, octet_length(body) AS bytes FROM events ${where} ORDER BY id ${newest ? "DESC" : "ASC"} LIMIT ?`,
      [journalId * SPAN + afterSeq, journalId * SPAN + Math.min(beforeSeq, SPAN), ...(kinds ?? []), limit + 1],
    );
    let bytes = 0;
    const ids = sizes
      .slice(0, limit)
      .filter((row, index) => {
        bytes += row.bytes;
        return index === 0 || bytes <= maxBytes;
      })
      .map((row) => row.id);
    if (ids.length === 0) return { events: [], hasMore: false };
    const rows = this.database.all<{ body: string }>(`SELECT body FROM events ${where} ORDER BY id`, [
      Math.min(...ids) - 1,
      Math.max(...ids) + 1,
      ...(kinds ?? []),
    ]);
    return {
      events: rows.map((row) => this.database.parse<SessionEvent>(row.body)),
      hasMore: sizes.length > ids.length,
    };
  }

  /** The first page after `afterSeq`, and whatever waits to be committed. */
  withUncommitted(journalId: number, afterSeq: number): SessionEvent[] {
    const waiting = this.pending.get(journalId)?.filter(({ seq }) => seq > afterSeq) ?? [];
    return [...this.page(journalId, { afterSeq }).events, ...waiting];
  }

  /** Every committed event of a range, a page in memory at a time. With `newest`, from the last backwards. */
  *read(journalId: number, range: Range): Generator<SessionEvent> {
    for (let next = range; ; ) {
      const { events, hasMore } = this.page(journalId, next);
      if (range.newest) events.reverse();
      yield* events;
      if (!hasMore) return;
      next = { ...next, [range.newest ? "beforeSeq" : "afterSeq"]: events.at(-1)?.seq };
    }
  }

  /** Decisions, level changes and stops across the given journals, or all: the newest `limit`, oldest first. */
  audit(journalIds: number[] | undefined, limit: number): { journalId: number; event: SessionEvent }[] {
    const rows = this.database.all<{ id: number; body: string }>(
      `SELECT id, body FROM events INDEXED BY events_audit
       WHERE (${IS_AUDITED})
         AND (?1 IS NULL OR id >> 32 IN (SELECT value FROM json_each(?1)))
       ORDER BY at DESC, id DESC LIMIT ?2`,
      [journalIds ? JSON.stringify(journalIds) : null, limit],
    );
    return rows
      .reverse()
      .map((row) => ({ journalId: Math.floor(row.id / SPAN), event: this.database.parse<SessionEvent>(row.body) }));
  }

  /** The listener gets each commit's events, once they are committed. */
  subscribe(journalId: number, listener: Listener): () => void {
    const listeners = this.listeners.get(journalId) ?? new Set();
    this.listeners.set(journalId, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.listeners.delete(journalId);
    };
  }

  /** Begins a new journal with another's committed conversation, under the same `seq`s. */
  copyConversation(from: number, to: number): void {
    const lastSeq = this.committedSeq(from);
    this.copies.push({ from, to, lastSeq });
    this.lastSeqs.set(to, lastSeq);
    this.committer.changed(this);
  }

  forget(journalId: number): void {
    this.lastSeqs.delete(journalId);
  }

  write(): void {
    for (const { from, to, lastSeq } of this.copies) {
      this.database.run(
        `INSERT INTO events SELECT id + ?, kind, at, body FROM events
         WHERE id > ? AND id <= ? AND kind IN (SELECT value FROM json_each(?))`,
        [
          (to - from) * SPAN,
          from * SPAN,
          from * SPAN + lastSeq,
          JSON.stringify(["user_message", "rewound", ...CONVERSATION_UPDATES]),
        ],
      );
    }
    for (const [journalId, events] of this.pending) {
      for (const event of events) {
        this.database.run("INSERT INTO events VALUES (?, ?, ?, ?)", [
          journalId * SPAN + event.seq,
          storedKind(event),
          event.at,
          JSON.stringify(event),
        ]);
      }
    }
  }

  written(): void {
    const committed = this.pending;
    this.pending = new Map();

    this.copies = [];
    for (const [journalId, events] of committed)
      for (const listener of this.listeners.get(journalId) ?? []) listener(events);
  }
}

/** The journal as those have it who only read it. */
export type JournalReader = Pick<Journal, "page" | "read" | "subscribe" | "lastSeq" | "committedSeq">;
