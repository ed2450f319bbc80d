import type { ContentBlock, SessionUpdate } from "@agentclientprotocol/sdk";
import type { Policy, Rules } from "./levels.js";
import type { PendingPrompt, PromptKind, Row, Task, TurnResult } from "./rows.js";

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

export type DecisionOutcome = "allowed" | "denied" | "answered" | "cancelled";

export type EventBody =
  | { kind: "update"; update: SessionUpdate }
  | ({ kind: "user_message"; promptId: string; prompt: ContentBlock[] } & Attribution)
  | ({ kind: "prompt_dropped"; promptId: string; prompt: ContentBlock[] } & Attribution)
  | { kind: "turn_started"; promptId: string }
  | ({ kind: "turn_result" } & TurnResult)
  | ({ kind: "permission_request"; promptKind: PromptKind } & Omit<PendingPrompt, "kind" | "sessionId" | "sessionName">)
  | {
      kind: "permission_decision";
      permissionId: string;
      promptKind: PromptKind;
      title: string;
      outcome: DecisionOutcome;
      by: By;
      answeredBy?: SessionRef;
      byRemote?: string;
      optionId?: string;
      /** Labels and free text, keyed by each item's prompt. */
      answers?: Record<string, string[]>;
      /** The rule or policy that decided, or why the prompt was withdrawn. */
      because?: string;
    }
  | ({
      kind: "level_changed";
      change: "started" | "narrowed" | "widened" | "lifted" | "changed" | "put_back";
      policy: Policy | null;
      mode: string | null;
      rules?: Rules;
      why: string;
    } & Attribution)
  | { kind: "agent_started"; how: "new" | "resume" | "load" | "fork" | "transcript" }
  | { kind: "agent_exited"; why: string }
  | ({ kind: "stopped" } & Attribution)
  | { kind: "task_suggested"; taskId: string; title: string };

/** The updates that make up a conversation, as against those that describe the session. */
export const CONVERSATION_UPDATES: readonly string[] = [
  "user_message_chunk",
  "agent_message_chunk",
  "agent_thought_chunk",
  "tool_call",
  "tool_call_update",
  "plan",
];

export type SessionEvent = { seq: number; at: number } & EventBody;
export type EventOf<Kind extends EventBody["kind"]> = Extract<SessionEvent, { kind: Kind }>;

/** `prompts` holds every pending prompt of the sessions listed, and replaces what was known of those. */
export interface Changes {
  sessions: Row[];
  prompts: PendingPrompt[];
  removed: string[];
  /** All open tasks, whenever they changed. */
  tasks?: Task[];
  /** Why each host that is out of reach is so, whenever that changed. */
  hostProblems?: string[];
}

export interface Notifications {
  "_acpmux/event": { sessionId: string; event: SessionEvent };
  "_acpmux/changes": Changes;
}

/** The text of a piece of the agent's reply, or undefined for any other event. */
export function replyText(event: EventBody): string | undefined {
  if (event.kind !== "update" || event.update.sessionUpdate !== "agent_message_chunk") return undefined;
  return event.update.content.type === "text" ? event.update.content.text : undefined;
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

export function describeDecision(decision: EventOf<"permission_decision">): string {
  const verb = { allowed: "Allowed", denied: "Denied", answered: "Answered", cancelled: "Withdrawn" }[decision.outcome];
  const who = describeActor({ ...decision, bySession: decision.answeredBy });
  return `${verb} by ${who}${decision.because ? ` (${decision.because})` : ""}`;
}
