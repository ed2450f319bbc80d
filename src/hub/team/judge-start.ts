import { assertKnownFolder } from "../../authority/folders.js";
import { assertMayDrive } from "../../authority/remote.js";
import type { Level } from "../../authority/standing.js";
import { assertMayCheckOut, assertRoomUnder, boundByCaller, levelAtStart } from "../../authority/start.js";
import { AcpmuxError } from "../../protocol/errors.js";
import type { Core } from "../parts.js";
import type { Caller } from "../session/session.js";
import type { Draft, StartRequest } from "./start-draft.js";
import { isKnown } from "./trust-gate.js";

/** Puts a start before every rule that bears on it. Returns the level that it gets, or throws the refusal. */
export function judgeStart(core: Core, actor: Caller, request: StartRequest, draft: Draft): Level {
  const { sessions, trust } = core;
  const settings = core.settings.current;
  const { name, policy, mode, personStarted, worktree } = request;
  const { starter, harness, defaults, folder, outsideParent, outsideCaller } = draft;
  if (name !== undefined) sessions.assertNameFree(name);
  assertKnownFolder(actor, folder, () => isKnown(core, folder));
  if (starter) {
    // It may have been removed while the request was read.
    sessions.get(starter.id);
    // A parent reads what its child says, so to start a child under a session is to drive that session.
    if (!personStarted) assertMayDrive(actor, starter, settings);
    if (starter.stoppedBy) {
      throw new AcpmuxError(
        "session.stopped",
        `${starter.name} is stopped, so nothing starts under it. Send it a prompt first.`,
      );
    }
    assertRoomUnder(starter, [...starter.children].filter((child) => !child.stoppedBy).length, settings);
  }
  const child = { family: harness.family.name, modes: harness.family.modes, outsideParent };
  const folderTrusted = trust.covers(folder);
  if (worktree) assertMayCheckOut(actor, folder, outsideCaller, folderTrusted);
  const level = levelAtStart({ actor, starter, child, named: { policy, mode }, defaults, folderTrusted }, settings);
  if (actor.kind !== "session" || actor.session === starter) return level;
  return boundByCaller(actor.session, { ...child, outsideParent: outsideCaller, level }, settings);
}
