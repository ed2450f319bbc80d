import type { SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { dig, numberAt, textAt } from "../protocol/json.js";
import type { FailureKind } from "../protocol/rows.js";
import type { AgentError, AgentResponse } from "./acp-link.js";
import { failureOf, kindOfStatus } from "./failure.js";
import type { TurnReport } from "./observer.js";
import { Observer } from "./observer.js";

export class CodexObserver extends Observer {
  /** Codex ends a failed turn as if all were well. It marks the thread first, and then says why as a reply. */
  private failure: string | undefined;
  private lastStatus: number | undefined;
  private isActive = false;

  override turnBegan(): void {
    this.failure = undefined;
    this.lastStatus = undefined;
  }

  override update(update: SessionUpdate): void {
    const meta = dig(update, "_meta", "codex");
    const status = textAt(meta, "threadStatus", "type");
    if (status) {
      // With a goal, Codex begins turn after turn by itself, and is idle for a moment between them.
      this.isActive = status === "active";
      this.signal({ type: "working", working: this.isActive, mayGoOn: true });
    }
    if (status === "systemError") this.failure ??= "";
    else if (this.failure !== undefined && update.sessionUpdate === "agent_message_chunk")
      this.failure += textAt(update, "content", "text") ?? "";
    if (dig(meta, "error", "willRetry")) {
      this.lastStatus = numberAt(meta, "error", "codexErrorInfo", "responseStreamDisconnected", "httpStatusCode");
      this.signal({ type: "retrying" });
    }
    if (update.sessionUpdate === "tool_call_update" && (update.status === "completed" || update.status === "failed"))
      this.signal({ type: "job_ended", id: update.toolCallId });
    super.update(update);
  }

  override turnEnded(response: AgentResponse, open: ToolCallUpdate[]): TurnReport {
    const report = super.turnEnded(response, open);
    if (report.stopReason === "cancelled") return report;
    // A command that it leaves running stays an open tool call.
    for (const { toolCallId: id, kind, status } of open)
      if (kind === "execute" && status === "in_progress") this.signal({ type: "job_began", id, job: {} });
    if (report.failure) return report;
    if (this.failure === undefined) return { ...report, goesOn: this.isActive };
    const worded = failureOf(this.failure.trim() || "Codex gave no reason");
    const failure = worded.kind === "other" ? failureOf(worded.message, kindOfStatus(this.lastStatus)) : worded;
    return { failure, tokens: report.tokens };
  }

  /** The adapter drops what a subagent spends. */
  protected override spendsUntold(toolCall: ToolCallUpdate): boolean {
    return textAt(toolCall, "rawInput", "senderThreadId") !== undefined;
  }

  protected override kindOf(error: AgentError): FailureKind | undefined {
    return dig(error.data, "codexErrorInfo") === "usageLimitExceeded" ? "quota" : super.kindOf(error);
  }

  /** With a full context it reports the whole window as used, though the request was refused. */
  protected override contextUsed(used: number, size: number, withCost: boolean): void {
    if (used !== size) super.contextUsed(used, size, withCost);
  }
}
