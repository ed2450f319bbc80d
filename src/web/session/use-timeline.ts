import { useEffect, useRef, useState } from "react";
import { messageOf } from "../../protocol/errors.js";
import { daemon } from "../daemon.js";
import { type Block, Timeline } from "./timeline.js";

export interface TimelineView {
  blocks: Block[] | undefined;
  hasOlder: boolean;
  /** The last change added blocks at the start. */
  prepended: boolean;
  error?: string;
}

const PAGE_EVENTS = 1000;

/** The newest page of a session, then whatever follows it; and a way to load the page before. */
export function useTimeline(sessionId: string): TimelineView & { loadOlder(): void } {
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
      const page = await client.persist(() =>
        client.call("_acpmux/events", { sessionId, beforeSeq, limit: PAGE_EVENTS }),
      );
      timeline.prepend(page.events);
      loading = false;
      show({ hasOlder: page.hasMore, prepended: beforeSeq !== undefined });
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
  }, [sessionId]);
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
