import type { ToolCallUpdate } from "@agentclientprotocol/sdk";
import { z } from "zod";
import { POLICIES, RANKS } from "./levels.js";
import { TICKET_STATES } from "./tickets.js";

export const policy = z.enum(POLICIES);

const requestKind = z.enum(["permission", "plan", "question", "form", "trust", "network", "budget"]);
export type RequestKind = z.infer<typeof requestKind>;

const item = z.object({
  id: z.string(),
  header: z.string().optional(),
  prompt: z.string(),
  options: z.array(z.object({ id: z.string(), label: z.string(), detail: z.string().optional() })),
  multiSelect: z.boolean(),
  allowsOther: z.boolean(),
  optional: z.boolean().optional().describe("a form's field that may be left out"),
  default: z.array(z.string()).optional().describe("option ids or text, taken when it is left out"),
  hint: z.string().optional().describe("what its text must be like"),
  secret: z.boolean().optional().describe("its answer is kept out of the journal"),
});
export type Item = z.infer<typeof item>;

const answer = z.union([z.string(), z.object({ text: z.string() })]);
export const answers = z.record(z.string(), z.union([answer, z.array(answer)]));
export type Answer = z.infer<typeof answer>;
export type Answers = z.infer<typeof answers>;

export const requestOption = z.object({
  optionId: z.string(),
  name: z.string(),
  kind: z.enum(["allow_once", "allow_always", "reject_once", "reject_always"]),
  switchesTo: z.string().optional().describe("the mode that choosing it puts the session in"),
  lifts: z.boolean().optional().describe("that mode is wider than the session's, so it needs the person"),
});
export type RequestOption = z.infer<typeof requestOption>;

export const pendingRequest = z.object({
  sessionId: z.string(),
  sessionName: z.string(),
  permissionId: z.string(),
  kind: requestKind,
  title: z.string(),
  askedAt: z.number(),
  answerable: z.boolean(),
  options: z.array(requestOption).optional(),
  items: z.array(item).optional(),
  toolCall: z.custom<ToolCallUpdate>().optional(),
  command: z.string().optional(),
  cwd: z.string().optional().describe("where the command runs"),
  url: z.string().optional().describe("the address that a form wants the person to open"),
  suggestedRules: z.array(z.string()).optional().describe("what `remember` adds, unless it is given others"),
  plan: z.string().optional().describe("Markdown"),
  note: z.string().optional().describe("the daemon's own words on why it asks"),
});
export type PendingRequest = z.infer<typeof pendingRequest>;

export const usage = z.object({
  inputTokens: z.number().describe("cached ones included"),
  cachedTokens: z.number().optional(),
  outputTokens: z.number(),
  totalTokens: z.number(),
  cost: z.object({ amount: z.number(), currency: z.string() }).nullable(),
  estimated: z.boolean().optional().describe("some of it is worked out by acpmux, and not reported by the harness"),
});
export type Usage = z.infer<typeof usage>;

const limitWindow = z.object({
  window: z.string().describe("such as 5h or 7d"),
  usedPercent: z.number(),
  resetsAt: z.number().optional(),
});
export type LimitWindow = z.infer<typeof limitWindow>;

const failureKind = z.enum([
  "rate_limit",
  "quota",
  "overloaded",
  "network",
  "sign_in",
  "context_full",
  "crashed",
  "other",
]);
export type FailureKind = z.infer<typeof failureKind>;

const turnResult = z.object({
  promptId: z.string(),
  outcome: z.enum(["completed", "cancelled", "failed", "outcome_unknown"]),
  stopReason: z.string().optional(),
  error: z
    .object({
      reason: z.string(),
      message: z.string(),
      kind: failureKind.optional(),
      resetsAt: z.number().optional().describe("when the limit ends, if the harness said"),
    })
    .optional(),
});
export type TurnResult = z.infer<typeof turnResult>;

const sessionState = z.enum(["starting", "queued", "working", "input", "idle", "failed", "stopped", "unreachable"]);
export type SessionState = z.infer<typeof sessionState>;

const worktree = z.object({ path: z.string(), branch: z.string() });

