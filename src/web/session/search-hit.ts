/** Finds a search's words in a transcript, and marks them there. */

const HIGHLIGHT = "search-hit";

/** The index ignores accents. Each character keeps its place, so that a match can be found in the text as it is. */
const unaccented = (text: string) => text.replace(/[\u00c0-\u1fff]/g, (letter) => letter.normalize("NFD").charAt(0));

/** The whole phrase, and then each word, the longest first. */
function patternsOf(query: string): RegExp[] {
  const words = unaccented(query).match(/[\p{L}\p{N}]+/gu) ?? [];
  const sources = [words.join("[^\\p{L}\\p{N}]*"), ...words.toSorted((one, other) => other.length - one.length)];
  return sources.filter(Boolean).map((source) => new RegExp(source, "iu"));
}

/** The position of the text that matches best, or 0. */
export function bestAmong(texts: string[], query: string): number {
  const plain = texts.map(unaccented);
  const positions = patternsOf(query).map((pattern) => plain.findIndex((text) => pattern.test(text)));
  return positions.find((position) => position >= 0) ?? 0;
}

/** Marks the best match in a block, and returns how far below the block's top it is. */
export function markHit(block: HTMLElement, query: string): number {
  const range = rangeOf(block, query);
  if (!range) return 0;
  CSS.highlights?.set(HIGHLIGHT, new Highlight(range));
  const topWithin = (element: Element) => range.getBoundingClientRect().top - element.getBoundingClientRect().top;
  // A command's output scrolls by itself.
  const output = range.startContainer.parentElement?.closest("pre.output");
  if (output) output.scrollTop += topWithin(output) - output.clientHeight / 2;
  const table = range.startContainer.parentElement?.closest("table");
  if (table)
    table.scrollLeft += range.getBoundingClientRect().left - table.getBoundingClientRect().left - table.clientWidth / 4;
  return topWithin(block);
}

function rangeOf(block: HTMLElement, query: string): Range | undefined {
  const nodes: { node: Node; start: number }[] = [];
  let text = "";
  for (const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT); walker.nextNode(); ) {
    nodes.push({ node: walker.currentNode, start: text.length });
    text += unaccented(walker.currentNode.textContent ?? "");
  }
  const match = patternsOf(query)
    .map((pattern) => pattern.exec(text))
    .find(Boolean);
  if (!match) return undefined;
  const end = match.index + match[0].length;
  const [first, last] = [match.index, end - 1].map((at) => nodes.findLast(({ start }) => start <= at));
  if (!first || !last) return undefined;
  const range = new Range();
  range.setStart(first.node, match.index - first.start);
  range.setEnd(last.node, end - last.start);
  return range;
}
