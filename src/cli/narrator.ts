import { describeActor, promptText, type SessionEvent } from "../protocol/events.js";
import { textAt } from "../protocol/json.js";
import { Fold, type ToolCall } from "../transcript/fold.js";
import { type Notice, noticeOf } from "../transcript/wording.js";
import { indent, oneLine, type Style } from "./output.js";

export interface Audience {
  reply(text: string): void;
  aside(text: string, style: Style): void;
}

const OUTPUT_LINES = 12;
export const TONES: Record<Notice["tone"], Style> = { quiet: "dim", attention: "magenta", problem: "red" };

/** Tells a session's events as a reply with asides. It can be held back while a question is on the screen. */
export class Narrator {
  private readonly fold = new Fold();
  /** The tool calls that have had their one line. */
  private readonly announced = new Set<number>();
  private held: SessionEvent[] | undefined;
  private midReply = false;

  constructor(private readonly audience: Audience) {}

  tell(event: SessionEvent): void {
    if (this.held) return void this.held.push(event);
    const piece = this.fold.take(event);
    if (piece?.type === "reply") {
      this.audience.reply(piece.text);
      this.midReply = !piece.text.endsWith("\n");
    } else if (piece?.type === "tool") this.tellToolCall(piece.call, event.seq);
    else if (piece?.type === "event") this.tellEvent(piece.event);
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
    if (!call.titled || this.announced.has(call.seq)) return;
    this.announced.add(call.seq);
    this.audience.aside(`· ${oneLine(textAt(call.fields, "title") ?? "")}`, "dim");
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
    if (notice?.detail) this.audience.aside(indent(notice.detail.split("\n").slice(-OUTPUT_LINES).join("\n")), "dim");
  }
}