export const changedFile = z.object({
  path: z.string(),
  status: z.enum(["added", "modified", "deleted", "renamed"]),
  added: z.number(),
  removed: z.number(),
  from: z.string().optional().describe("its earlier path"),
  binary: z.boolean().optional(),
  runsCode: z.boolean().optional().describe("a tool runs it, or runs what it names, without being asked to"),
});
export type ChangedFile = z.infer<typeof changedFile>;

export const reportStatus = z.enum(["done", "blocked", "approve", "reject"]);

export const report = z.object({
  status: reportStatus,
  summary: z.string(),
  notTested: z.string().optional(),
  needsPerson: z.string().optional(),
  at: z.number(),
  outdated: z.boolean().optional().describe("the session has been given more work since"),
});
export type Report = z.infer<typeof report>;

export const weakening = z.object({ path: z.string(), how: z.string() });
export type Weakening = z.infer<typeof weakening>;

export const verdict = z.object({
  session: z.string().describe("the reviewer's id"),
  harness: z.string(),
  status: z.enum(["approve", "reject"]),
  commit: z.string().describe("the commit that the reviewer had"),
  summary: z.string().optional(),
});
export type Verdict = z.infer<typeof verdict>;

const evidence = z.object({
  checkedIn: z
    .enum(["clean", "worktree"])
    .nullable()
    .describe("a clean checkout, or the worker's own. Null if no check ran"),
  checkedWith: z.array(z.string()).describe("the sessions whose work was checked and landed together with it"),
  weakened: z
    .array(weakening)
    .describe("tests that were deleted, skipped or shrunk, and changes to what the check runs"),
  failsWithout: z.boolean().optional().describe("with `prove`: whether the changed tests fail without the change"),
  review: verdict.optional(),
});
export type Evidence = z.infer<typeof evidence>;

export const landed = z.object({
  commit: z.string().describe("the commit that was checked, and that the target moved to"),
  target: z.string(),
  files: z.number(),
  check: z.string().nullable().describe("the check that passed, or null if none ran"),
  runsCode: z.array(z.string()).optional(),
  url: z.string().optional().describe("the pull request"),
  kept: z.string().optional().describe("why the worktree is still there"),
  squashedBecause: z.string().optional().describe("why the work landed as one commit, though that was not asked for"),
  evidence: evidence.optional().describe("what acpmux itself has seen. Lands before 0.3.0 have none"),
  report: report.optional().describe("what the worker had claimed of this work"),
  without: z.array(z.string()).optional().describe("the sessions whose work was left out"),
  dependents: z
    .array(z.string())
    .optional()
    .describe("the sessions whose later work changes or names the files of the work that is gone"),
  undone: z.object({ commit: z.string(), target: z.string() }).optional().describe("the commit that took it back"),
});
export type Landed = z.infer<typeof landed>;

const ticketState = z.enum(TICKET_STATES);

