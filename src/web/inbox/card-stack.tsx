import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from "react";
import { useShortcuts } from "../keys.js";
import { Card } from "./card.js";
import { type Entry, keepingPlaces } from "./entries.js";

const MAX_CARDS = 50;
/** How long a card that was decided elsewhere stays, unless it has the focus. */
const LINGER_MS = 2500;
/** For this long after cards have moved, none can be decided: the second half of a double click would hit the next. */
const SETTLE_MS = 300;

interface Props {
  entries: Entry[];
  focusFirst?: boolean;
  /** Shown when there is no card. */
  children?: ReactNode;
}

/**
 * Keys go to the card that has the focus, and only the person moves the focus: by j and k, or by deciding a card. One
 * that arrives never takes it, and one that is decided elsewhere keeps it and takes no keys.
 */
export function CardStack({ entries, focusFirst = false, children }: Props) {
  const stack = useRef<HTMLDivElement>(null);
  const [kept, setKept] = useState({ entries, shown: entries });
  const [decided, setDecided] = useState<ReadonlySet<string>>(new Set());
  const [settling, setSettling] = useState(false);
  const settled = useRef<number>(undefined);
  if (kept.entries !== entries) setKept({ entries, shown: keepingPlaces(kept.shown, entries) });
  const pending = new Set(entries.map(({ id }) => id));
  const shown = kept.shown.filter(({ id }) => !decided.has(id));
  const goneIds = kept.shown.flatMap(({ id }) => (pending.has(id) ? [] : id)).join();

  const cards = () => [...(stack.current?.querySelectorAll<HTMLElement>(".card") ?? [])];
  const focused = () => cards().find((card) => card.contains(document.activeElement));
  const isOpen = (card: HTMLElement) => !card.classList.contains("gone");

  function neighbour(step: 1 | -1): HTMLElement | undefined {
    const from = focused();
    const inOrder = step === 1 || !from ? cards() : cards().reverse();
    return inOrder.slice(from ? inOrder.indexOf(from) + 1 : 0).find(isOpen);
  }

  function holdDecisions(): void {
    setSettling(true);
    clearTimeout(settled.current);
    settled.current = setTimeout(() => setSettling(false), SETTLE_MS);
  }

  function onDecided(id: string): void {
    if (focused()?.dataset.id === id) visit(neighbour(1) ?? neighbour(-1));
    setDecided((earlier) => new Set(earlier).add(id));
    holdDecisions();
  }

  const sweep = useEffectEvent(() => {
    const stays = ({ id }: Entry) => pending.has(id) || id === focused()?.dataset.id;
    if (!shown.every(stays)) holdDecisions();
    setKept((last) => ({ ...last, shown: last.shown.filter(stays) }));
  });
  useEffect(() => {
    const timer = goneIds ? setInterval(sweep, LINGER_MS) : undefined;
    return () => clearInterval(timer);
  }, [goneIds]);
  useEffect(() => {
    if (focusFirst) stack.current?.querySelector<HTMLElement>(".card")?.focus({ preventScroll: true });
  }, [focusFirst]);
  useShortcuts({ j: () => visit(neighbour(1)), k: () => visit(neighbour(-1)) });

  return (
    <div className="cards" ref={stack}>
      {shown.slice(0, MAX_CARDS).map((entry) => (
        <Card key={entry.id} entry={entry} gone={!pending.has(entry.id)} settling={settling} onDecided={onDecided} />
      ))}
      {shown.length > MAX_CARDS && <p className="muted">{shown.length - MAX_CARDS} more wait behind these.</p>}
      {shown.length === 0 && children}
    </div>
  );
}

function visit(card: HTMLElement | undefined): void {
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
}
