import type { Interface } from "node:readline";
import { createInterface, type Key } from "node:readline";
import { PassThrough } from "node:stream";

/** Stands for a line break while the text is edited as one line. */
const BREAK = "␤";

/** Node's own line editing and history, with nothing drawn. A paste is never sent by a line break in it. */
export class LineEditor {
  private readonly editing: Interface;
  private pasted: string | undefined;

  /** `history` is what was sent before, the newest first. */
  constructor(onLine: (text: string) => void, history: string[] = []) {
    this.editing = createInterface({
      input: new PassThrough(),
      terminal: true,
      historySize: 200,
      history: history.map((text) => text.replace(/\r\n?|\n/g, BREAK)),
    });
    this.editing.on("line", (line) => line.trim() && onLine(line.replaceAll(BREAK, "\n")));
  }

  get text(): string {
    return this.editing.line;
  }

  get cursor(): number {
    return this.editing.cursor;
  }

  /** While this holds, no key is a command. */
  get pasting(): boolean {
    return this.pasted !== undefined;
  }

  press(text: string | undefined, key: Key): void {
    if (key.name === "paste-start") this.pasted = "";
    else if (key.name === "paste-end") {
      this.insert(this.pasted ?? "");
      this.pasted = undefined;
    } else if (this.pasted !== undefined) this.pasted += text ?? "";
    else if (key.name === "enter" || (key.name === "return" && key.meta)) this.insert("\n");
    // Readline would suspend the process, or close, behind the screen's back.
    else if (!(key.ctrl && (key.name === "z" || (key.name === "d" && !this.text)))) this.editing.write(text ?? "", key);
  }

  insert(text: string): void {
    this.editing.write(text.replace(/\r\n?|\n/g, BREAK));
  }

  /** The word that ends at the caret. */
  get word(): string {
    return /[^\s␤]*$/.exec(this.text.slice(0, this.cursor).slice(-300))?.[0] ?? "";
  }

  replaceWord(word: string): void {
    for (const _char of this.word) this.editing.write("", { name: "backspace" });
    this.insert(word);
  }

  clear(): void {
    for (const name of ["e", "u"]) this.editing.write("", { ctrl: true, name });
  }
}
