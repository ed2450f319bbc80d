import type { Frozen } from "./json.js";

/** Narrowest first. */
export const POLICIES = ["deny-all", "ask", "approve-reads", "approve-edits", "approve-all"] as const;
export type Policy = (typeof POLICIES)[number];

/** How much a harness's mode does without asking, narrowest first. */
export const RANKS = ["asking", "edits", "auto", "full"] as const;
export type Rank = (typeof RANKS)[number];

/** A family's mode ids, sorted by rank. A toggle such as `plan` is switched on over another mode. */
export type ModeTable = Record<Rank | "toggles", readonly string[]>;

/** What a sandbox may reach besides its checkout and its model. */
export interface Grants {
  hosts: string[];
  write: string[];
}

export function copyGrants({ hosts, write }: Frozen<Grants>): Grants {
  return { hosts: [...hosts], write: [...write] };
}

export const RULE_LISTS = ["autoDeny", "ask", "autoApprove"] as const;
export type Rules = Record<(typeof RULE_LISTS)[number], string[]>;

export function copyRules({ autoDeny, ask, autoApprove }: Frozen<Rules>): Rules {
  return { autoDeny: [...autoDeny], ask: [...ask], autoApprove: [...autoApprove] };
}

/** What a rule may name before its colon: ACP's tool kinds, and the requests that are not permissions. */
export const RULE_KINDS = [
  "read",
  "edit",
  "delete",
  "move",
  "search",
  "execute",
  "think",
  "fetch",
  "switch_mode",
  "other",
  "question",
  "plan",
  "form",
  "*",
] as const;

export type RuleKind = (typeof RULE_KINDS)[number];

/** How far a call from another machine may go. */
export interface Allowance {
  policy: Policy;
  /** Modes that do not ask first. */
  wideModes: boolean;
  anyFolder: boolean;
  /** MCP servers, environment and harness options. */
  launchFields: boolean;
}

/** What a daemon allows a caller of its own whose call it relays. The host that gets it can only narrow by it. */
export interface Cap extends Allowance {
  /** Set when the caller is a session: what it starts takes as much of its level as the host allows, and its rules. */
  starter?: { name: string; autoDeny: string[]; ask: string[] };
}
