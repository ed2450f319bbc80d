import { useCallback, useEffect, useEffectEvent, useLayoutEffect, useRef, useState } from "react";
import type { VirtualizerHandle } from "virtua";
import { Virtualizer } from "virtua";
import { Problem } from "../parts.js";
import { BlockView } from "./block-view.js";
import { markHit } from "./search-hit.js";
import { useTimeline } from "./use-timeline.js";

const NEAR_END_PX = 8;
const NEAR_START_PX = 1500;

/** The transcript stays at its end until the person scrolls away, and loads older pages near its start. */
export function Transcript({ sessionId, at, query }: { sessionId: string; at: number | undefined; query: string }) {
  const { blocks, hasOlder, prepended, error, found, loadOlder } = useTimeline(sessionId, at, query);
  const list = useRef<VirtualizerHandle>(null);
  const scroller = useRef<HTMLElement>(null);
  const last = useRef({ top: 0, height: 0, following: at === undefined, isTouched: false });
  const [awayFromEnd, setAwayFromEnd] = useState(false);
  // Kept here, as a block that scrolls out of view leaves the page.
  const [unfolded] = useState(() => new Set<number>());

  function track({ toEnd = false } = {}): void {
    const element = scroller.current;
    if (!element) return;
    const { scrollTop, scrollHeight, clientHeight } = element;
    const { top, height, isTouched, following: wasFollowing } = last.current;
    // The list moves the view up too, whenever a block turns out shorter than it was guessed to be.
    const scrolledUp = (isTouched || scrollTop === 0) && scrollTop < top - Math.max(0, height - scrollHeight) - 1;
    const atEnd = scrollHeight - clientHeight - scrollTop < NEAR_END_PX;
    const following = toEnd || (atEnd && (at === undefined || isTouched)) || (wasFollowing && !scrolledUp);
    if (following && !atEnd) element.scrollTop = scrollHeight;
    last.current = { ...last.current, top: element.scrollTop, height: scrollHeight, following };
    // Once the person has come back to the end, the next move is theirs only after another touch.
    if (following && !wasFollowing) last.current.isTouched = false;
    setAwayFromEnd(!following && !atEnd);
    if (hasOlder && element.scrollTop < NEAR_START_PX) loadOlder();
  }

  const touch = () => {
    last.current.isTouched = true;
  };
  const onResize = useEffectEvent(() => track());
  useEffect(() => {
    const observer = new ResizeObserver(onResize);
    for (const element of [scroller.current, scroller.current?.firstElementChild])
      if (element) observer.observe(element);
    return () => observer.disconnect();
  }, []);
  const foundIndex = useRef(0);
  foundIndex.current = blocks?.findIndex(({ seq }) => seq === found) ?? 0;
  useLayoutEffect(() => void (found && list.current?.scrollToIndex(foundIndex.current)), [found]);
  // Where the words are in their block is known only once that is drawn.
  const onFound = useCallback(
    (block: HTMLElement | null) => {
      if (!block) return;
      const offset = markHit(block, query) - (scroller.current?.clientHeight ?? 0) / 3;
      requestAnimationFrame(
        () => last.current.isTouched || list.current?.scrollToIndex(foundIndex.current, { offset }),
      );
    },
    [query],
  );
  // A page may hold nothing that shows, and then nothing resizes.
  useEffect(() => void (blocks && onResize()), [blocks]);

  return (
    <div className="transcript">
      <section
        ref={scroller}
        className="blocks"
        aria-label="Transcript"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which the keyboard must be able to do.
        tabIndex={0}
        onScroll={() => track()}
        onWheel={({ deltaY }) => (deltaY > 0 && last.current.following) || touch()}
        onTouchMove={touch}
        onKeyDown={({ key }) => (key === "End" ? track({ toEnd: true }) : touch())}
        onPointerDown={({ target, currentTarget }) => target === currentTarget && touch()}
      >
        <Virtualizer ref={list} data={blocks ?? []} shift={prepended}>
          {(block) => (
            <BlockView
              key={block.seq}
              block={block}
              unfolded={unfolded}
              onFound={block.seq === found ? onFound : undefined}
            />
          )}
        </Virtualizer>
        <Problem>{error}</Problem>
        {!blocks && <p className="muted loading">Loading…</p>}
      </section>
      {awayFromEnd && (
        <button type="button" className="to-end" onClick={() => track({ toEnd: true })}>
          Jump to the newest
        </button>
      )}
    </div>
  );
}
