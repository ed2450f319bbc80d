import { diffsOf } from "../protocol/diff-text.js";
import { describeActor, promptText, type SessionEvent } from "../protocol/events.js";
import { textAt } from "../protocol/json.js";
import { counted } from "../protocol/row-text.js";
import { Fold, type ToolCall } from "../transcript/fold.js";
import { statusText, viewOf } from "../transcript/tool-view.js";
import { type Notice, noticeOf, stepText } from "../transcript/wording.js";
import { oneLine, type Style } from "./output.js";

export interface Audience {
  reply(text: string): void;
  aside(text: string, style: Style): void;
  /** For a command's output or a diff. Without it they are asides, only their ends are told, and so is the start of each call. */
  verbatim?(text: string, language: "diff" | ""): void;
}

const LINES = { done: 3, failed: 12, diff: 20 };
const DIFF_STYLES: Record<string, Style> = { "+": "green", "-": "red" };

export const TONES: Record<Notice["tone"], Style> = { quiet: "dim", attention: "magenta", problem: "red" };

/** Tells a session's events as a reply with asides. It can be held back while a question is on the screen. */
export class Narrator {
  private readonly fold = new Fold();
  /** The tool calls that have had their one line. */
  private readonly announced = new Set<number>();
  private readonly concluded = new Set<number>();
  /** The whole of the latest output or diff that was folded. */
  folded = "";
  private held: SessionEvent[] | undefined;
  private midReply = false;

  constructor(private readonly audience: Audience) {}

  tell(event: SessionEvent): void {
    if (this.held) return void this.held.push(event);
    for (const call of this.fold.cancelledBy(event)) this.tellToolCall(call, event.seq);
    const piece = this.fold.take(event);
    if (piece?.type === "reply") {
      this.audience.reply(piece.text);
      this.midReply = !piece.text.endsWith("\n");
    } else if (piece?.type === "tool") this.tellToolCall(piece.call, event.seq);
    else if (piece?.type === "steps")
      for (const step of piece.steps) this.audience.aside(`· ${oneLine(stepText(step))}`, "cyan");
    else if (piece?.type === "event") this.tellEvent(piece.event);
  }

  /** For the end of a transcript whose calls are not told as they begin. */
  tellUnfinished(): void {
    for (const call of this.fold.unfinished())
      this.audience.aside(`· ${oneLine(viewOf(call).title)} (not finished)`, "dim");
  }

  async holdDuring<Result>(work: () => Promise<Result>): Promise<Result> {
    this.held = [];
    try {
      return await work();
    } finally {
      const events = this.held;
      this.held = undefined;
      for (const event of events) this.tell(event);
    }
  }

  private tellToolCall(call: ToolCall, seq: number): void {
    if (call.seq === seq && this.midReply) {
      this.audience.reply("\n");
      this.midReply = false;
    }
    const view = viewOf(call);
    const title = oneLine(view.title);
    const isRunning = view.status === "running";
    if (isRunning && call.titled && !this.announced.has(call.seq) && !view.session && !this.audience.verbatim) {
      this.announced.add(call.seq);
      this.audience.aside(`· ${title}`, "dim");
    }
    if (isRunning || this.concluded.has(call.seq)) return;
    this.concluded.add(call.seq);
    const failed = view.status !== "done";
    const diffs = failed ? [] : diffsOf(call.fields);
    const marks = [failed && statusText(view), call.approvedBy && `allowed by ${call.approvedBy}`]
      .filter(Boolean)
      .join(", ");
    const isQuiet =
      !failed &&
      (view.session !== undefined ||
        diffs.length > 0 ||
        ["read", "search", "think"].includes(textAt(call.fields, "kind") ?? ""));
    this.audience.aside(`${failed ? "✗" : "✓"} ${title}${marks && ` (${oneLine(marks)})`}`, failed ? "red" : "dim");
    for (const { path, lines } of diffs) this.tellVerbatim([path, ...lines].join("\n"), "diff");
    if (!isQuiet) this.tellVerbatim(view.output, failed ? "failed" : "done");
  }

  /** A diff is folded to its start, and output to its end. */
  private tellVerbatim(text: string, kind: keyof typeof LINES): void {
    if (!text) return;
    if (this.audience.verbatim) return void this.audience.verbatim(text, kind === "diff" ? kind : "");
    const lines = text.split("\n");
    const left = lines.length - LINES[kind];
    if (left > 0) this.folded = text;
    if (left > 0 && kind !== "diff") this.audience.aside(`  … ${counted(left, "earlier line")}`, "dim");
    for (const line of kind === "diff" ? lines.slice(0, LINES.diff) : lines.slice(-LINES[kind]))
      this.audience.aside(`  ${line.slice(0, 300)}`, (kind === "diff" && DIFF_STYLES[line.charAt(0)]) || "dim");
    if (left > 0 && kind === "diff") this.audience.aside(`  … ${counted(left, "more line")}`, "dim");
  }

  private tellEvent(event: SessionEvent): void {
    if (event.kind === "turn_result") this.midReply = false;
    if (event.kind === "user_message") {
      const author = event.by === "session" || event.by === "daemon" ? `${describeActor(event)} ` : "";
      this.audience.aside(`${author}> ${promptText(event.prompt)}`, "bold");
    }
    // The command that starts a session says at which level.
    const notice = event.kind === "level_changed" && event.change === "started" ? undefined : noticeOf(event);
    if (notice) this.audience.aside(`· ${oneLine(notice.text, 2500)}`, TONES[notice.tone]);
    if (notice?.detail) this.tellVerbatim(notice.detail, "failed");
  }
}
