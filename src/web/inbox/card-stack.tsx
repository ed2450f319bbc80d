import type { ReactNode } from "react";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { FIELDS, isShortcut } from "../keys.js";
import { Card } from "./card.js";
import type { Entry } from "./entries.js";
import { keepingPlaces } from "./entries.js";
import { CHORD, isBounce, isInView, isTyping, noteTyping, STEADY_MS, seenFor, steadyFor } from "./input-guards.js";

const MAX_CARDS = 50;
/** How long a decided card stays, at the least. It stays for as long as the pointer is among the cards. */
const LINGER_MS = 4000;

interface Props {
  entries: Entry[];
  /** Shown when there is no card. */
  children?: ReactNode;
}

/**
 * No letter decides anything, so prose cannot. A chord decides the card that the person has aimed at: by j and k, by a
 * click, or by deciding the one before it. A key of prose takes the aim away, and a card that arrives never gets it.
 */
export function CardStack({ entries, children }: Props) {
  const stack = useRef<HTMLDivElement>(null);
  const [kept, setKept] = useState({ entries, shown: entries });
  const [refusal, setRefusal] = useState("");
  const pointer = useRef({ inside: false, at: 0 });
  if (kept.entries !== entries) setKept({ entries, shown: keepingPlaces(kept.shown, entries) });
  const pending = new Set(entries.map(({ id }) => id));
  const goneIds = kept.shown.flatMap(({ id }) => (pending.has(id) ? [] : id)).join();
  const hidden = new Set([...pending].slice(MAX_CARDS));
  const cards = () => [...(stack.current?.querySelectorAll<HTMLElement>(".card") ?? [])];
  const aimed = () => cards().find((card) => card.contains(document.activeElement));

  function neighbour(step: 1 | -1): HTMLElement | undefined {
    const from = aimed();
    const inOrder = step === 1 || !from ? cards() : cards().reverse();
    return inOrder.slice(from ? inOrder.indexOf(from) + 1 : 0).find((card) => !card.matches(".gone, .deciding"));
  }

  function decideByChord(event: KeyboardEvent): string {
    const card = aimed();
    const control = card?.querySelector<HTMLElement>(`[aria-keyshortcuts="Control+${event.key}"]`);
    if (!card || card.matches(".gone, .deciding")) return "Nothing was decided: j and k choose a card.";
    if (isBounce(event)) return "That came too soon after the last. Press it again.";
    if (!control) return "That has no key. Use its button.";
    if (!isInView(card)) {
      visit(card);
      return "That card was out of view. Read it to its end, and press again.";
    }
    if (event.key === "Enter" && Math.min(steadyFor(card), seenFor(card)) < STEADY_MS)
      return "That card has only just come or changed. Read it, and press again.";
    const next = neighbour(1) ?? neighbour(-1);
    const movesOn = next && steadyFor(next) >= STEADY_MS && !card.querySelector(".item");
    control.dispatchEvent(new CustomEvent("chord", { bubbles: true }));
    if (movesOn) visit(next);
    return "";
  }

  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const { key, ctrlKey, metaKey } = event;
    const field = event.target instanceof Element && event.target.closest(FIELDS);
    if (cards().length === 0 || (field && !field.closest(".card"))) return;
    if ((ctrlKey || metaKey) && (key === "Enter" || (key === "Backspace" && !field))) {
      event.preventDefault();
      return setRefusal(decideByChord(event));
    }
    if (!isShortcut(event) || key.length > 1 || (/\d| /.test(key) && !isTyping() && aimed())) return;
    if ((key === "j" || (key === "k" && aimed())) && !isTyping()) {
      setRefusal("");
      return visit(neighbour(key === "j" ? 1 : -1));
    }
    noteTyping();
    if (key === " ") event.preventDefault();
    if (aimed() && document.activeElement instanceof HTMLElement) document.activeElement.blur();
    if (pending.size > 0)
      setRefusal(`Letters decide nothing. j and k choose a card, ${CHORD}↵ allows it and ${CHORD}⌫ denies it.`);
  });
  useEffect(() => {
    const gone = new AbortController();
    const look = () => stack.current?.querySelectorAll(".card").forEach(seenFor);
    addEventListener("keydown", onKey, { signal: gone.signal });
    for (const type of ["scroll", "resize"]) addEventListener(type, look, { capture: true, signal: gone.signal });
    return () => gone.abort();
  }, []);

  const sweep = useEffectEvent(() => {
    if (pointer.current.inside || performance.now() - pointer.current.at < LINGER_MS) return;
    setKept((last) => ({ ...last, shown: last.shown.filter(({ id }) => pending.has(id)) }));
  });
  useEffect(() => {
    const timer = goneIds ? setInterval(sweep, LINGER_MS) : undefined;
    return () => clearInterval(timer);
  }, [goneIds]);
  useEffect(() => {
    const timer = refusal ? setTimeout(() => setRefusal(""), LINGER_MS) : undefined;
    return () => clearTimeout(timer);
  }, [refusal]);

  /** On a session's page the cards grow upwards, so their frame keeps its height while the pointer is in it. */
  function trackPointer(inside: boolean, frame: HTMLElement): void {
    pointer.current = { inside, at: performance.now() };
    frame.style.setProperty("--held-height", inside ? `${frame.offsetHeight}px` : "auto");
  }

  const onAnswered = (id: string) => {
    const next = aimed()?.dataset.id === id && (neighbour(1) ?? neighbour(-1));
    if (next && steadyFor(next) >= STEADY_MS) visit(next);
  };
  return (
    <div
      className="cards"
      ref={stack}
      onPointerEnter={({ currentTarget }) => trackPointer(true, currentTarget)}
      onPointerLeave={({ currentTarget }) => trackPointer(false, currentTarget)}
    >
      {kept.shown
        .filter(({ id }) => !hidden.has(id))
        .map((entry) => (
          <Card
            key={entry.id}
            entry={entry}
            gone={!pending.has(entry.id)}
            onRefused={setRefusal}
            onAnswered={onAnswered}
          />
        ))}
      {hidden.size > 0 && <p className="muted">{hidden.size} more wait behind these.</p>}
      {pending.size === 0 && children}
      {refusal && (
        <p className="toast" role="status">
          {refusal}
        </p>
      )}
    </div>
  );
}

/** Scrolls the card to the top, so that the cards after it can be read before their turn. */
function visit(card: HTMLElement | undefined): void {
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "start" });
}
