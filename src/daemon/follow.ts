import type { Session } from "../hub/session/session.js";
import type { SessionEvent } from "../protocol/events.js";
import type { JournalReader } from "../store/journal.js";
import { Cursor, type Reader } from "../transcript/cursor.js";
import { isStreamedText, mergeText } from "../transcript/updates.js";
import type { Connection } from "./connection.js";

export type Deliver = (event: SessionEvent) => void;

/** Delivers a session's events after `afterSeq` to a client, until the returned function is called. */
export function follow(
  journal: JournalReader,
  session: Session,
  afterSeq: number,
  connection: Connection,
  onEvent: Deliver,
): () => void {
  const { journalId } = session.record;
  const cursor = new Cursor(afterSeq, readerFor(connection, onEvent), (seq) =>
    journal.page(journalId, { afterSeq: seq }),
  );
  const unsubscribe = journal.subscribe(journalId, (events) => cursor.offer(events, (events[0]?.seq ?? 1) - 1));
  let leave: (() => void) | undefined = session.attend();
  cursor.offer([], journal.committedSeq(journalId));
  return () => {
    leave?.();
    leave = undefined;
    cursor.stop();
    unsubscribe();
  };
}

export function readerFor(connection: Connection, onEvent: Deliver): Reader {
  const { congested, whenDrained, close } = connection.outlet;
  // A client that is cut off subscribes again, and is then told why it cannot.
  return { deliver: deliveryTo(connection, onEvent), congested, whenDrained, failed: close };
}

const MAX_HELD_CHARS = 1024 * 1024;

/** A secret that is streamed in pieces can only be masked whole, so an agent gets each message when it is complete. */
function deliveryTo(connection: Connection, deliver: Deliver): Deliver {
  if (!connection.isAgent) return deliver;
  let held: SessionEvent | undefined;
  return (event) => {
    if (held && mergeText(held, event, MAX_HELD_CHARS)) {
      held.seq = event.seq;
      return;
    }
    if (held) deliver(held);
    held = isStreamedText(event) ? structuredClone(event) : undefined;
    if (!held) deliver(event);
  };
}

/** Joins the streamed pieces of each message in a page of events. */
export function withWholeMessages(events: SessionEvent[]): SessionEvent[] {
  const merged: SessionEvent[] = [];
  for (const event of events) {
    const last = merged.at(-1);
    if (last && mergeText(last, event, MAX_HELD_CHARS)) last.seq = event.seq;
    else merged.push(event);
  }
  return merged;
}
