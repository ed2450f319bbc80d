/** What must be true of a card before a key or a click decides it. */

/** About how long it takes to see that something has changed, and to stop one's hand. */
export const STEADY_MS = 600;
/** For this long after a key of prose, the person is taken to be typing. */
const TYPING_MS = 1500;
/** Two presses closer than this are one key that bounced. */
const BOUNCE_MS = 120;
const EDGE_PX = 30;

export const CHORD = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl ";

const now = () => performance.now();
const places = new WeakMap<Element, { place: string; since: number }>();
const sightings = new WeakMap<Element, number>();
const last = { typedAt: -TYPING_MS, chordAt: -BOUNCE_MS };

export function noteTyping(): void {
  last.typedAt = now();
}

export function isTyping(): boolean {
  return now() - last.typedAt < TYPING_MS;
}

export function isBounce({ repeat }: KeyboardEvent): boolean {
  const bounced = repeat || now() - last.chordAt < BOUNCE_MS;
  last.chordAt = now();
  return bounced;
}

function scrollerOf(card: Element): Element {
  return card.closest(".session > .cards, main") ?? document.documentElement;
}

/** How long the card has been where it is and said what it says. The person's own scrolling is no move. */
export function steadyFor(card: HTMLElement): number {
  const top = card.getBoundingClientRect().top + scrollerOf(card).scrollTop;
  const place = `${Math.round(top / 4)} ${card.dataset.count}`;
  const known = places.get(card);
  if (known?.place === place) return now() - known.since;
  places.set(card, { place, since: now() });
  return 0;
}

/** Of a card that is taller than its frame, the end must show: the person has then scrolled through it. */
export function isInView(card: Element): boolean {
  const [own, frame] = [card.getBoundingClientRect(), scrollerOf(card).getBoundingClientRect()];
  const shown = Math.min(own.bottom, frame.bottom) - Math.max(own.top, frame.top);
  const showsEnd = own.bottom <= frame.bottom + EDGE_PX;
  return showsEnd && shown >= 0.85 * Math.min(own.height, frame.height);
}

/** How long the card has been in view. It is asked whenever the page scrolls or changes. */
export function seenFor(card: Element): number {
  if (!isInView(card)) sightings.delete(card);
  else if (!sightings.has(card)) sightings.set(card, now());
  return now() - (sightings.get(card) ?? now());
}