export const row = z.object({
  sessionId: z.string(),
  name: z.string(),
  host: z.string().optional().describe("set for another machine's session, whose id and name begin with it"),
  title: z.string().optional().describe("what it was asked"),
  report: report.optional().describe("its latest report: its own claim, which nothing has checked"),
  ticket: ticketState.optional().describe("set for a session that acpmux lands by itself"),
  after: z.array(z.string()).optional().describe("the ids of the sessions that must land before it begins"),
  blockedBecause: z.string().optional().describe("why its ticket is blocked, in acpmux's words"),
  backlog: z.object({ parallel: z.number() }).optional().describe("set for the root of a backlog"),
  harness: z.string(),
  family: z.string(),
  model: z.string().nullable(),
  cwd: z.string(),
  parent: z.string().nullable(),
  depth: z.number(),
  state: sessionState,
  live: z.boolean().describe("whether its agent process is running"),
  stalled: z.boolean().describe("working, but silent for a long time"),
  policy: policy.nullable(),
  effectivePolicy: policy,
  mode: z.string().nullable(),
  modeRank: z.enum(RANKS).nullable().describe("null when the family's table does not list the mode"),
  levelFrom: z.string(),
  waitingOn: requestKind.nullable(),
  questions: z.array(z.object({ permissionId: z.string(), answerable: z.boolean(), items: z.array(item) })),
  queued: z.number().describe("prompts waiting for their turn"),
  lastTurn: turnResult.nullable(),
  usage: usage.nullable(),
  treeUsage: usage.nullable().describe("its own and its descendants'"),
  worktree: worktree.optional(),
  target: z.string().optional().describe("the branch that its worktree lands on"),
  source: z.string().optional().describe("the project that its worktree, or the one that it works in, is of"),
  changes: z
    .object({ files: z.number(), added: z.number(), removed: z.number(), ahead: z.number() })
    .optional()
    .describe("of its worktree, against its base"),
  conflicts: z.array(z.string()).optional().describe("the sessions, or the branch, that its work would conflict with"),
  weakened: z
    .array(weakening)
    .optional()
    .describe("what the work that it has not landed does to the tests and the check"),
  review: z.string().optional().describe("the HARNESS[/MODEL] that must approve its work before that lands"),
  reviewOf: z.string().optional().describe("set for a reviewer: the id of the session whose work it judges"),
  landed: landed.optional().describe("its latest land"),
  landFailure: z.object({ reason: z.string(), message: z.string() }).optional().describe("why its latest land failed"),
  sandbox: z.object({ hosts: z.array(z.string()), write: z.array(z.string()) }).nullish(),
  on: z.array(z.string()).optional().describe("the runners that it may be on, unless that is only this machine"),
  runner: z.string().nullish().describe("where its latest agent was started. Null for this machine"),
  budget: z
    .object({ usd: z.number(), tokens: z.number(), seconds: z.number() })
    .partial()
    .nullish()
    .describe("for it and its descendants together"),
  effort: z.string().nullish(),
  turnId: z.string().optional().describe("the `promptId` of its running turn"),
  looping: z.boolean().optional().describe("it repeats one failing tool call"),
  activity: z.string().optional().describe("what it is doing now"),
  paused: z
    .object({ reason: z.string(), until: z.number().optional() })
    .nullish()
    .describe("why its queued prompts wait, and until when"),
  context: z.object({ used: z.number(), size: z.number() }).nullish().describe("in tokens"),
  nativeSessionId: z.string().nullish().describe("the harness's own id for the conversation"),
  background: z.number().optional().describe("how many jobs outlive its turn"),
  retrying: z.boolean().optional().describe("its harness is trying a model request again"),
  warnings: z.array(z.string()).optional(),
  metered: z
    .enum(["wire", "reports"])
    .optional()
    .describe("whether its usage is read from the provider's replies, or is what its harness reports"),
  limits: z.array(limitWindow).optional().describe("how much of its account's quota is used, where the provider tells"),
  personStarted: z.boolean().optional().describe("a chat that the person started from a suggested task"),
  createdAt: z.number(),
  updatedAt: z.number(),
});
export type Row = z.infer<typeof row>;

export const task = z.object({
  taskId: z.string(),
  sessionId: z.string(),
  sessionName: z.string(),
  title: z.string(),
  prompt: z.string(),
  suggestedAt: z.number(),
});
export type Task = z.infer<typeof task>;

export const harnessRow = z.object({
  name: z.string(),
  family: z.string(),
  path: z.string().nullable().describe("null when its program was not found"),
  source: z.enum(["config", "installed", "path", "missing"]),
  package: z.string().optional().describe("what `harness install` fetches"),
  modes: z.record(z.enum([...RANKS, "toggles"]), z.array(z.string()).readonly()),
  isDefault: z.boolean(),
});
export type HarnessRow = z.infer<typeof harnessRow>;

export const device = z.object({
  id: z.string(),
  name: z.string(),
  kind: z.enum(["browser", "device", "host"]).describe("a browser acts as the person; the others are remote"),
  fullAccess: z.boolean().optional(),
  pairedAt: z.number(),
  current: z.boolean().optional().describe("it is the one that asks"),
});
export type Device = z.infer<typeof device>;

export const hostRow = z.object({
  name: z.string(),
  target: z.string(),
  state: z.enum(["connected", "unreachable", "locked", "unpaired"]),
  problem: z.string().optional(),
  version: z.string().optional(),
  load: z.number().optional().describe("the system's load average over a minute"),
  cores: z.number().optional(),
  liveSessions: z.number().optional(),
  fullAccess: z.boolean().optional().describe("whether it gives this machine Full access"),
});
export type HostRow = z.infer<typeof hostRow>;

export const hit = z.object({ sessionId: z.string(), name: z.string(), seq: z.number(), snippet: z.string() });
export type Hit = z.infer<typeof hit>;
