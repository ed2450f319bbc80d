/** Reads what an agent's messages say about its work: what it spends, what it leaves running, and how a turn ended. */

import type { SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { JsonObject } from "../protocol/json.js";
import { dig, listAt, numberAt, textAt } from "../protocol/json.js";
import type { FailureKind, LimitWindow } from "../protocol/rows.js";
import type { AgentError, AgentResponse } from "./acp-link.js";
import type { Failure } from "./failure.js";
import { failureOf, kindOfStatus } from "./failure.js";

export interface Tokens {
  /** Cached ones included. */
  input: number;
  cached: number;
  output: number;
  /** The model that they were spent on, where the harness says. */
  model?: string;
  /** The harness is known to have spent more than it tells. */
  isPartial?: boolean;
}

/** Work that outlives a turn. It is over when the agent says so, when `until` has passed, or when `pid` has gone. */
export interface Job {
  until?: number;
  pid?: number;
  /** A `task` is one of those that the agent lists. An `unlisted` one was seen to begin, and was in no list yet. */
  kind?: "task" | "unlisted";
}

export type Signal =
  /** An estimate of a model request, or of part of one. A subagent's may come with no turn open. */
  | { type: "tokens"; tokens: Tokens; bySubagent?: boolean }
  | { type: "context"; used: number; size: number }
  | { type: "limit"; limit: LimitWindow }
  /** A running total. */
  | { type: "cost"; amount: number; currency: string }
  /** The running total of tokens behind the next total of cost. At least `added` are new, which shows whether it began again. */
  | { type: "tally"; total: Tokens; added: Tokens }
  | { type: "job_began"; id: string; job: Job }
  | { type: "job_ended"; id: string }
  | { type: "tasks_listed"; ids: string[] }
  /** The agent works, or has stopped working, whether or not it was prompted. With `mayGoOn` it may only be between two steps. */
  | { type: "working"; working: boolean; mayGoOn?: boolean }
  /** The agent has dealt with the end of a background task. */
  | { type: "task_handled" }
  /** The harness is trying a model request again by itself. */
  | { type: "retrying" };

export interface TurnReport {
  stopReason?: string;
  failure?: Failure;
  tokens?: Tokens;
  /** The agent is at work again already, with no prompt. */
  goesOn?: boolean;
}

/** Plain ACP. A family extends it with what its harness says besides, or says wrongly. There is one for each agent. */
export class Observer {
  /** The model that the agent is on, where its options do not say which that is. */
  model: string | undefined;
  private hasUntoldSpending = false;

  constructor(protected readonly signal: (signal: Signal) => void) {}

  turnBegan(): void {}

  cancelSent(): void {}

  notification(_method: string, _params: JsonObject): void {}

  update(update: SessionUpdate): void {
    if (update.sessionUpdate === "tool_call" && this.spendsUntold(update)) this.hasUntoldSpending = true;
    if (update.sessionUpdate !== "usage_update") return;
    const [used, size, amount] = [
      numberAt(update, "used"),
      numberAt(update, "size"),
      numberAt(update, "cost", "amount"),
    ];
    if (used && used > 0) this.contextUsed(used, size ?? 0, amount !== undefined);
    if (amount !== undefined && amount >= 0)
      this.signal({ type: "cost", amount, currency: textAt(update, "cost", "currency") ?? "USD" });
  }

  /** `open` is the tool calls that have not finished. */
  turnEnded(response: AgentResponse, _open: ToolCallUpdate[]): TurnReport {
    const isPartial = this.hasUntoldSpending;
    this.hasUntoldSpending = false;
    if (response.error) return { failure: failureOf(response.error.message, this.kindOf(response.error)) };
    const stopReason = textAt(response.result, "stopReason") ?? "end_turn";
    const tokens = tokensOf(dig(response.result, "usage"));
    const model = textAt(listAt(response.result, "_meta", "quota", "model_usage").at(-1), "model") ?? this.model;
    return { stopReason, tokens: tokens && { ...tokens, model, isPartial } };
  }

  /** Whether a tool call means model requests that the turn's usage will leave out. */
  protected spendsUntold(_toolCall: ToolCallUpdate): boolean {
    return false;
  }

  /** Each model request reads the whole context, so its size estimates what the request used. */
  protected contextUsed(used: number, size: number, _withCost: boolean): void {
    this.signal({ type: "context", used, size });
    this.signal({ type: "tokens", tokens: { input: used, cached: 0, output: 0, model: this.model } });
  }

  protected kindOf({ code, needsSignIn }: AgentError): FailureKind | undefined {
    return needsSignIn ? "sign_in" : kindOfStatus(code);
  }
}

function tokensOf(usage: unknown): Tokens | undefined {
  const count = (field: string) => Math.max(0, numberAt(usage, field) ?? 0);
  const [given, cached, output] = [count("inputTokens"), count("cachedReadTokens"), count("outputTokens")];
  const apart = given + cached + count("cachedWriteTokens");
  // Some harnesses count cached tokens among the input, and their total then shows it.
  const includesCached = count("totalTokens") > 0 && count("totalTokens") < apart + output;
  const input = includesCached ? given : apart;
  return input + output > 0 ? { input, cached, output: Math.max(output, count("totalTokens") - input) } : undefined;
}
