/** A word without its `/` or `@`, and without the quote that opens a path with a space. */
export function bareWord(word: string): string {
  return word.replace(/^."?/, "").toLowerCase();
}

export function completes(offered: string, typed: string): boolean {
  return offered[0] === typed[0] && offered.toLowerCase().includes(bareWord(typed), 1);
}
