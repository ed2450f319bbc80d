/** Who may land a session's work, and where. What a session's land runs is then judged as its own commands. */

import { AcpmuxError, someOf } from "../protocol/errors.js";
import type { ActorKind } from "../protocol/events.js";
import type { Weakening } from "../protocol/rows.js";
import { assertNotWider, assertReaches, personRequired } from "./actors.js";
import { beyondAllowance } from "./remote.js";
import { mayRunAnything, sees } from "./sandbox.js";
import type { Actor, Settings, Standing } from "./standing.js";

export interface LandAttempt {
  actor: Actor;
  worker: Standing;
  /** Whether the target is checked out in the caller's own folder, or in a descendant's. */
  targetIsCallers: boolean;
  skipsCheck: boolean;
  pushes: boolean;
  /** Set where acpmux began the land: whether the target is the branch of the caller's own worktree. */
  byItself?: { targetIsTeams: boolean };
}

export function assertMayLand(
  { actor, worker, targetIsCallers, skipsCheck, pushes, byItself }: LandAttempt,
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
  if (!targetIsCallers || byItself?.targetIsTeams === false)
    throw personRequired(`Landing ${worker.name} outside ${actor.session.name}'s own checkout`, command);
}

/** For a session's land of a ticket, whose diff nobody has read. `isReviewed`: it lands only if a reviewer approves. */
export function assertMayLandTicket({ name }: Standing, weakened: Weakening[], isReviewed: boolean): void {
  if (weakened.length === 0 || isReviewed) return;
  const paths = someOf(weakened.map(({ path }) => path));
  throw personRequired(`${name} weakens the check (${paths}), so landing it`, `acpmux land ${name}`);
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

/** One of the sessions that a removal would take away. */
export interface Leaving {
  session: Standing;
  stoppedBy: ActorKind | undefined;
  isLanding: boolean;
  /** Its report asks something of the person, who would never see that. */
  needsPerson: boolean;
  /** Its worktree would be deleted, and is locked. */
  isLocked: boolean;
  /** The sessions that stay, and that work in its checkout or land on its branch. */
  neededBy: Standing[];
}

/**
 * A session removes only what is its team's own. Whatever the person has taken up is not: a chat that they started, or a
 * session that they have lifted, stopped or locked. `leaving` is `root` and all below it.
 */
export function assertMayRemoveOwn(caller: Standing, root: Standing, leaving: Leaving[], settings: Settings): void {
  const actor = { kind: "session", session: caller } as const;
  const command = `acpmux session rm ${root.name}`;
  for (const { session, stoppedBy, isLanding, needsPerson, isLocked, neededBy } of leaving) {
    const { name } = session;
    assertReaches(actor, session);
    assertNotWider(actor, session, settings);
    if (stoppedBy && stoppedBy !== "session")
      throw personRequired(`Removing ${name}, which the user stopped,`, command);
    if (needsPerson) throw personRequired(`Removing ${name}, whose report asks for them,`, command);
    if (isLocked) throw personRequired(`Deleting ${name}'s locked worktree`, `${command} --force`);
    if (isLanding) throw new AcpmuxError("session.busy", `${name} is being landed. Wait for that, or stop it first.`);
    if (neededBy.length === 0) continue;
    const others = neededBy.map((other) => (sees(actor, other) ? other.name : "a session of another team"));
    throw new AcpmuxError(
      "session.busy",
      `${name}'s worktree or branch is in use by ${someOf(others)}, so nothing was removed. That must go first.`,
    );
  }
}
