import type { SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { JsonObject } from "../protocol/json.js";
import { dig, listAt, numberAt, textAt } from "../protocol/json.js";
import type { FailureKind } from "../protocol/rows.js";
import type { AgentError, AgentResponse } from "./acp-link.js";
import { withResetTime } from "./failure.js";
import type { Job, Tokens, TurnReport } from "./observer.js";
import { Observer } from "./observer.js";

/** The SDK's own messages that the adapter is asked to pass on. ACP has no words for what they say. */
export const WATCHED_MESSAGES = [
  { type: "assistant" },
  { type: "result" },
  // The adapter has its own update for this one, but sends none before the first reply of a turn.
  { type: "rate_limit_event" },
  ...["background_tasks_changed", "session_state_changed", "api_retry"].map((subtype) => ({ type: "system", subtype })),
];

const ERROR_KINDS: Record<string, FailureKind> = {
  rate_limit: "rate_limit",
  billing_error: "quota",
  server_error: "overloaded",
  overloaded: "overloaded",
  authentication_failed: "sign_in",
};
const API_FIELDS = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];
const TOTAL_FIELDS = ["inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens"];
const WINDOWS: Record<string, string> = { five_hour: "5h", seven_day: "7d" };
/** Claude fires a timer a little after the time that it names. */
const LATE_MS = 120_000;

export class ClaudeObserver extends Observer {
  /** The model request that is under way. Claude reports its context as it begins, and again as it ends. */
  private request = { used: 0, isAnswered: false };
  private readonly counted = new Set<string>();
  private subagentTokens: Tokens[] = [];
  private limitResetsAt: number | undefined;

  override turnBegan(): void {
    this.request = { used: 0, isAnswered: false };
  }

  override notification(method: string, { message }: JsonObject): void {
    if (method !== "_claude/sdkMessage") return;
    const [type, subtype] = [textAt(message, "type"), textAt(message, "subtype")];
    if (type === "assistant") this.takeModelReply(message);
    else if (type === "result") this.takeResult(message);
    else if (type === "rate_limit_event") this.takeLimit(dig(message, "rate_limit_info"));
    else if (subtype === "api_retry") this.signal({ type: "retrying" });
    else if (subtype === "session_state_changed")
      this.signal({ type: "working", working: dig(message, "state") !== "idle" });
    else if (subtype === "background_tasks_changed") {
      const tasks = listAt(message, "tasks").filter((task) => !dig(task, "ambient"));
      this.signal({ type: "tasks_listed", ids: tasks.flatMap((task) => textAt(task, "task_id") ?? []) });
    }
  }

  override update(update: SessionUpdate): void {
    this.model = textAt(update, "_meta", "_claude/model") ?? this.model;
    const limit = dig(update, "_meta", "_claude/rateLimit");
    // An update about a limit repeats the size of the last request, which is counted already.
    if (limit) this.takeLimit(limit);
    else super.update(update);
    if (dig(update, "_meta", "_claude/origin", "kind") === "task-notification") this.signal({ type: "task_handled" });
    const meta = dig(update, "_meta", "claudeCode");
    if (dig(meta, "toolResponse")) this.takeToolResult(textAt(meta, "toolName"), dig(meta, "toolResponse"));
  }

  override turnEnded(response: AgentResponse, open: ToolCallUpdate[]): TurnReport {
    if (dig(response.error?.data, "errorKind") === "max_output_tokens") return { stopReason: "max_tokens" };
    const report = super.turnEnded(response, open);
    return report.failure ? { failure: withResetTime(report.failure, this.limitResetsAt) } : report;
  }

  protected override kindOf(error: AgentError): FailureKind | undefined {
    return ERROR_KINDS[textAt(error.data, "errorKind") ?? ""] ?? super.kindOf(error);
  }

