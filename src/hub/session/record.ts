import type { Withheld } from "../../authority/sandbox.js";
import type { Level } from "../../authority/standing.js";
import type { Job } from "../../harness/observer.js";
import type { Budget } from "../../protocol/budgets.js";
import type { Frozen } from "../../protocol/json.js";
import type { Landed, Report, Row, TurnResult } from "../../protocol/rows.js";
import type { SandboxPaths } from "../../sandbox/sandbox-paths.js";
import type { Worktree } from "../../workspace/checkout.js";
import type { Span } from "../../workspace/reversal.js";
import type { Blocker } from "./gate.js";
import type { Spent } from "./spent.js";

/** What has happened to a session that its parent has not seen. */
export type News =
  | "finished"
  | "blocked"
  | "landed, and no other ticket can go on"
  | "blocked, and no other ticket can go on"
  | "cancelled"
  | "failed"
  | "refused"
  | "cut off"
  | "waiting"
  | "stalled"
  | "looping"
  | "paused at its budget";

export interface Echo {
  count: number;
  at: number;
  delay: number;
}

/** Why a turn is cut short, to go on later. */
export interface Pause {
  reason: string;
  until?: number;
  /** For the transcript. */
  message: string;
  /** For the agent, after "Your turn was interrupted by". */
  because: string;
}

/** What a session goes on with when its quota is spent. */
export interface Fallback {
  harness: string;
  model: string | null;
  /** What its sandbox will have only stand-ins for. That depends on who started it, so it is settled at the start. */
  withholds?: Withheld;
  /** When the session began to wait for the limit that it has not yet got past. */
  waitingSince?: number;
  /** Why it could not be used, when that was last so. */
  refusal?: string;
}

/** What the next daemon needs in order to take over a running agent. */
export interface AgentRecord {
  id: string;
  tokenHash: string;
  /** The launch is complete. An agent that is not ready is ended after a restart, since the launch lived in the last daemon. */
  ready: boolean;
  launchedFor: string | null;
  /** False from the moment that its level changes until it has confirmed the mode. */
  inMode: boolean;
  /** The agent has loaded a conversation and has had no prompt since, so any conversation that it sends is old. */
  replaying?: boolean;
  /** The agent was launched so that it asks before every read. */
  asksForReads?: boolean;
  /** The granted paths that its sandbox was launched with. */
  writes?: string[];
  /** The version of its adapter, if that is older than the one that acpmux is tested with. */
  outdated?: string;
  /** The meter that it was launched with, if its sign-in can go through one. `isUsed` is set by its first request. */
  meter?: { id: string; isUsed?: boolean };
  /** Whether the session was to be metered when it was launched. An agent that 0.2.0 launched has neither value. */
  wantedMeter?: boolean;
  jobs?: Record<string, Job>;
  /** The agent is at work with no prompt open. */
  worksUnprompted?: boolean;
  /** The agent has reported a running total of cost, or the tokens behind one. */
  hasTallied?: boolean;
  /** The agent takes a prompt into a running turn. */
  steers?: boolean;
  /** The queued prompts that it has been offered in that way, and has not answered for yet. */
  steering?: string[];
  /** The estimate of what it has cost since its last report. */
  unreportedCost?: number;
}

/** What one land has brought to a branch: the difference between two commits. */
export interface LandedPart {
  readonly from: string;
  readonly to: string;
  readonly target: string;
  readonly at: number;
  /** How it left the branch: by a commit that takes it back, or because its lead was rewound. */
  readonly undone?: "reverted" | "rewound";
}

/** What a reviewer was started to judge. */
export interface ReviewTask {
  /** The same for the same work before the same kind of reviewer, which is therefore judged only once. */
  key: string;
  commit: string;
  isReminded?: boolean;
  outcome?: "approve" | "reject" | "no verdict";
  summary?: string;
}

/** A session that acpmux lands by itself once it reports that it is done. */
export interface Ticket {
  phase: "waiting" | "working" | "landed" | "blocked";
  /** Its name in the backlog that it comes from. */
  key?: string;
  /** A hash of its title and text there, to tell when those have changed. */
  written?: string;
  /** How often its work has been sent back since someone last prompted it. */
  returns?: number;
  isReminded?: boolean;
  /** The time of the last report that has been acted on. */
  judgedReport?: number;
  blockedBecause?: string;
  /** Whether a stop is what blocked it. The first daemons of format 5 did not store this. */
  isBlockedByStop?: boolean;
}

/** What the root of a backlog holds besides its branch. */
export interface Backlog {
  parallel: number;
  /** The last commit of its target that it has tried to take in. */
  triedTip?: string;
  /** Why that commit was not taken in, if it was not, and the base that the worktree had then. */
  notTakenIn?: { text: string; base?: string };
  /** The keys of removed tickets, which no later feed brings back, and whether each had landed. */
  removed?: { key: string; hadLanded: boolean }[];
}

