import type { EventOf, SessionEvent } from "../../protocol/events.js";
import { type JsonObject, textAt } from "../../protocol/json.js";

/** What the transcript shows as one thing. `seq` is that of its first event. */
export type Block = { seq: number } & (
  | { type: "reply" | "thought"; text: string }
  | { type: "tool"; call: JsonObject }
  | { type: "event"; event: SessionEvent }
);

/** A long message is cut between paragraphs, so that each new piece does not render all of it again. */
const CUT_AFTER_CHARS = 4000;
const MAX_BLOCK_CHARS = 32_000;

/** A run of a session's events as blocks. A block that changes is replaced, so that only it renders again. */
export class Timeline {
  blocks: Block[] = [];
  private events: SessionEvent[] = [];
  private readonly toolPositions = new Map<string, number>();
  private midMessage = false;

  get firstSeq(): number | undefined {
    return this.events[0]?.seq;
  }

  append(event: SessionEvent): void {
    this.events.push(event);
    if (event.kind === "update") this.takeUpdate(event);
    else if (isShown(event)) this.blocks.push({ seq: event.seq, type: "event", event });
    if (event.kind === "turn_result") {
      this.midMessage = false;
      // Some agents number their tool calls from one in every turn.
      for (const [id, position] of this.toolPositions)
        if (isFinished(this.blocks[position])) this.toolPositions.delete(id);
    }
  }

  /** Older events can continue into the first block and open the tool calls of any, so all are made again. */
  prepend(older: SessionEvent[]): void {
    const all = older.concat(this.events);
    this.events = [];
    this.blocks = [];
    this.toolPositions.clear();
    for (const event of all) this.append(event);
  }

  private takeUpdate(event: EventOf<"update">): void {
    const { seq, update } = event;
    if (update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update") {
      const position = this.toolPositions.get(update.toolCallId) ?? this.blocks.length;
      const known = this.blocks[position];
      const given = Object.fromEntries(Object.entries(update).filter(([, value]) => value !== null));
      this.toolPositions.set(update.toolCallId, position);
      this.blocks[position] = {
        seq: known?.seq ?? seq,
        type: "tool",
        call: { ...(known?.type === "tool" && known.call), ...given },
      };
    } else if (update.sessionUpdate === "plan") this.blocks.push({ seq, type: "event", event });
    else if (update.sessionUpdate === "agent_message_chunk" || update.sessionUpdate === "agent_thought_chunk") {
      const text = textAt(update, "content", "text") ?? `[${textAt(update, "content", "type")}]`;
      this.takeText(seq, update.sessionUpdate === "agent_message_chunk" ? "reply" : "thought", text);
    }
  }

  private takeText(seq: number, type: "reply" | "thought", text: string): void {
    const last = this.blocks.at(-1);
    if (this.midMessage && last?.type === type && !isFull(last.text)) {
      this.blocks[this.blocks.length - 1] = { ...last, text: last.text + text };
    } else this.blocks.push({ seq, type, text });
    this.midMessage = true;
  }
}

function isFull(text: string): boolean {
  if (text.length < CUT_AFTER_CHARS) return false;
  return text.length > MAX_BLOCK_CHARS || (text.endsWith("\n\n") && text.split("```").length % 2 === 1);
}

function isFinished(block: Block | undefined): boolean {
  return block?.type === "tool" && (block.call.status === "completed" || block.call.status === "failed");
}

function isShown(event: SessionEvent): boolean {
  if (event.kind === "permission_request") return event.plan !== undefined;
  if (event.kind === "turn_result") return event.outcome !== "completed";
  if (event.kind === "agent_started") return event.how !== "new";
  return event.kind !== "turn_started" && event.kind !== "agent_exited";
}
