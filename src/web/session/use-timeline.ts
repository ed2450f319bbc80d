import { useEffect, useRef, useState } from "react";
import { messageOf } from "../../protocol/errors.js";
import type { SessionEvent } from "../../protocol/events.js";
import type { EventPage } from "../../transcript/cursor.js";
import { isStreamedText } from "../../transcript/updates.js";
import { daemon } from "../daemon.js";
import { type Block, Timeline } from "./timeline.js";

export interface TimelineView {
  blocks: Block[] | undefined;
  hasOlder: boolean;
  /** The last change added blocks at the start. */
  prepended: boolean;
  error?: string;
  /** The `seq` of the block that holds the place that was asked for. */
  found?: number;
}

const PAGE_EVENTS = 1000;
const MAX_REPLY_EVENTS = 30_000;

/** The newest page of a session, then whatever follows it; and a way to load the page before. */
export function useTimeline(
  sessionId: string,
  at: number | undefined,
  query: string,
): TimelineView & { loadOlder(): void } {
  const [view, setView] = useState<TimelineView>({ blocks: undefined, hasOlder: false, prepended: false });
  const older = useRef(() => {});
  useEffect(() => {
    const { client } = daemon;
    const timeline = new Timeline();
    const closed = new AbortController();
    let loading = true;
    let framePending = false;
    const show = (more: Partial<TimelineView>) => {
      const blocks = [...timeline.blocks];
      if (!closed.signal.aborted) setView((last) => ({ ...last, blocks, prepended: false, ...more }));
    };
    const fail = (error: unknown) => show({ error: messageOf(error) });
    const load = async () => {
      const beforeSeq = timeline.firstSeq;
      await untilReachable(sessionId, closed.signal);
      let page: EventPage = { events: [], hasMore: true };
      // Back to the place that was asked for, and never only to the middle of a reply, which would then be misread.
      const needsMore = ([first]: SessionEvent[]) =>
        !first ||
        (at !== undefined && first.seq > at) ||
        (isStreamedText(first) && page.events.length < MAX_REPLY_EVENTS);
      while (page.hasMore && needsMore(page.events) && !closed.signal.aborted) {
        const range = { beforeSeq: page.events[0]?.seq ?? beforeSeq, limit: PAGE_EVENTS };
        const { events, hasMore } = await client.persist(() => client.call("_acpmux/events", { sessionId, ...range }));
        page = { events: events.concat(page.events), hasMore };
      }
      timeline.prepend(page.events);
      loading = false;
      show({ hasOlder: page.hasMore, prepended: beforeSeq !== undefined, found: at && timeline.blockAt(at, query) });
      return page.events.at(-1)?.seq ?? 0;
    };
    older.current = () => {
      if (loading) return;
      loading = true;
      load().catch(fail);
    };
    const follow = (afterSeq: number) => {
      if (closed.signal.aborted) return;
      const events = client.follow(sessionId, afterSeq, (event) => {
        timeline.append(event);
        if (framePending) return;
        framePending = true;
        requestAnimationFrame(() => {
          framePending = false;
          show({});
        });
      });
      closed.signal.addEventListener("abort", events.stop);
      return events.failed;
    };
    load().then(follow).catch(fail);
    return () => closed.abort();
  }, [sessionId, at, query]);
  return { ...view, loadOlder: () => older.current() };
}

function untilReachable(sessionId: string, closed: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const check = () => {
      if (!closed.aborted && daemon.board.rows.get(sessionId)?.state === "unreachable") return;
      unsubscribe();
      resolve();
    };
    const unsubscribe = daemon.subscribe(check);
    check();
  });
}
