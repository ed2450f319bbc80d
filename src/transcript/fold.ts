import type { ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { EventOf, SessionEvent } from "../protocol/events.js";
import { isObject, type JsonObject, listAt, textAt, withoutNulls } from "../protocol/json.js";

/** A tool call with all that its updates have said so far. */
export interface ToolCall {
  /** The `seq` of its first event, which is the same in every later state of it. */
  seq: number;
  fields: JsonObject;
  finished: boolean;
  /** Its title says what it does. Claude opens each call under a placeholder, before the input is known. */
  titled: boolean;
}

/** What one event adds to a transcript. */
export type Piece =
  /** `continues` is false for the first piece of a message. */
  | { type: "reply" | "thought"; text: string; continues: boolean }
  | { type: "tool"; call: ToolCall }
  /** The agent's own list of what it means to do. */
  | { type: "steps"; steps: { text: string; status: string }[] }
  | { type: "event"; event: Exclude<SessionEvent, { kind: "update" }> };

/** Reads a session's events in order, for the terminal, the page and export alike. */
export class Fold {
  private readonly calls = new Map<string, ToolCall>();
  private speaking: "reply" | "thought" | undefined;

  take(event: SessionEvent): Piece | undefined {
    if (event.kind === "update") return this.takeUpdate(event);
    if (event.kind === "turn_result" || event.kind === "turn_paused") {
      this.speaking = undefined;
      // Some agents number their tool calls from one in every turn.
      for (const [id, call] of this.calls) if (call.finished) this.calls.delete(id);
    }
    return { type: "event", event };
  }

  private takeUpdate({ seq, update }: EventOf<"update">): Piece | undefined {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
      case "agent_thought_chunk": {
        const type = update.sessionUpdate === "agent_message_chunk" ? "reply" : "thought";
        const continues = this.speaking === type;
        this.speaking = type;
        return { type, text: textAt(update, "content", "text") ?? `[${textAt(update, "content", "type")}]`, continues };
      }
      case "tool_call":
      case "tool_call_update":
        return { type: "tool", call: this.takeToolCall(seq, update) };
      case "plan": {
        const steps = listAt(update, "entries").map((step) => ({
          text: textAt(step, "content") ?? "",
          status: textAt(step, "status") ?? "",
        }));
        return { type: "steps", steps };
      }
      default:
        return undefined;
    }
  }

  private takeToolCall(seq: number, update: ToolCallUpdate): ToolCall {
    const known = this.calls.get(update.toolCallId);
    const fields = { ...known?.fields, ...withoutNulls(update) };
    const isPlaceholder =
      fields.status === "pending" && isObject(fields.rawInput) && Object.keys(fields.rawInput).length === 0;
    const call = {
      seq: known?.seq ?? seq,
      fields,
      finished: fields.status === "completed" || fields.status === "failed",
      titled: Boolean(textAt(fields, "title")) && !isPlaceholder,
    };
    this.calls.set(update.toolCallId, call);
    if (!known) this.speaking = undefined;
    return call;
  }
}
