import type { ReactNode } from "react";
import { useEffect, useEffectEvent, useLayoutEffect, useRef, useState } from "react";
import { CHORD, FIELDS, isShortcut, isTyping, noteTyping } from "../keys.js";
import { Aim } from "./aim.js";
import { Card } from "./card.js";
import type { Entry } from "./entries.js";
import { keepingPlaces } from "./entries.js";
import { noteIfEndShows } from "./sight.js";

const MAX_CARDS = 50;

interface Props {
  entries: Entry[];
  /** The cards scroll in a frame of their own, which may hide some. */
  isFramed?: boolean;
  /** Shown when no card waits. */
  children?: ReactNode;
}

/**
 * No card moves or leaves until the person clears the decided ones, clicks elsewhere or comes back to the tab. No letter
 * decides anything, and a letter of prose takes the aim away.
 */
export function CardStack({ entries, isFramed, children }: Props) {
  const stack = useRef<HTMLDivElement>(null);
  const cards = () => [...(stack.current?.querySelectorAll<HTMLElement>(".card") ?? [])];
  const [aim] = useState(() => new Aim(cards));
  const [kept, setKept] = useState({ entries, shown: entries });
  const hadPending = useRef(false);
  const [refusal, setRefusal] = useState<string>();
  if (kept.entries !== entries) setKept({ entries, shown: keepingPlaces(kept.shown, entries) });
  const pending = new Set(entries.map(({ id }) => id));
  const hidden = new Set([...pending].slice(MAX_CARDS));
  const decided = kept.shown.length - pending.size;

  /** On a session's page the cards would grow upwards, so their frame keeps its height until the person acts. */
  const holdHeight = (isHeld: boolean) =>
    stack.current?.style.setProperty("--held-height", isHeld ? `${stack.current.offsetHeight}px` : "");
  function clear(): void {
    holdHeight(false);
    setKept((last) => ({ ...last, shown: last.shown.filter(({ id }) => pending.has(id)) }));
  }
  useLayoutEffect(() => {
    // A card that comes when all others are decided has no neighbour that it could be taken for.
    const isFirst = pending.size > 0 && !hadPending.current;
    hadPending.current = pending.size > 0;
    if (isFirst) holdHeight(false);
    if (!stack.current?.style.getPropertyValue("--held-height")) holdHeight(cards().length > 0);
    if (isFirst && isFramed) stack.current?.querySelector(".card:not(.gone)")?.scrollIntoView();
    cards().forEach(noteIfEndShows);
  });

  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const { key, ctrlKey, metaKey, repeat } = event;
    const field = event.target instanceof Element && event.target.closest(FIELDS);
    if (cards().length === 0 || (field && !field.closest(".card"))) return;
    if ((ctrlKey || metaKey) && (key === "Enter" || (key === "Backspace" && !field))) {
      event.preventDefault();
      return repeat ? undefined : setRefusal(aim.press(key));
    }
    if (!ctrlKey && !metaKey) setRefusal(undefined);
    if (!isShortcut(event) || key.length > 1 || (/\d| /.test(key) && !isTyping() && aim.card)) return;
    if ((key === "j" || (key === "k" && aim.card)) && !isTyping()) return aim.step(key === "j" ? 1 : -1);
    noteTyping();
    if (key === " ") event.preventDefault();
    if (aim.card && document.activeElement instanceof HTMLElement) document.activeElement.blur();
    if (pending.size > 0)
      setRefusal(`Letters decide nothing. j and k choose a card, ${CHORD}↵ allows it and ${CHORD}⌫ denies it.`);
  });
  const onClick = useEffectEvent((event: MouseEvent) => {
    setRefusal(undefined);
    if (stack.current && event.composedPath().includes(stack.current)) aim.noteChoice();
    else clear();
  });
  const onReturn = useEffectEvent(() => document.hidden || clear());
  useEffect(() => {
    const gone = new AbortController();
    const options = { capture: true, signal: gone.signal };
    const look = () => stack.current?.querySelectorAll(".card").forEach(noteIfEndShows);
    addEventListener("keydown", onKey, { signal: gone.signal });
    addEventListener("click", onClick, options);
    addEventListener("visibilitychange", onReturn, options);
    for (const type of ["scroll", "resize"]) addEventListener(type, look, options);
    return () => gone.abort();
  }, []);

  return (
    <>
      <div className="cards" ref={stack}>
        {kept.shown
          .filter(({ id }) => !hidden.has(id))
          .map((entry) => (
            <Card key={entry.id} entry={entry} gone={!pending.has(entry.id)} aim={aim} />
          ))}
        {hidden.size > 0 && <p className="muted">{hidden.size} more wait behind these.</p>}
      </div>
      {(decided > 0 || (isFramed && pending.size > 1)) && (
        <button type="button" className="quiet clear" onClick={clear}>
          {[decided > 0 && `Clear ${decided} decided`, isFramed && pending.size > 0 && `${pending.size} waiting`]
            .filter(Boolean)
            .join(" · ")}
        </button>
      )}
      {pending.size === 0 && children}
      {refusal && (
        <p className="toast" role="status">
          {refusal}
        </p>
      )}
    </>
  );
}
