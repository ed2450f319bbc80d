import type { SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk";

const MAX_OPEN = 256;

/** The tool calls that an agent has begun. A request names one by id, and may leave out what the updates said of it. */
export class OpenToolCalls {
  private readonly calls = new Map<string, ToolCallUpdate>();

  get(id: string | undefined): ToolCallUpdate | undefined {
    return id === undefined ? undefined : this.calls.get(id);
  }

  all(): ToolCallUpdate[] {
    return [...this.calls.values()];
  }

  track(update: SessionUpdate): void {
    if (update.sessionUpdate !== "tool_call" && update.sessionUpdate !== "tool_call_update") return;
    const { sessionUpdate, rawOutput: _output, ...fields } = update;
    const known = this.calls.get(fields.toolCallId);
    if (fields.status === "completed" || fields.status === "failed") this.calls.delete(fields.toolCallId);
    else if (known || sessionUpdate === "tool_call") {
      // The name that a call was opened under is what tells a question from a look-alike, so no update replaces it.
      this.calls.set(fields.toolCallId, { ...known, ...fields, _meta: known?._meta ?? fields._meta });
    }
    const [oldest] = this.calls.keys();
    if (oldest !== undefined && this.calls.size > MAX_OPEN) this.calls.delete(oldest);
  }
}
