const MOST_CHARS = 32 * 1024 * 1024;

/** Finds each outermost object in JSON as it arrives, so that a list which is cut off still gives up its whole items. */
export class JsonObjects {
  private pending = "";
  private depth = 0;
  private isInString = false;
  private isEscaped = false;

  constructor(private readonly onObject: (json: string) => void) {}

  feed(text: string): void {
    let start = 0;
    for (let index = 0; index < text.length; index++) {
      const char = text[index];
      if (this.isEscaped) this.isEscaped = false;
      else if (char === '"') this.isInString = !this.isInString;
      else if (this.isInString) this.isEscaped = char === "\\";
      else if (char === "{" && this.depth++ === 0) start = index;
      else if (char === "}" && this.depth > 0 && --this.depth === 0) {
        this.onObject(this.pending + text.slice(start, index + 1));
        this.pending = "";
      }
    }
    if (this.depth > 0 && this.pending.length < MOST_CHARS) this.pending += text.slice(start);
  }
}
