import type { SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { numberAt } from "../protocol/json.js";
import type { AgentResponse } from "./acp-link.js";
import type { TurnReport } from "./observer.js";
import { Observer } from "./observer.js";

/** About what a harness's own instructions and tools come to. */
const FIRST_CONTEXT = 10_000;
const CHARS_PER_TOKEN = 4;

/**
 * For a harness that says nothing of usage until its turn is over, by when a loop could have spent anything. Each
 * round of tool calls is taken for one model request that read the whole context.
 */
export class GuessingObserver extends Observer {
  private context = FIRST_CONTEXT;
  private readonly open = new Set<string>();

  override update(update: SessionUpdate): void {
    super.update(update);
    if (update.sessionUpdate === "usage_update") this.context = numberAt(update, "used") || this.context;
    if (update.sessionUpdate !== "tool_call" && update.sessionUpdate !== "tool_call_update") return;
    if (update.sessionUpdate === "tool_call" && this.open.size === 0)
      this.signal({
        type: "tokens",
        tokens: { input: this.context, cached: 0, output: 0 },
        guessed: true,
      });
    this.open.add(update.toolCallId);
    if (update.status !== "completed" && update.status !== "failed") return;
    this.open.delete(update.toolCallId);
    this.context += Math.round(JSON.stringify(update.content ?? "").length / CHARS_PER_TOKEN);
  }

  override turnEnded(response: AgentResponse, open: ToolCallUpdate[]): TurnReport {
    this.open.clear();
    return super.turnEnded(response, open);
  }
}
