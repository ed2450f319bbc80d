import type { ContentBlock, SessionUpdate } from "@agentclientprotocol/sdk";
import type { Budget } from "./budgets.js";
import type { Grants, Policy, Rules } from "./levels.js";
import type { Landed, PendingRequest, Report, RequestKind, Row, Task, TurnResult, Verdict } from "./rows.js";

export type ActorKind = "person" | "session" | "local" | "remote" | "unproven" | "unpaired";

/** Who did something, as the record has it. */
export type By = ActorKind | "opener" | "policy" | "rule" | "harness" | "daemon";

export interface SessionRef {
  session: string;
  name: string;
}

export interface Attribution {
  by: By;
  /** Set when `by` is `session`. */
  bySession?: SessionRef;
  /** Set when `by` is `remote`: "device NAME" or "host NAME". */
  byRemote?: string;
}

/** Where a rewind goes: to the end of a turn, where 0 is the start, or to just before an earlier rewind. */
export interface RewindPoint {
  turn?: number;
  beforeRewind?: number;
}

export type DecisionOutcome = "allowed" | "denied" | "answered" | "cancelled";

export type EventBody =
  | { kind: "update"; update: SessionUpdate }
  | ({
      kind: "user_message";
      promptId: string;
      prompt: ContentBlock[];
      author?: string;
      steered?: boolean;
    } & Attribution)
  | ({ kind: "prompt_dropped"; promptId: string; prompt: ContentBlock[] } & Attribution)
  | { kind: "turn_started"; promptId: string }
  /** The turn will go on under the same `promptId`, and has no result yet. */
  | { kind: "turn_paused"; promptId: string; reason: string; until?: number; message: string }
  | ({ kind: "budget_changed"; budget: Budget | null } & Attribution)
  | ({ kind: "turn_result" } & TurnResult)
  | ({ kind: "permission_request"; promptKind: RequestKind } & Omit<
      PendingRequest,
      "kind" | "sessionId" | "sessionName"
    >)
  | {
      kind: "permission_decision";
      permissionId: string;
      promptKind: RequestKind;
      title: string;
      outcome: DecisionOutcome;
      by: By;
      answeredBy?: SessionRef;
      byRemote?: string;
      optionId?: string;
      /** Labels and free text, keyed by each item's prompt. */
      answers?: Record<string, string[]>;
      /** The rule or policy that decided, or why the request was withdrawn. */
      because?: string;
      /** The reason that was given for a denial. */
      message?: string;
      remembered?: { scope: "team" | "project"; rules: string[] };
    }
  | ({
      kind: "level_changed";
      change: "started" | "narrowed" | "widened" | "lifted" | "changed" | "put_back";
      policy: Policy | null;
      mode: string | null;
      rules?: Rules;
      sandbox?: Grants;
      why: string;
    } & Attribution)
  | { kind: "agent_started"; how: "new" | "resume" | "load" | "fork" | "transcript" }
  /** Each is HARNESS or HARNESS/MODEL. */
  | { kind: "fell_back"; from: string; to: string }
  /** The conversation is again what it was at `toSeq`. `files` says whether the worktree was put back too. */
  | ({ kind: "rewound"; toSeq: number; files: boolean } & RewindPoint & Attribution)
  | ({ kind: "rewind_failed"; message: string } & Attribution)
  | { kind: "agent_exited"; why: string }
  | ({ kind: "stopped" } & Attribution)
  /** A project's own command, run by acpmux. `output` is the end of what it wrote. */
  | {
      kind: "chore";
      chore: "setup" | "check";
      command: string;
      status: "started" | "passed" | "failed" | "skipped";
      output?: string;
      /** Where the command ran, if not in the session's own checkout. */
      place?: string;
    }
  | ({ kind: "landed" } & Landed & Attribution)
  | ({ kind: "land_failed"; reason: string; message: string; undo?: boolean } & Attribution)
  /** The session's work was taken back. The fields tell of the commit that did so. */
  | ({ kind: "undone" } & Landed & Attribution)
  | ({ kind: "reported" } & Omit<Report, "at" | "outdated">)
  /** In the journal of the session whose work was judged. */
  | ({ kind: "reviewed" } & Verdict)
  /** `commit` of its target was merged into its checkout. Any `conflicts` were left there. */
  | ({ kind: "synced"; target: string; commit: string; files: number; conflicts: string[] } & Attribution)
  | { kind: "ticket_blocked"; why: string }
  | { kind: "network_refused"; host: string; why: string }
  | { kind: "warning"; text: string }
  | { kind: "task_suggested"; taskId: string; title: string };

export type SessionEvent = { seq: number; at: number } & EventBody;
export type EventOf<Kind extends EventBody["kind"]> = Extract<SessionEvent, { kind: Kind }>;

/** `prompts` holds every pending request of the sessions listed, and replaces what was known of those. */
export interface Changes {
  sessions: Row[];
  prompts: PendingRequest[];
  removed: string[];
  /** All open tasks, whenever they changed. */
  tasks?: Task[];
  /** Why each host that is out of reach is so, whenever that changed. */
  hostProblems?: string[];
  /**
   * Only for a watch with `deltas`. `prompts` then holds just the requests that are new or have changed, and this holds
   * the ids of those that have gone. On the wire, a row's `questions` then holds only the oldest few.
   */
  closed?: string[];
}

export interface Notifications {
  "_acpmux/event": { sessionId: string; event: SessionEvent };
  "_acpmux/changes": Changes;
}

export function promptText(prompt: ContentBlock[]): string {
  return prompt.map((block) => (block.type === "text" ? block.text : `[${block.type}]`)).join("\n");
}

/** "session NAME" for a session, so that no name an agent chose can pass for a person. */
export function describeActor({ by, bySession, byRemote }: Attribution): string {
  if (byRemote) return byRemote;
  if (bySession) return `session ${bySession.name}`;
  if (by === "local" || by === "unproven") return by === "local" ? "a local client" : "an unproven client";
  return by === "rule" ? "a rule" : `the ${by}`;
}
