/** Who may end, restart and unbar a session, and what a session carries of whoever started it. */

import type { ActorKind } from "../protocol/events.js";
import { assertNotWider, isWiderThanCaller } from "./actors.js";
import { assertMayDrive } from "./remote.js";
import { type Actor, type Settings, type Standing, withLevel } from "./standing.js";

/** Whose stop is on record after `actor` stops a session. A session's stop never replaces the user's. */
export function stopperAfter(current: ActorKind | undefined, actor: Actor): ActorKind {
  return current && actor.kind === "session" ? current : actor.kind;
}

/** A session is barred when it is wider than its parent and has no asking mode. Naming its mode is the way to lift that. */
export function liftsBar(actor: Actor): boolean {
  return actor.kind === "person";
}

export function originOf(actor: Actor, starter: Standing | null): Pick<Standing, "remoteOrigin" | "opener"> {
  return {
    remoteOrigin: actor.kind === "remote" || (starter?.remoteOrigin ?? false),
    opener: actor.kind === "local" ? actor.clientId : undefined,
  };
}

/** Whether the actor's own environment may become an agent's. */
export function givesEnvironment(actor: Actor): boolean {
  return actor.kind === "person" || actor.kind === "local";
}

/** A remote's session does not get the tools that start and steer other sessions. */
export function getsTools(session: Standing): boolean {
  return !session.remoteOrigin;
}

/** Do not wake a wider parent: it would act on text from a narrower caller. */
export function mayWake(actor: Actor, starter: Standing | null, settings: Settings): boolean {
  return starter !== null && !isWiderThanCaller(actor, starter, settings);
}

/**
 * Checks a queued prompt again when its turn begins, since the person may have widened the target after it was sent.
 * A sender that has begun to plan since then wrote the prompt before it did, so its toggle is left out.
 */
export function assertMayStillSend(sender: Actor, target: Standing, settings: Settings): void {
  assertMayDrive(sender, target, settings);
  if (sender.kind !== "session") return;
  const session = withLevel(sender.session, { ...sender.session.level, toggle: null });
  assertNotWider({ kind: "session", session }, target, settings);
}
