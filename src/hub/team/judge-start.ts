import { assertKnownFolder } from "../../authority/folders.js";
import type { Sandbox } from "../../authority/order.js";
import { assertMayDrive } from "../../authority/remote.js";
import { assertMayChooseReviewer } from "../../authority/review.js";
import { sandboxAtStart } from "../../authority/sandbox.js";
import type { Level } from "../../authority/standing.js";
import { assertMayAddChild, assertMayCheckOut, boundByCaller, levelAtStart } from "../../authority/start.js";
import { assertNoLinkIn } from "../../machine/globs.js";
import { AcpmuxError } from "../../protocol/errors.js";
import { grantedPaths } from "../levels/granted-paths.js";
import type { Uses } from "../services.js";
import type { Caller, Session } from "../session/session.js";
import type { Draft, StartRequest } from "./start-draft.js";
import { assertCanBeginLater, beginsLater } from "./start-ticket.js";
import { isKnown } from "./trust-gate.js";
import { wantsCheckout } from "./workplace.js";

/** Judges a start, and only then looks at the paths that it names. The draft gains the real paths of its grants. */
export async function vetStart(
  services: Uses<"catalog" | "grants" | "home" | "machine" | "sessions" | "settings" | "trust">,
  actor: Caller,
  request: StartRequest,
  draft: Draft,
): Promise<Level> {
  const level = judgeStart(services, actor, request, draft);
  await assertNoLinkIn(services.machine, draft.work.rules?.autoApprove ?? [], draft.folder, draft.env);
  const isInherited = boundsOf(actor, draft).some((bound) => bound.level.sandbox);
  if (level.sandbox && !isInherited) draft.granted = await grantedPaths(services, level.sandbox.write, draft.env);
  return level;
}

/** Puts a start before every rule that bears on it. Returns the level that it gets, or throws the refusal. */
export function judgeStart(
  services: Uses<"grants" | "sessions" | "settings" | "trust">,
  actor: Caller,
  request: StartRequest,
  draft: Draft,
): Level {
  const { sessions, trust } = services;
  const settings = services.settings.current;
  const { name, policy, mode, personStarted } = request;
  const { starter, harness, defaults, folder, outsideParent, outsideCaller } = draft;
  if (name !== undefined) sessions.assertNameFree(name);
  assertKnownFolder(actor, folder, () => isKnown(services, folder));
  // The starter may have been removed while the request was read.
  if (starter) sessions.get(starter.id);
  // A reviewer is not the starter's choice, so no limit on what it starts may keep one away.
  if (starter && !request.reviewTask) {
    assertMayChooseReviewer(actor, starter, draft.work.review, starter.record.review, settings);
    // A parent reads what its child says, so to start a child under a session is to drive that session.
    if (!personStarted) assertMayDrive(actor, starter, settings);
    if (starter.stoppedBy) {
      throw new AcpmuxError(
        "session.stopped",
        `${starter.name} is stopped, so nothing starts under it. Send it a prompt first.`,
      );
    }
    // A backlog has a limit of its own. Only a session's counts here too, since no agent may get past the person's.
    const isCounted = (child: Session) =>
      !child.stoppedBy && !child.isReviewer && child.record.ticket?.phase !== "landed";
    const children = request.entry && actor.kind !== "session" ? [] : [...starter.children].filter(isCounted);
    assertMayAddChild(starter, children.length, settings);
  }
  if (beginsLater(draft)) assertCanBeginLater(draft);
  const child = { family: harness.family.name, modes: harness.family.modes, outsideParent };
  const folderTrusted = trust.covers(folder);
  const sandbox = request.isTrial ? undefined : sandboxFor(services, actor, draft);
  if (wantsCheckout(draft, sandbox !== undefined)) assertMayCheckOut(actor, folder, outsideCaller, folderTrusted);
  const level = levelAtStart(
    {
      actor,
      starter,
      child,
      named: { policy, mode },
      defaults,
      folderTrusted,
      sandbox,
      rules: draft.work.rules,
    },
    settings,
  );
  if (actor.kind !== "session" || actor.session === starter) return level;
  return boundByCaller(actor.session, { ...child, outsideParent: outsideCaller, level }, settings);
}

/** The sessions that a new one comes from, whose sandboxes it stays within. */
export function boundsOf(actor: Caller, { starter, source }: Draft): Session[] {
  return [starter, source, actor.kind === "session" ? actor.session : null].flatMap((session) => session ?? []);
}

function sandboxFor(
  { grants, settings }: Uses<"grants" | "settings">,
  actor: Caller,
  draft: Draft,
): Sandbox | undefined {
  const { work, starter, granted } = draft;
  const bounds = boundsOf(actor, draft);
  const sandbox = sandboxAtStart(actor, work.sandbox, bounds, settings.current);
  if (!sandbox || bounds.some(({ level }) => level.sandbox)) return sandbox;
  const ofTeam = starter ? grants.of(starter.root.id).hosts : [];
  return { hosts: [...new Set([...sandbox.hosts, ...ofTeam])], write: granted ?? sandbox.write };
}
