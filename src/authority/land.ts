/** Who may land a session's work, and where. What a session's land runs is then judged as its own commands. */

import { assertNotWider, assertReaches, personRequired } from "./actors.js";
import { beyondAllowance } from "./remote.js";
import { mayRunAnything } from "./sandbox.js";
import type { Actor, Settings, Standing } from "./standing.js";

export interface LandAttempt {
  actor: Actor;
  worker: Standing;
  /** Whether the target is checked out in the caller's own folder, or in a descendant's. */
  targetIsCallers: boolean;
  skipsCheck: boolean;
  pushes: boolean;
}

export function assertMayLand(
  { actor, worker, targetIsCallers, skipsCheck, pushes }: LandAttempt,
  settings: Settings,
): void {
  const command = `acpmux land ${worker.name}`;
  if (actor.kind !== "session") {
    if (mayRunAnything(actor, settings)) return;
    throw actor.kind === "remote" ? beyondAllowance(actor, "Landing", command) : personRequired("Landing", command);
  }
  assertReaches(actor, worker);
  if (pushes) throw personRequired("Opening a pull request", `${command} --pr`);
  if (skipsCheck) throw personRequired("Landing without the check", `${command} --no-check`);
  if (!targetIsCallers)
    throw personRequired(`Landing ${worker.name} outside ${actor.session.name}'s own checkout`, command);
}

/** The host sees only the link, so a local caller is held here to what it could land on this machine. */
export function assertMayRelayLand(actor: Actor, name: string, settings: Settings): void {
  if (actor.kind === "local" && !mayRunAnything(actor, settings))
    throw personRequired("Landing", `acpmux land ${name}`);
}

/**
 * A session syncs itself, or a descendant that is no wider: a wider one would obey the settings and hooks that the
 * caller has committed to its target.
 */
export function assertMaySync(actor: Actor, session: Standing, settings: Settings): void {
  if (actor.kind !== "session") assertUserMaySync(actor, session.name, settings);
  else if (actor.session.id !== session.id) {
    assertReaches(actor, session);
    assertNotWider(actor, session, settings);
  }
}

/** For a caller that is no session. A sync runs the repository's filters and merge drivers. */
export function assertUserMaySync(actor: Actor, name: string, settings: Settings): void {
  if (mayRunAnything(actor, settings)) return;
  const command = `acpmux session sync ${name}`;
  throw actor.kind === "remote" ? beyondAllowance(actor, "Syncing", command) : personRequired("Syncing", command);
}

/** Deleting work that exists nowhere else is for whoever could have deleted it by a command. */
export function assertMayDiscardWork(actor: Actor, command: string, settings: Settings): void {
  if (!mayRunAnything(actor, settings)) throw personRequired("Deleting unmerged work", command);
}
