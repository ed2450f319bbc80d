import { CONVERSATION_UPDATES, type EventBody, type SessionEvent } from "../protocol/events.js";
import { LIMITS } from "../protocol/limits.js";
import type { Buffered, Committer } from "./committer.js";
import type { Database } from "./database.js";

/** An event's row id is `log * SPAN + seq`, so one b-tree keeps each session's events together and in order. */
export const SPAN = 2 ** 32;
export const MAX_SEQ = SPAN - 1;
const MAX_MERGED_CHARS = 64 * 1024;

export interface Range {
  afterSeq?: number;
  beforeSeq?: number;
  /** Take the newest of the range, not the oldest. */
  newest?: boolean;
  limit?: number;
  /** Kinds as stored: an `update` goes by its `sessionUpdate`. */
  kinds?: readonly string[];
}

export interface Page {
  events: SessionEvent[];
  hasMore: boolean;
}

export type Listener = (events: SessionEvent[]) => void;

/** Each session's ordered events. A session's `log` is a small number of its own. */
export class Journal implements Buffered {
  private pending = new Map<number, SessionEvent[]>();
  private copies: { from: number; to: number; lastSeq: number }[] = [];
  private readonly erased = new Set<number>();
  private readonly lastSeqs = new Map<number, number>();
  private readonly listeners = new Map<number, Set<Listener>>();

  constructor(
    private readonly database: Database,
    private readonly committer: Committer,
  ) {}

  /** Streamed text that arrives within one commit becomes one event. */
  append(log: number, body: EventBody): number {
    const events = this.pending.get(log) ?? [];
    const last = events.at(-1);
    if (last && mergeText(last, body)) return last.seq;
    const seq = this.lastSeq(log) + 1;
    events.push({ seq, at: Date.now(), ...body });
    this.lastSeqs.set(log, seq);
    this.pending.set(log, events);
    this.committer.changed(this);
    return seq;
  }

  /** Includes what is not committed yet. */
  lastSeq(log: number): number {
    let seq = this.lastSeqs.get(log);
    if (seq === undefined) {
      const row = this.database.get<{ id: number }>(
        "SELECT id FROM events WHERE id > ? AND id <= ? ORDER BY id DESC LIMIT 1",
        [log * SPAN, log * SPAN + MAX_SEQ],
      );
      seq = row ? row.id % SPAN : 0;
      this.lastSeqs.set(log, seq);
    }
    return seq;
  }

  committedSeq(log: number): number {
    const [first] = this.pending.get(log) ?? [];
    return first ? first.seq - 1 : this.lastSeq(log);
  }

  /** Committed events, oldest first. A page is bounded in bytes as well as in count, but never empty for its size. */
  page(log: number, { afterSeq = 0, beforeSeq = SPAN, newest, limit = 200, kinds }: Range): Page {
    const ofKinds = kinds ? ` AND kind IN (${kinds.map(() => "?").join()})` : "";
    const where = `WHERE id > ? AND id < ?${ofKinds}`;
    const sizes = this.database.all<{ id: number; bytes: number }>(
      `SELECT id, octet_length(body) AS bytes FROM events ${where} ORDER BY id ${newest ? "DESC" : "ASC"} LIMIT ?`,
      [log * SPAN + afterSeq, log * SPAN + Math.min(beforeSeq, SPAN), ...(kinds ?? []), limit + 1],
    );
    let bytes = 0;
    const ids = sizes
      .slice(0, limit)
      .filter((row, index) => {
        bytes += row.bytes;
        return index === 0 || bytes <= LIMITS.pageBytes;
      })
      .map((row) => row.id);
    if (ids.length === 0) return { events: [], hasMore: false };
    const rows = this.database.all<{ body: string }>(`SELECT body FROM events ${where} ORDER BY id`, [
      Math.min(...ids) - 1,
      Math.max(...ids) + 1,
      ...(kinds ?? []),
    ]);
    return { events: rows.map((row) => JSON.parse(row.body)), hasMore: sizes.length > ids.length };
  }

  /** Every committed event of a range, a page in memory at a time. With `newest`, from the last backwards. */
  *read(log: number, range: Range): Generator<SessionEvent> {
    for (let next = range; ; ) {
      const { events, hasMore } = this.page(log, next);
      if (range.newest) events.reverse();
      yield* events;
      if (!hasMore) return;
      next = { ...next, [range.newest ? "beforeSeq" : "afterSeq"]: events.at(-1)?.seq };
    }
  }

  /** Decisions, level changes and stops across the given logs, or all: the newest `limit`, oldest first. */
  audit(logs: number[] | undefined, limit: number): { log: number; event: SessionEvent }[] {
    const rows = this.database.all<{ id: number; body: string }>(
      `SELECT id, body FROM events INDEXED BY events_audit
       WHERE kind IN ('permission_decision', 'level_changed', 'stopped')
         AND (?1 IS NULL OR id >> 32 IN (SELECT value FROM json_each(?1)))
       ORDER BY at DESC, id DESC LIMIT ?2`,
      [logs ? JSON.stringify(logs) : null, limit],
    );
    return rows.reverse().map((row) => ({ log: Math.floor(row.id / SPAN), event: JSON.parse(row.body) }));
  }

  /** The listener gets each commit's events, once they are committed. */
  subscribe(log: number, listener: Listener): () => void {
    const listeners = this.listeners.get(log) ?? new Set();
    this.listeners.set(log, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.listeners.delete(log);
    };
  }

  /** Begins a new log with another's committed conversation, under the same `seq`s. */
  copyConversation(from: number, to: number): void {
    const lastSeq = this.committedSeq(from);
    this.copies.push({ from, to, lastSeq });
    this.lastSeqs.set(to, lastSeq);
    this.committer.changed(this);
  }

  erase(log: number): void {
    this.erased.add(log);
    this.committer.changed(this);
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
          JSON.stringify(["user_message", ...CONVERSATION_UPDATES]),
        ],
      );
    }
    for (const [log, events] of this.pending) {
      for (const event of events) {
        const kind = event.kind === "update" ? storedKind(event.update.sessionUpdate) : event.kind;
        this.database.run("INSERT INTO events VALUES (?, ?, ?, ?)", [
          log * SPAN + event.seq,
          kind,
          event.at,
          JSON.stringify(event),
        ]);
      }
    }
    for (const log of this.erased) {
      this.database.run("DELETE FROM events WHERE id > ? AND id <= ?", [log * SPAN, log * SPAN + MAX_SEQ]);
    }
  }

  written(): void {
    const committed = this.pending;
    this.pending = new Map();
    for (const log of this.erased) this.lastSeqs.delete(log);
    this.erased.clear();
    this.copies = [];
    for (const [log, events] of committed) for (const listener of this.listeners.get(log) ?? []) listener(events);
  }
}

/** An agent chooses `sessionUpdate`, and must not be able to file an update under one of the daemon's own kinds. */
function storedKind(sessionUpdate: string): string {
  return CONVERSATION_UPDATES.includes(sessionUpdate) ? sessionUpdate : "update";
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
