import wrapAnsi from "wrap-ansi";
import { cutMarkdown } from "../../transcript/markdown-cuts.js";
import type { Style } from "../output.js";
import { out, plain } from "../output.js";
import { renderMarkdown } from "./markdown.js";
import type { Screen } from "./screen.js";

const MAX_OPEN_CHARS = 8000;

/** What `attach` writes above its prompt. A reply's paragraph is drawn again until it is whole, and then goes there. */
export class Scrollback {
  private open = "";

  constructor(private readonly screen: Screen) {}

  /** The last rows of the part of a reply that is not whole yet. */
  openRows(most: number): string {
    const rendered = wrapAnsi(renderMarkdown(this.open, columns()), columns(), { hard: true, trim: false });
    return rendered.split("\n").slice(-most).join("\n");
  }

  stream(piece: string): void {
    this.open += plain(piece);
    for (
      let [done, rest] = cutMarkdown(this.open, MAX_OPEN_CHARS);
      done;
      [done, rest] = cutMarkdown(rest, MAX_OPEN_CHARS)
    ) {
      this.screen.print(`${renderMarkdown(done, columns())}${done.endsWith("\n\n") ? "\n\n" : "\n"}`);
      this.open = rest;
    }
    this.screen.refresh();
  }

  endReply(): void {
    if (this.open.trim()) this.screen.print(`${renderMarkdown(this.open, columns())}\n`);
    this.open = "";
  }

  say(text: string, style: Style = "dim"): void {
    this.endReply();
    this.screen.print(`${out.paint(style, plain(text))}\n`);
  }
}

function columns(): number {
  return process.stdout.columns || 80;
}