/** Everything about a session that outlives the daemon. It is a stored format: a change needs a migration. */
export type SessionRecord = Frozen<{
  id: string;
  journalId: number;
  name: string;
  title?: string;
  /** The start of its first prompt, which stands in for a title. */
  firstWords?: string;
  report?: Report;
  harness: string;
  family: string;
  model: string | null;
  /** The harness's options that were set, to set again on a new agent. */
  options: Record<string, string | boolean>;
  cwd: string;
  worktree?: Worktree;
  /** Set for a sandboxed session. */
  sandboxPaths?: SandboxPaths;
  /** The runners that its agent may be on, which may include this machine. Absent, it runs only here. */
  on?: string[];
  /** The runner of its latest agent. Absent if that was here. */
  runner?: string;
  /** The project's setup, which each of its jobs runs first. `isNew` until one has. */
  jobSetup?: { command: string; isNew?: boolean };
  changes?: Row["changes"];
  weakened?: Row["weakened"];
  /** What its work would conflict with. Sessions are kept by id, which outlasts a rename. */
  conflicts?: { withTarget: boolean; sessionIds: string[] };
  /** Where its target was when the two were last compared. `merged`: the target has held all of that snapshot since `at`. */
  onTarget?: { tip: string; merged?: { work: string; at: string } };
  landed?: Landed;
  ticket?: Ticket;
  /** The ids of the sessions that must land before it begins. */
  after?: string[];
  backlog?: Backlog;
  /** Its lands, oldest first. A pull request is not among them. */
  parts?: LandedPart[];
  /** What its latest land brought or proposed, for `diff`. */
  lastSpan?: Span;
  /** The HARNESS[/MODEL] that must approve its work. */
  review?: string;
  /** Set for a reviewer, whose parent's work it judges. */
  reviewTask?: ReviewTask;
  /** Why its latest land failed, until it has had another turn. */
  landFailure?: { reason: string; message: string };
  parent: string | null;
  level: Level;
  outsideParent?: boolean;
  /** The way from its parent's folder to its own, with a repository's worktrees laid over each other. */
  placeInParent?: string;
  remoteOrigin?: boolean;
  personStarted?: boolean;
  blockers: Blocker[];
  /** Set until its first agent is ready. It holds the parent's level as of the last check, to tell if that changed. */
  needsParentCheck?: { starterLevel: string };
  /** The harness's own session. One that was never prompted cannot be resumed. */
  conversation?: { id: string; prompted: boolean };
  /** The harness's session to fork when the first agent starts, if there is one. */
  forkOf?: { conversationId: string | null };
  context?: { used: number; size: number };
  /** A turn has ended, and its worktree has not been saved since. */
  checkpointDue?: boolean;
  agent?: AgentRecord;
  /** `pausing` says that it was cancelled only to go on later. `retries` is absent if a failure is final. */
  turn?: {
    promptId: string;
    startSeq: number;
    cancelling?: boolean;
    pausing?: Pause;
    retries?: number;
    command?: string;
    /** Where the journal has the prompts that were steered into it. */
    steerSeqs?: number[];
  };
  budget?: Budget;
  effort?: string;
  /** The model and the effort that its harness chose by itself. */
  reported?: { model?: string; effort?: string };
  /** The session's turns wait out a rate limit, unless a prompt says otherwise. */
  retry?: boolean;
  /** Absent once it has been used. */
  fallback?: Fallback;
  /** Its model is a fallback from another on the same sign-in, so it does not wait with the sessions on that one. */
  hasOwnLimit?: boolean;
  /** Prompt ids, in order. */
  queue: string[];
  /** Those of them that someone is editing. */
  held?: string[];
  /** `command` is its prompt, if that was a short slash command of the user's. */
  lastTurn?: TurnResult & { startSeq: number; command?: string };
  metered?: Row["metered"];
  limits?: Row["limits"];
  /** Until when the provider has said that it refuses, in the headers of its latest reply. */
  refusedUntil?: number;
  usage?: Spent;
  treeUsage?: Spent;
  /** The estimate for the open turn. It is part of `usage` until the harness's own figures replace it. */
  provisional?: Spent;
  /** Part of that estimate is for an agent that is gone, whose spending the next running total may lack. */
  provisionalIsOld?: boolean;
  /** The running totals that its harness last reported. */
  reportedCost?: number;
  reportedTokens?: number;
  /** How many of those tokens were cached, and how many were output. A record of 0.2.0 lacks it. */
  reportedParts?: { cached: number; output: number };
  /** The totals that its latest agent began with. */
  reportedAtResume?: { tokens: number; cost: number; parts?: { cached: number; output: number } };
  /** The parent is prompted when this session has news. */
  wake?: boolean;
  news?: News;
  /** How often in a row its news has woken its parent soon after the last time, and how long that wake waited. */
  echo?: Echo;
  /** Set on the first session of a team: the hosts that the person has denied to it. */
  deniedHosts?: string[];
  /** When it last had news, by a count that all sessions share. It is the cursor of a parent's wait. */
  newsAt?: number;
  /** The hash of the id of the local client that started it. */
  opener?: string;
  startKey?: string;
  createdAt: number;
  updatedAt: number;
}>;
