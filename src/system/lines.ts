const NEWLINE = 0x0a;

/** Cuts a byte stream into runs of whole lines. `readline` will not do: it has no limit, and splits on U+2028. */
export class LineBuffer {
  private partial: Buffer[] = [];
  private partialBytes = 0;
  private skipping = false;

  constructor(
    private readonly maxLineBytes: number | (() => number),
    /** Gets one or more lines, the last newline included. */
    private readonly onLines: (lines: Buffer) => void,
    /** Called once for a line past the limit, as soon as it passes it. The rest of that line is dropped. */
    private readonly onOverflow: (start: Buffer) => void,
  ) {}

  /** The bytes of the unfinished line. */
  get held(): number {
    return this.partialBytes;
  }

  push(chunk: Buffer): void {
    const most = typeof this.maxLineBytes === "number" ? this.maxLineBytes : this.maxLineBytes();
    const firstEnd = chunk.indexOf(NEWLINE);
    if (!this.skipping && this.partialBytes + (firstEnd < 0 ? chunk.length : firstEnd) > most) {
      const [start = chunk] = this.take();
      this.skipping = true;
      this.onOverflow(start);
    }
    if (firstEnd < 0) {
      if (!this.skipping) this.keep(chunk);
      return;
    }
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    const whole = chunk.subarray(this.skipping ? firstEnd + 1 : 0, end);
    const lines = this.partialBytes > 0 ? Buffer.concat([...this.take(), whole]) : whole;
    this.skipping = false;
    if (end < chunk.length) this.keep(chunk.subarray(end));
    if (lines.length > 0) this.onLines(lines);
  }

  private keep(piece: Buffer): void {
    this.partial.push(piece);
    this.partialBytes += piece.length;
  }

  private take(): Buffer[] {
    const pieces = this.partial;
    this.partial = [];
    this.partialBytes = 0;
    return pieces;
  }
}

export function splitLines(lines: Buffer): string[] {
  return lines
    .toString()
    .split("\n")
    .filter((line) => line !== "" && line !== "\r");
}