  protected override contextUsed(used: number, size: number, withCost: boolean): void {
    const { request } = this;
    this.signal({ type: "context", used, size });
    if (withCost && request.used > 0) return;
    const output = used - request.used;
    const tokens =
      request.isAnswered && output >= 0 ? { input: 0, cached: 0, output } : { input: used, cached: 0, output: 0 };
    this.request = { used, isAnswered: false };
    this.signal({ type: "tokens", tokens: { ...tokens, model: this.model } });
  }

  /** On extra usage a window is `rejected`, and requests are served all the same. */
  private takeLimit(limit: unknown): void {
    const resetsAt = (numberAt(limit, "resetsAt") ?? 0) * 1000 || undefined;
    const isSpent = dig(limit, "status") === "rejected";
    const hasExtra = dig(limit, "isUsingOverage") || textAt(limit, "overageStatus")?.startsWith("allowed");
    this.limitResetsAt = isSpent && !hasExtra ? resetsAt : undefined;
    const window = WINDOWS[textAt(limit, "rateLimitType") ?? ""];
    const share = isSpent ? 1 : numberAt(limit, "utilization");
    if (window && share !== undefined)
      this.signal({ type: "limit", limit: { window, usedPercent: Math.round(share * 100), resetsAt } });
  }

  /** One reply comes as several messages, one for each of its blocks. */
  private takeModelReply(message: unknown): void {
    const id = textAt(message, "message", "id") ?? "";
    if (this.counted.has(id)) return;
    this.counted.add(id);
    const model = textAt(message, "message", "model");
    const tokens = { ...tokensIn(dig(message, "message", "usage"), API_FIELDS), model };
    if (dig(message, "parent_tool_use_id")) {
      this.subagentTokens.push(tokens);
      return void this.signal({ type: "tokens", tokens, bySubagent: true });
    }
    this.request.isAnswered = true;
    this.signal({ type: "working", working: true });
    // The cached tokens were taken for plain input as the request began.
    if (tokens.cached > 0)
      this.signal({ type: "tokens", tokens: { input: 0, cached: tokens.cached, output: 0, model: this.model } });
  }

  /** Only `modelUsage` has all that subagents and compaction spent. A result that reports a crash may have it zeroed. */
  private takeResult(result: unknown): void {
    const total = sumOf(Object.values(dig(result, "modelUsage") ?? {}).map((usage) => tokensIn(usage, TOTAL_FIELDS)));
    const added = sumOf([tokensIn(dig(result, "usage"), API_FIELDS), ...this.subagentTokens]);
    if (total.input > 0 || !dig(result, "is_error")) this.signal({ type: "tally", total, added });
    this.subagentTokens = [];
    this.counted.clear();
  }

  private takeToolResult(tool: string | undefined, result: unknown): void {
    const [taskId, id] = [textAt(result, "backgroundTaskId"), textAt(result, "id") ?? ""];
    const until = (field: string) =>
      new Date(numberAt(result, field) ?? textAt(result, field) ?? "").getTime() || undefined;
    const timer = (time: number | undefined): Job => ({ until: time && time + LATE_MS });
    if (taskId) this.signal({ type: "job_began", id: taskId, job: { kind: "unlisted" } });
    else if (tool === "CronDelete") this.signal({ type: "job_ended", id });
    else if (tool === "CronCreate")
      this.signal({ type: "job_began", id, job: timer(dig(result, "recurring") ? undefined : until("nextFireAt")) });
    else if (tool === "ScheduleWakeup" && !until("scheduledFor")) this.signal({ type: "job_ended", id: tool });
    else if (tool === "ScheduleWakeup") this.signal({ type: "job_began", id: tool, job: timer(until("scheduledFor")) });
  }
}

function tokensIn(usage: unknown, fields: string[]): Tokens {
  const [plain = 0, written = 0, cached = 0, output = 0] = fields.map((field) => numberAt(usage, field));
  return { input: plain + written + cached, cached, output };
}

function sumOf(parts: Tokens[]): Tokens {
  const sum = (field: "input" | "cached" | "output") => parts.reduce((total, part) => total + part[field], 0);
  return { input: sum("input"), cached: sum("cached"), output: sum("output") };
}
