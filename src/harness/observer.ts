/** Reads what an agent's messages say about its work: what it spends, what it leaves running, and how a turn ended. */

import type { SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { JsonObject } from "../protocol/json.js";
import { dig, numberAt, textAt } from "../protocol/json.js";
import type { FailureKind, LimitWindow } from "../protocol/rows.js";
import type { AgentError, AgentResponse } from "./acp-link.js";
import type { Failure } from "./failure.js";
import { failureOf, kindOfStatus } from "./failure.js";

export interface Tokens {
  /** Cached ones included. */
  input: number;
  cached: number;
  output: number;
}

/** Work that outlives a turn. It is over when the agent says so, when `until` has passed, or when `pid` has gone. */
export interface Job {
  until?: number;
  pid?: number;
  /** A `task` is one of those that the agent lists. An `unlisted` one was seen to begin, and was in no list yet. */
  kind?: "task" | "unlisted";
}

export type Signal =
  /** Part of a model request. `settled` says that the turn's own report will leave it out, and `guessed` that it is an estimate which stays. */
  | { type: "tokens"; tokens: Tokens; settled?: boolean; guessed?: boolean }
  | { type: "context"; used: number; size: number }
  | { type: "limit"; limit: LimitWindow }
  /** A running total. */
  | { type: "cost"; amount: number; currency: string }
  /** The tokens behind the next total of cost, and how many of those are new. They show whether it began again. */
  | { type: "tally"; total: number; added: number }
  | { type: "job_began"; id: string; job: Job }
  | { type: "job_ended"; id: string }
  | { type: "tasks_listed"; ids: string[] }
  /** The agent works, or has stopped working, whether or not it was prompted. */
  | { type: "working"; working: boolean }
  /** The agent has dealt with the end of a background task. */
  | { type: "task_handled" }
  /** The harness is trying a model request again by itself. */
  | { type: "retrying" };

export interface TurnReport {
  stopReason?: string;
  failure?: Failure;
  tokens?: Tokens;
}

/** Plain ACP. A family extends it with what its harness says besides, or says wrongly. There is one for each agent. */
export class Observer {
  constructor(protected readonly signal: (signal: Signal) => void) {}

  turnBegan(): void {}

  cancelSent(): void {}

  notification(_method: string, _params: JsonObject): void {}

  update(update: SessionUpdate): void {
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
    if (response.error) return { failure: failureOf(response.error.message, this.kindOf(response.error)) };
    const stopReason = textAt(response.result, "stopReason") ?? "end_turn";
    return { stopReason, tokens: tokensOf(dig(response.result, "usage")) };
  }

  /** Each model request reads the whole context, so its size estimates what the request used. */
  protected contextUsed(used: number, size: number, _withCost: boolean): void {
    this.signal({ type: "context", used, size });
    this.signal({ type: "tokens", tokens: { input: used, cached: 0, output: 0 } });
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
