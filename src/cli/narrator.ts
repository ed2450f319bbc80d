import { replyText, type SessionEvent } from "../protocol/events.js";
import { textAt } from "../protocol/json.js";
import { oneLine, type Style } from "./output.js";
import { eventLine } from "./show.js";

export interface Audience {
  reply(text: string): void;
  aside(text: string, style: Style): void;
}

/** Tells a session's events as a reply with asides. It can be held back while a question is on the screen. */
export class Narrator {
  private readonly announced = new Set<string>();
  private held: SessionEvent[] | undefined;
  private midReply = false;

  constructor(private readonly audience: Audience) {}

  tell(event: SessionEvent): void {
    if (this.held) return void this.held.push(event);
    const text = replyText(event);
    if (text !== undefined) {
      this.audience.reply(text);
      this.midReply = !text.endsWith("\n");
      return;
    }
    const line = event.kind === "update" ? this.toolLine(event) : eventLine(event);
    const endsMessage = event.kind === "update" && event.update.sessionUpdate === "tool_call";
    if (endsMessage && this.midReply) this.audience.reply("\n");
    if (endsMessage || event.kind === "turn_result") this.midReply = false;
    if (line) this.audience.aside(line.text, line.style);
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

  /** A tool call gets one line, once its input is known: Claude opens each under a placeholder title. */
  private toolLine({ update }: Extract<SessionEvent, { kind: "update" }>) {
    if (update.sessionUpdate !== "tool_call" && update.sessionUpdate !== "tool_call_update") return undefined;
    const title = textAt(update, "title");
    const placeholder = update.status === "pending" && JSON.stringify(update.rawInput) === "{}";
    if (update.status === "completed" || update.status === "failed") {
      if (this.announced.delete(update.toolCallId) || !title) return undefined;
    } else if (!title || placeholder || this.announced.has(update.toolCallId)) return undefined;
    else this.announced.add(update.toolCallId);
    return { text: `· ${oneLine(title)}`, style: "dim" as const };
  }
}
