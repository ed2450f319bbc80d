/** Everything that reaches the terminal goes through here, so that text from an agent stays text. */
import { stripVTControlCharacters } from "node:util";
import { eastAsianWidth } from "get-east-asian-width";

const STYLES = {
  bold: [1, 22],
  dim: [2, 22],
  red: [31, 39],
  green: [32, 39],
  yellow: [33, 39],
  cyan: [36, 39],
  magenta: [35, 39],
  italic: [3, 23],
  inverse: [7, 27],
};
export type Style = keyof typeof STYLES;

/** Drops escape sequences and control characters. One that is split over two pieces loses its ESC, and is inert. */
export function plain(text: string): string {
  // To compile the patterns below takes a twentieth of a short command's time.
  if (/^[\n\t -~]*$/.test(text)) return text;
  return stripVTControlCharacters(text).replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "");
}

export function oneLine(text: string, max = 200): string {
  const line = plain(text.slice(0, max * 20))
    .replace(/\s+/g, " ")
    .trim();
  return line.length > max ? `${line.slice(0, max - 1)}…` : line;
}

/** How many columns of a terminal the text takes. */
export function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  const widths = [...plain(text).replace(/[\p{Mark}\p{Cf}]/gu, "")].map((char) =>
    eastAsianWidth(char.codePointAt(0) ?? 0),
  );
  return widths.reduce((sum: number, width) => sum + width, 0);
}

export function indent(text: string, prefix = "  "): string {
  return text.replace(/^/gm, prefix);
}

class Output {
  private midLine = false;

  constructor(private readonly stream: () => NodeJS.WriteStream) {}

  get isTerminal(): boolean {
    return this.stream().isTTY === true;
  }

  /** Styles text that is already plain. */
  paint(style: Style | undefined, text: string): string {
    if (!style || !this.isTerminal || process.env.NO_COLOR || process.env.TERM === "dumb") return text;
    const [on, off] = STYLES[style];
    return `\x1b[${on}m${text}\x1b[${off}m`;
  }

  /** Streamed text, without a newline. */
  write(text: string, style?: Style): void {
    const clean = plain(text);
    if (clean === "") return;
    this.stream().write(this.paint(style, clean));
    this.midLine = !clean.endsWith("\n");
  }

  endLine(): void {
    if (this.midLine) this.write("\n");
  }

  line(text = "", style?: Style): void {
    this.painted(this.paint(style, plain(text)));
  }

  /** A line that the caller has made of plain text and `paint`. */
  painted(text: string): void {
    this.endLine();
    this.stream().write(`${text}\n`);
  }

  json(value: unknown): void {
    // JSON escapes the C0 controls itself, but not these.
    const escaped = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
    this.painted(JSON.stringify(value).replace(/[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g, escaped));
  }

  table(header: string[], rows: (string | [string, Style | undefined])[][]): void {
    const cells = [header.map((title) => [title, "dim"] as const), ...rows].map((row) =>
      row.map((cell) => (typeof cell === "string" ? { text: cell } : { text: cell[0], style: cell[1] })),
    );
    const flat = (text: string) => plain(text).replace(/[\n\t]/g, " ");
    const widths = header.map((_, column) =>
      cells.reduce((width, row) => Math.max(width, widthOf(flat(row[column]?.text ?? ""))), 0),
    );
    const lines = cells.map((row) =>
      row.map(
        ({ text, style }, column) =>
          this.paint(style, flat(text)) + " ".repeat((widths[column] ?? 0) - widthOf(flat(text))),
      ),
    );
    this.painted(lines.map((line) => line.join("  ").trimEnd()).join("\n"));
  }
}

/** Results. */
export const out = new Output(() => process.stdout);
/** Everything else: progress, warnings and errors. */
export const err = new Output(() => process.stderr);

/** A line of progress, kept off the line that a reply is streaming on. */
export function note(text: string, style: Style = "dim"): void {
  if (out.isTerminal && err.isTerminal) out.endLine();
  err.line(text, style);
}
