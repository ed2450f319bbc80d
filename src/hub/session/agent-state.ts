import type { AcpAgent } from "../../harness/acp-agent.js";
import type { JobLost } from "../../machine/far-job.js";
import type { TurnResult } from "../../protocol/rows.js";

/** Where a session's agent is in its life. docs/architecture.md has the diagram. */
export type AgentState =
  | { phase: "none" }
  | Launching
  /** Initialized, and confirmed to be in the session's mode. */
  | { phase: "ready"; agent: AcpAgent }
  /** Told to change its mode. No turn begins until `settled`. */
  | { phase: "switching"; agent: AcpAgent; settled: Promise<void> }
  | { phase: "ending"; gone: Promise<void> };

export interface Launching {
  phase: "launching";
  /** Absent until a process is started, and again if that one is replaced or dies. */
  agent?: AcpAgent;
  /** Settles when the processes of the agent before it are gone. */
  gone?: Promise<void>;
  done: Promise<void>;
  abort: AbortController;
}

/** Why an agent is gone, and what that makes of its open turn. */
export interface Ending {
  why: string;
  outcome: Exclude<TurnResult["outcome"], "completed">;
  /** Set where its job on a runner went, and the agent with it. */
  lost?: JobLost;
}
