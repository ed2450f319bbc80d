import type { Session } from "../hub/session.js";
import type { SessionEvent } from "../protocol/events.js";
import { type Journal, mergeText } from "../store/journal.js";
import type { Connection } from "./connection.js";

export type Deliver = (event: SessionEvent) => void;

/**
 * Delivers a session's events after `afterSeq`, each once and in order, until the returned function is called. A client
 * that falls behind costs only a cursor: it is caught up from the journal when it reads again.
 */
export function follow(
  journal: Journal,
  session: Session,
  afterSeq: number,
  connection: Connection,
  onEvent: Deliver,
): () => void {
  const { outlet } = connection;
  const { log } = session.record;
  const leave = session.attend();
  const deliver = deliveryTo(connection, onEvent);
  let cursor = afterSeq;
  let state: "live" | "behind" | "stopped" = "live";

  const pass = (events: SessionEvent[]) => {
    for (const event of events) {
      if (state === "stopped" || event.seq <= cursor) continue;
      cursor = event.seq;
      deliver(event);
    }
  };
  const fallBehind = () => {
    state = "behind";
    outlet.whenDrained(() => {
      if (state === "stopped") return;
      state = "live";
      const { events, hasMore } = journal.page(log, { afterSeq: cursor });
      pass(events);
      if (hasMore && state === "live") fallBehind();
    });
  };
  const unsubscribe = journal.subscribe(log, (events) => {
    if (state !== "live") return;
    if (outlet.congested()) fallBehind();
    else pass(events);
  });
  if (cursor < journal.committedSeq(log)) fallBehind();
  return () => {
    if (state !== "stopped") leave();
    state = "stopped";
    unsubscribe();
  };
}

const MAX_HELD_CHARS = 1024 * 1024;

function isText(event: SessionEvent): boolean {
  return event.kind === "update" && /^agent_(message|thought)_chunk$/.test(event.update.sessionUpdate);
}

/** A secret that is streamed in pieces can only be masked whole, so an agent gets each message when it is complete. */
export function deliveryTo(connection: Connection, deliver: Deliver): Deliver {
  if (!connection.isAgent) return deliver;
  let held: SessionEvent | undefined;
  return (event) => {
    if (held && mergeText(held, event, MAX_HELD_CHARS)) {
      held.seq = event.seq;
      return;
    }
    if (held) deliver(held);
    held = isText(event) ? structuredClone(event) : undefined;
    if (!held) deliver(event);
  };
}

/** The same for a page. */
export function withWholeMessages(events: SessionEvent[]): SessionEvent[] {
  const merged: SessionEvent[] = [];
  for (const event of events) {
    const last = merged.at(-1);
    if (last && mergeText(last, event, MAX_HELD_CHARS)) last.seq = event.seq;
    else merged.push(event);
  }
  return merged;
}
