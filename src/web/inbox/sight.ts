/** What of the cards the person has had before their eyes. */

const EDGE_PX = 4;

const endsSeen = new WeakSet<Element>();

function boundsOf(card: Element): [own: DOMRect, frame: DOMRect] {
  const scroller = card.closest(".session > .cards, main") ?? document.documentElement;
  return [card.getBoundingClientRect(), scroller.getBoundingClientRect()];
}

export function isInView(card: Element): boolean {
  const [own, frame] = boundsOf(card);
  return own.bottom > frame.top && own.top < frame.bottom;
}

/** To be called whenever the page has scrolled or changed. */
export function noteIfEndShows(card: Element): void {
  const [own, frame] = boundsOf(card);
  if (!document.hidden && own.bottom > frame.top && own.bottom <= frame.bottom + EDGE_PX) endsSeen.add(card);
}

export function hasEndBeenSeen(card: Element): boolean {
  return endsSeen.has(card);
}
