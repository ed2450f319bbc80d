import { emitKeypressEvents, type Key } from "node:readline";
import type { Instance } from "ink";
import type { ReactNode } from "react";

export interface View {
  render(size: { columns: number; rows: number }): ReactNode;
  onKey(text: string | undefined, key: Key): void;
  /** The view takes the whole terminal, and restores what was there when it closes. */
  fullScreen?: boolean;
}

// Where CI is set, Ink draws nothing until it exits, even on a terminal.
process.env.CI = "false";
const { Box, Text, render, useCursor, useStdout } = await import("ink");

export { Box, Text, useCursor };

const PASTE_MARKS = { on: "\x1b[?2004h", off: "\x1b[?2004l" };
const OTHER_SCREEN = { on: "\x1b[?1049h\x1b[H", off: "\x1b[?1049l" };
const FRAME_MS = 30;

/** A part of the terminal that is drawn again as things change, with the keyboard. Ink draws; Node reads the keys. */
export class Screen {
  private ink: Instance | undefined;
  private writeAbove: ((text: string) => void) | undefined;
  private unwritten = "";
  private framePending = false;

  constructor(private readonly view: View) {}

  open(): void {
    if (this.ink) return;
    process.stdout.write(PASTE_MARKS.on + (this.view.fullScreen ? OTHER_SCREEN.on : ""));
    emitKeypressEvents(process.stdin);
    process.stdin.setRawMode(true).on("keypress", this.view.onKey).resume();
    this.ink = render(<this.Frame />, { exitOnCtrlC: false, patchConsole: false });
    process.stdout.on("resize", this.refresh);
    process.on("exit", this.close);
    this.refresh();
  }

  /** Gives the terminal back, for a question or for good. */
  close = (): void => {
    if (!this.ink) return;
    this.flush();
    // Unmounting draws this last frame. Ink's `clear` as well would erase as many lines again, above the view.
    this.ink.rerender(null);
    this.ink.unmount();
    this.ink = undefined;
    process.stdin.setRawMode(false).off("keypress", this.view.onKey).pause();
    process.stdout.off("resize", this.refresh);
    process.off("exit", this.close);
    process.stdout.write(PASTE_MARKS.off + (this.view.fullScreen ? OTHER_SCREEN.off : ""));
  };

  /** Adds whole lines to the terminal's own scrollback, above the view. While it is closed they wait. */
  print(lines: string): void {
    this.unwritten += lines;
    this.refresh();
  }

  refresh = (): void => {
    if (this.framePending) return;
    this.framePending = true;
    setTimeout(() => {
      this.framePending = false;
      this.ink?.rerender(<this.Frame />);
      if (this.ink) this.flush();
    }, FRAME_MS);
  };

  private flush(): void {
    if (this.unwritten) this.writeAbove?.(this.unwritten);
    this.unwritten = "";
  }

  private readonly Frame = (): ReactNode => {
    this.writeAbove = useStdout().write;
    return this.view.render({ columns: process.stdout.columns || 80, rows: process.stdout.rows || 24 });
  };
}
