import type { SessionEvent } from "../../protocol/events.js";
import { dig } from "../../protocol/json.js";
import { Fold, type Piece, type ToolCall } from "../../transcript/fold.js";
import { cutMarkdown } from "../../transcript/markdown-cuts.js";
import { noticeOf } from "../../transcript/wording.js";
import { bestAmong } from "./search-hit.js";

/** What the transcript shows as one thing. `seq` is that of its first event. */
export type Block = { seq: number } & Piece;

/** A long message is cut between paragraphs, so that each new piece does not render all of it again. */
const CUT_AFTER_CHARS = 4000;
const MAX_BLOCK_CHARS = 32_000;

/** A run of a session's events as blocks. A block that changes is replaced, so that only it renders again. */
export class Timeline {
  blocks: Block[] = [];
  private events: SessionEvent[] = [];
  private fold = new Fold();
  private readonly toolPositions = new Map<number, number>();

  get firstSeq(): number | undefined {
    return this.events[0]?.seq;
  }

  append(event: SessionEvent): void {
    this.events.push(event);
    for (const call of this.fold.cancelledBy(event)) this.place(call);
    const piece = this.fold.take(event);
    const last = this.blocks.at(-1);
    if (piece?.type === "tool") this.place(piece.call);
    else if (piece && "text" in piece) {
      const earlier = piece.continues && last?.type === piece.type ? last : undefined;
      if (earlier) this.blocks.pop();
      this.blocks.push(
        ...partsOf((earlier?.text ?? "") + piece.text).map((text, index) => ({
          ...piece,
          text,
          seq: index === 0 ? (earlier?.seq ?? event.seq) : event.seq + index / 1024,
        })),
      );
    } else if (piece && (piece.type !== "event" || isShown(piece.event)))
      this.blocks.push({ ...piece, seq: event.seq });
  }

  /** The block that holds an event. Of a reply that was cut into several, the one that has the words of `query`. */
  blockAt(seq: number, query: string): number | undefined {
    const update = dig(
      this.events.find((event) => event.seq === seq),
      "update",
    );
    const tool = this.blocks.findLast(
      (block) =>
        block.type === "tool" && block.seq <= seq && block.call.fields.toolCallId === dig(update, "toolCallId"),
    );
    if (tool) return tool.seq;
    const from = this.blocks.slice(
      Math.max(
        0,
        this.blocks.findLastIndex((block) => block.seq <= seq),
      ),
    );
    const end = from.findIndex((block) => block.type !== "reply");
    const texts = from.slice(0, end < 0 ? undefined : end).map((block) => ("text" in block ? block.text : ""));
    return from[bestAmong(texts, query)]?.seq;
  }

  /** Older events can continue into the first block and open the tool calls of any, so all are made again. */
  prepend(older: SessionEvent[]): void {
    const all = older.concat(this.events);
    this.events = [];
    this.blocks = [];
    this.fold = new Fold();
    this.toolPositions.clear();
    for (const event of all) this.append(event);
  }

  private place(call: ToolCall): void {
    const position = this.toolPositions.get(call.seq) ?? this.blocks.length;
    this.toolPositions.set(call.seq, position);
    this.blocks[position] = { type: "tool", call, seq: call.seq };
  }
}

function partsOf(text: string): string[] {
  const [done, rest] =
    text.length < CUT_AFTER_CHARS ? ["", text] : cutMarkdown(text.slice(0, MAX_BLOCK_CHARS + 1), MAX_BLOCK_CHARS);
  return done ? [done, ...partsOf(rest + text.slice(MAX_BLOCK_CHARS + 1))] : [text];
}

function isShown(event: SessionEvent): boolean {
  if (event.kind === "permission_request") return event.plan !== undefined;
  return event.kind === "user_message" || noticeOf(event) !== undefined;
}
