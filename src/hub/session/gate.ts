/** Every reason for which a session's queued prompts cannot run, and what becomes of them meanwhile. */

import { noAskingMode } from "../../authority/inherit.js";
import type { Standing } from "../../authority/standing.js";
import type { AcpmuxError } from "../../protocol/errors.js";
import type { ActorKind } from "../../protocol/events.js";
import type { Row } from "../../protocol/rows.js";

/** A session can have several at once, and each is lifted by itself. They are stored with its record. */
export type Closure =
  | { reason: "stopped"; by: ActorKind }
  /** Its folder waits for the person's trust. */
  | { reason: "trust" }
  /** It is wider than its parent, and its harness has no asking mode to move to. */
  | { reason: "barred" };

export type Gate = { reason: "open" } | Closure;

/** The refusal that its queued prompts get, or undefined if they wait for the gate to open. */
export function refusalAt(closure: Closure, session: Standing): AcpmuxError | undefined {
  switch (closure.reason) {
    case "barred":
      return noAskingMode(session, session.parent?.name ?? "its parent");
    case "stopped":
    case "trust":
      return undefined;
  }
}

/** How a row shows the wait. Undefined where its state says so already. */
export function pauseOf(closure: Closure): Row["paused"] {
  switch (closure.reason) {
    case "barred":
    case "stopped":
    case "trust":
      return undefined;
  }
}

/** A closure that refuses prompts comes before one that only makes them wait. */
export function gateOf(closures: readonly Closure[], session: Standing): Gate {
  return closures.find((closure) => refusalAt(closure, session)) ?? closures[0] ?? { reason: "open" };
}
