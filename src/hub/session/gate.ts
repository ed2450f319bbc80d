/** Every reason for which a session's queued prompts cannot run, and what becomes of them meanwhile. */

import { noAskingMode } from "../../authority/inherit.js";
import type { Standing } from "../../authority/standing.js";
import type { AcpmuxError } from "../../protocol/errors.js";
import type { ActorKind, Attribution, RewindPoint } from "../../protocol/events.js";
import type { Frozen } from "../../protocol/json.js";
import type { Landed, Row } from "../../protocol/rows.js";
import type { WorkDone } from "../../workspace/catch-up.js";
import type { Span } from "../../workspace/reversal.js";

/** A session can have several blockers at once, and each is lifted by itself. They are stored in its record. */
export type Blocker =
  | { reason: "stopped"; by: ActorKind }
  /** The folder waits for the person's trust. */
  | { reason: "trust" }
  /** The session is wider than its parent, and its harness has no asking mode to move to. */
  | { reason: "barred" }
  /** A session that must land before this one begins has not. */
  | { reason: "after" }
  /** The ticket has not been given one of its team's places. */
  | { reason: "line" }
  /** The worktree went with a land, or was never made. A prompt brings one, and with `needsHome` the sandbox's HOME. */
  | { reason: "checkout"; needsHome?: boolean }
  | { reason: "setup"; command: string }
  /** `passed` is set once the check has, so that the next daemon knows what was about to be landed. */
  | {
      reason: "landing";
      options: LandOptions;
      who: Attribution;
      isInReview?: boolean;
      passed?: { landed: Landed; done?: WorkDone; span?: Span };
    }
  /** Its target is being merged into its checkout. */
  | { reason: "syncing" }
  /** A budget that binds it is used up, or cannot count what it spends. `declined`: the person chose to leave it so. */
  | { reason: "budget"; declined?: boolean }
  /** The model's provider refuses for now. Sessions with the same `signIn` wait together. */
  | { reason: "limit"; kind: "rate_limit" | "quota" | "overloaded" | "network"; until: number; signIn: string }
  /** The session is being moved to its fallback. `needsHome`: it has moved, and its sandbox has the old harness's HOME. */
  | { reason: "fallback"; needsHome?: boolean }
  /** The conversation is open in the harness's own terminal, and had `said` prompts in it when it left. */
  | { reason: "terminal"; pid: number; said: number }
  /** The session is being put back to an earlier point. */
  | { reason: "rewinding"; to: RewindPoint; who: Attribution }
  /** There is no free memory for another agent, or `sessions.maxLive` is reached. */
  | { reason: "memory" }
  /** Its runners are full, or its job waits in an engine's queue or to be tried again. */
  | { reason: "runner" }
  /** The sandbox works in place, and its protected files are being looked at. */
  | { reason: "protecting" }
  /** The session has no agent. The person has a shell in its sandbox, for as long as that process runs. */
  | { reason: "shell"; pid: number };

export type Landing = Blocker & { reason: "landing" };

export interface LandOptions {
  squash?: boolean;
  check?: boolean;
  keep?: boolean;
  pr?: boolean;
  draft?: boolean;
  /** The snapshot that the caller has seen. */
  expect?: string;
  /** The id of the session that must land before this one does. */
  after?: string;
  /** The HARNESS[/MODEL] that must approve the work, or false for none. Default: the worker's own `review`. */
  review?: string | false;
  /** The ids of the sessions whose work is left out. */
  without?: string[];
  /** Set where the land takes the worker's landed work back, with the branch that holds it. */
  undo?: { target: string };
  /** Set where the land brings that commit of the worker's target into `target`, which is the worker's own branch. */
  intake?: { target: string; commit: string };
  /** acpmux began the land, and deals with its outcome. */
  byItself?: boolean;
}

/** The branch that a land moves, if it does not carry the worker's work to the worker's target. */
export function otherTargetOf({ undo, intake }: Pick<LandOptions, "undo" | "intake">): string | undefined {
  return (undo ?? intake)?.target;
}

export type Gate = { reason: "open" } | Frozen<Blocker>;

/** The refusal that its queued prompts get, or undefined if they wait for the gate to open. */
export function refusalAt(blocker: Frozen<Blocker>, session: Standing): AcpmuxError | undefined {
  return blocker.reason === "barred" ? noAskingMode(session, session.parent?.name ?? "its parent") : undefined;
}

/** How a row shows the wait. Undefined where its state says so already. */
export function pauseOf(blocker: Frozen<Blocker>): Row["paused"] {
  switch (blocker.reason) {
    case "after":
    case "budget":
    case "terminal":
    case "shell":
    case "memory":
    case "runner":
    case "fallback":
      return { reason: blocker.reason };
    case "limit":
      return { reason: blocker.kind, until: blocker.until };
    case "barred":
    case "stopped":
    case "trust":
    case "line":
    case "checkout":
    case "setup":
    case "landing":
    case "syncing":
    case "protecting":
    case "rewinding":
      return undefined;
  }
}

/** A blocker that refuses prompts comes before one that only makes them wait. */
export function gateOf(blockers: readonly Frozen<Blocker>[], session: Standing): Gate {
  return blockers.find((blocker) => refusalAt(blocker, session)) ?? blockers[0] ?? { reason: "open" };
}
