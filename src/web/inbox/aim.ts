import { hasEndBeenSeen, isInView } from "./sight.js";

/**
 * Which card a key is for: the one that has the focus. Only the person's own acts move it, and they move it along the cards
 * as the person knows them. So a card that was decided elsewhere is still a stop, which absorbs the key that was meant for it.
 */
export class Aim {
  /** The cards that have had their key. */
  private readonly spent = new WeakSet<Element>();
  /** The cards that were there when the person last chose one. A later card gets the aim only by being chosen. */
  private known = new WeakSet<Element>();

  constructor(private readonly cards: () => HTMLElement[]) {}

  get card(): HTMLElement | undefined {
    return this.cards().find((card) => card.contains(document.activeElement));
  }

  /** For j and k. */
  step(direction: 1 | -1): void {
    this.noteChoice();
    visit(this.neighbour(direction));
  }

  noteChoice(): void {
    this.known = new WeakSet(this.cards());
  }

  /** For a card that the person has decided, by whatever means. */
  spend(card: Element): void {
    this.spent.add(card);
  }

  /** Acts on Ctrl-Enter or Ctrl-Backspace. Returns why that decided nothing, if it did not. */
  press(key: string): string | undefined {
    const { card } = this;
    if (!card || this.spent.has(card) || card.matches(".deciding"))
      return "Nothing was decided: j and k choose a card.";
    if (card.matches(".gone")) {
      this.moveOn(card);
      return "That card was decided elsewhere, so the key decided nothing.";
    }
    const control = card.querySelector(`[aria-keyshortcuts="Control+${key}"]`);
    if (!control)
      return document.activeElement?.matches(".reason")
        ? "Nothing was decided. Enter alone denies it with your reason."
        : "That has no key. Use its button.";
    if (!isInView(card)) {
      visit(card);
      return "That card was out of view. Read it, and press again.";
    }
    if (key === "Enter" && !hasEndBeenSeen(card))
      return "That card goes on below. Read it to its end, and press again.";
    control.dispatchEvent(new CustomEvent("chord", { bubbles: true }));
    // A form's answers may yet be refused, so the aim leaves it only once they are taken.
    if (!card.querySelector(".item")) this.moveOn(card);
    return undefined;
  }

  /** If the next card has not been read, it is shown, and the aim stays behind. */
  moveOn(from: HTMLElement): void {
    if (from.matches(".gone")) this.spend(from);
    const next = this.card === from ? this.neighbour(1) : undefined;
    if (next && this.known.has(next) && hasEndBeenSeen(next)) visit(next);
    else next?.scrollIntoView({ block: "nearest" });
  }

  private neighbour(direction: 1 | -1): HTMLElement | undefined {
    const from = this.card;
    const inOrder = direction === 1 || !from ? this.cards() : this.cards().reverse();
    return inOrder
      .slice(from ? inOrder.indexOf(from) + 1 : 0)
      .find((card) => !this.spent.has(card) && !card.matches(".deciding"));
  }
}

/** Scrolls the card to the top, so that the cards after it can be read before their turn. */
function visit(card: HTMLElement | undefined): void {
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "start" });
}
