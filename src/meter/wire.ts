/**
 * What the daemon and the meter say to each other, as lines of JSON on the meter's stdin and stdout. The keeper carries
 * them, so each record reaches the database exactly once. A meter outlives upgrades, so this only gains optional fields.
 */

import type { Budget } from "../protocol/budgets.js";
import type { LimitWindow } from "../protocol/rows.js";
import type { Price } from "./prices.js";

/** One provider, as one agent reaches it. */
export interface Route {
  /** Its segment in the meter's address. */
  name: string;
  /** The base URL that the harness would call without a meter. */
  upstream: string;
  /** The secrets that the agent has only stand-ins for. They go to this upstream, and to no other. */
  keys: string[];
  /** The person's own headers that hold one of them, in lower case. */
  keyHeaders?: string[];
}

/** The person's own prices: for a model as the provider names it, and for whatever else the agent calls. */
export interface OwnPrices {
  byModel: Record<string, Price>;
  otherwise?: Price;
}

/** One agent's right to use the meter. */
export interface Line {
  agentId: string;
  sessionId: string;
  /** Proves the agent. A sandbox's gateway holds it, and any other agent has it in its base URL. */
  token: string;
  /** A sandbox may call only the routes of models, and only through its gateway. */
  isConfined: boolean;
  routes: Route[];
  /** The budgets that its spending counts against, whether or not they have a limit now. */
  accounts: string[];
  prices: OwnPrices;
  /** The person's variables that name a proxy or certificates. */
  network: Record<string, string>;
}

/** What is left of a budget. `until` is when its time runs out. */
export type Allowance = Omit<Budget, "seconds"> & { until?: number };

export type Order =
  | ({ type: "open" } & Line)
  | { type: "close"; agentId: string }
  | { type: "prices"; agentId: string; prices: OwnPrices }
  /** The allowances take in every record up to the number `seen`. Null lifts one. */
  | { type: "allow"; seen: number; allowances: Record<string, Allowance | null> }
  /** The meter exits once the replies that it is reading have ended. */
  | { type: "retire" };

export interface ReplyTokens {
  /** Those read from and written to a cache included. */
  input: number;
  cached: number;
  cacheWritten: number;
  /** Thinking included. */
  output: number;
}

export interface Spending {
  tokens: ReplyTokens;
  usd: number;
  /** The reply was cut off, or did not say what it used. */
  areTokensEstimated: boolean;
  isPriceKnown: boolean;
}

/** `refusedUntil` is set where the provider has turned the request down, and has said for how long. */
export interface Quota {
  windows: LimitWindow[];
  refusedUntil?: number;
}

export type LineReport =
  /** The agent's first request. From here on, its harness's own figures would count everything twice. */
  | { type: "used" }
  | ({ type: "spent"; number: number } & Spending)
  | ({ type: "quota" } & Quota)
  /** A request waits, because a budget is used up. */
  | { type: "held" };

export type Report = { type: "listening"; port: number } | (LineReport & { agentId: string; sessionId: string });
