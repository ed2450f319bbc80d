/** Who may put a session back to an earlier turn. */

import { personRequired } from "./actors.js";
import { beyondAllowance } from "./remote.js";
import { mayRunAnything } from "./sandbox.js";
import type { Actor, Settings } from "./standing.js";

/**
 * A rewind overwrites files unasked, so it is for whoever could do that by a command. It is never for a session, which
 * could make a descendant forget what the person has told it.
 */
export function assertMayRewind(actor: Actor, targetName: string, settings: Settings): void {
  if (actor.kind !== "session" && mayRunAnything(actor, settings)) return;
  const command = `acpmux session rewind ${targetName}`;
  throw actor.kind === "remote" ? beyondAllowance(actor, "Rewinding", command) : personRequired("Rewinding", command);
}
