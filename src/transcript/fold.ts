import type { ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { EventOf, SessionEvent } from "../protocol/events.js";
import { dig, isObject, type JsonObject, listAt, numberAt, textAt, withoutNulls } from "../protocol/json.js";

/** A tool call with all that its updates have said so far. */
export interface ToolCall {
  /** The `seq` of its first event, which is the same in every later state of it. */
  seq: number;
  fields: JsonObject;
  finished: boolean;
  /** Its turn was cut short before it finished. */
  isCancelled?: boolean;
  /** The title says what the call does. Claude opens each call under a placeholder, before the input is known. */
  titled: boolean;
  /** The end of the output that came in pieces, and the exit code that came with it. */
  streamed: string;
  exitCode?: number;
  /** The policy or the rule that allowed it. */
  approvedBy?: string;
}

/** What one event adds to a transcript. */
export type Piece =
  /** `continues` is false for the first piece of a message. */
  | { type: "reply" | "thought"; text: string; continues: boolean }
  | { type: "tool"; call: ToolCall }
  /** The agent's own list of what it means to do. */
  | { type: "steps"; steps: { text: string; status: string }[] }
  | { type: "event"; event: Exclude<SessionEvent, { kind: "update" }> };

const MAX_STREAMED_CHARS = 200_000;

/** Reads a session's events in order, for the terminal, the page and export alike. */
export class Fold {
  private readonly calls = new Map<string, ToolCall>();
  /** The tool call that each open request is about. */
  private readonly asking = new Map<string, string>();
  private dropped: string | undefined;
  private speaking: "reply" | "thought" | undefined;

  take(event: SessionEvent): Piece | undefined {
    if (event.kind === "update") return this.takeUpdate(event);
    if (event.kind === "permission_request" && event.toolCall)
      this.asking.set(event.permissionId, event.toolCall.toolCallId);
    const approved = event.kind === "permission_decision" && this.takeDecision(event);
    if (approved) return { type: "tool", call: approved };
    if (event.kind === "user_message") this.speaking = undefined;
    // A prompt that was withdrawn has a result too, though no turn was cancelled.
    if (event.kind === "prompt_dropped") this.dropped = event.promptId;
    if (event.kind === "turn_result" && event.promptId === this.dropped && !event.error) return undefined;
    if (event.kind === "turn_result" || event.kind === "turn_paused") {
      this.speaking = undefined;
      // Some agents number their tool calls from one in every turn.
      for (const [id, call] of this.calls) if (call.finished) this.calls.delete(id);
    }
    return { type: "event", event };
  }

  /** The calls that this event leaves unfinished for good. After a turn that completes, one may go on in the background. */
  cancelledBy(event: SessionEvent): ToolCall[] {
    const isCut = event.kind === "turn_result" && event.outcome !== "completed" && event.promptId !== this.dropped;
    if (!isCut && event.kind !== "turn_paused" && event.kind !== "agent_exited") return [];
    return this.unfinished().map((call) => {
      const cancelled = { ...call, isCancelled: true };
      this.calls.set(String(call.fields.toolCallId), cancelled);
      return cancelled;
    });
  }

  unfinished(): ToolCall[] {
    return [...this.calls.values()].filter((call) => !call.finished && !call.isCancelled);
  }

  /** What a policy or a rule allows is only a mark on its tool call. */
  private takeDecision({ permissionId, outcome, by, because }: EventOf<"permission_decision">): ToolCall | undefined {
    const id = this.asking.get(permissionId) ?? "";
    const known = this.calls.get(id);
    this.asking.delete(permissionId);
    if (!known || outcome !== "allowed" || (by !== "policy" && by !== "rule")) return undefined;
    this.calls.set(id, { ...known, approvedBy: because });
    return this.calls.get(id);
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
    const earlier = this.calls.get(update.toolCallId);
    const known = earlier?.isCancelled && dig(update, "sessionUpdate") === "tool_call" ? undefined : earlier;
    const fields = { ...known?.fields, ...withoutNulls(update) };
    // A call's last update may replace its diffs with a line of text.
    const diffsIn = (call: unknown) => listAt(call, "content").filter((entry) => dig(entry, "type") === "diff");
    if (diffsIn(fields).length === 0 && diffsIn(known?.fields).length > 0)
      fields.content = [...diffsIn(known?.fields), ...listAt(fields, "content")];
    const isPlaceholder =
      fields.status === "pending" && isObject(fields.rawInput) && Object.keys(fields.rawInput).length === 0;
    const call = {
      seq: known?.seq ?? seq,
      fields,
      finished: fields.status === "completed" || fields.status === "failed",
      titled:
        Boolean(textAt(fields, "title")) && !isPlaceholder && (fields.title !== "bash" || fields.status !== "pending"),
      streamed: ((known?.streamed ?? "") + (textAt(update, "_meta", "terminal_output_delta", "data") ?? "")).slice(
        -MAX_STREAMED_CHARS,
      ),
      exitCode: numberAt(update, "_meta", "terminal_exit", "exit_code") ?? known?.exitCode,
      approvedBy: known?.approvedBy,
      isCancelled: known?.isCancelled,
    };
    this.calls.set(update.toolCallId, call);
    if (!known) this.speaking = undefined;
    return call;
  }
}
