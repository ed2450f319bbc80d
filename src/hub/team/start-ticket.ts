/** What `after` and `land` mean for a new session. */

import { AcpmuxError } from "../../protocol/errors.js";
import { isWithin } from "../../protocol/paths.js";
import type { Uses } from "../services.js";
import type { Blocker } from "../session/gate.js";
import type { SessionRecord } from "../session/record.js";
import { hasDelivered } from "../session/ticket-state.js";
import type { Draft, StartRequest } from "./start-draft.js";

export function beginsLater({ work }: Draft): boolean {
  return Boolean(work.land || work.after?.length);
}

export function assertCanBeginLater({ work, starter, source, folder }: Draft): void {
  const refuse = (why: string) => new AcpmuxError("request.invalid", why);
  if (work.base !== undefined || source)
    throw refuse(
      "A session with `after` or `land` begins from its parent's branch as that is then, so it has no base and is no fork.",
    );
  if (work.land && work.worktree === false)
    throw refuse("Only a worktree can be landed. Leave out --no-worktree, or --land.");
  if (work.land && !(starter?.worktree && isWithin(folder, starter.worktree.path)))
    throw refuse(
      "acpmux lands by itself only on a parent's own worktree, and never on the person's branch. Start it under a " +
        "session that has a worktree, in that session's folder, or use `acpmux backlog`.",
    );
}

/** A backlog gives its tickets' ids, since some of those that one waits for have yet to be made. */
export function planOf(
  { sessions }: Uses<"sessions">,
  { entry, backlog }: StartRequest,
  { work, starter }: Draft,
): { fields: Pick<SessionRecord, "ticket" | "after" | "backlog">; blockers: Blocker[] } {
  const after = entry ? work.after : work.after?.map((name) => sessions.get(name).id);
  const awaited = (after ?? []).map((id) => sessions.withId(id));
  const ancestor = awaited.find((each) => each && starter?.isWithin(each));
  if (ancestor)
    throw new AcpmuxError(
      "request.invalid",
      `${ancestor.name} lands after its sub-sessions, so none of them can wait for it.`,
    );
  return {
    fields: {
      after: after?.length ? [...new Set(after)] : undefined,
      backlog,
      ticket: work.land ? { phase: "waiting", key: entry?.key, written: entry?.written } : undefined,
    },
    blockers: [
      ...(awaited.some((each) => !each || !hasDelivered(each)) ? [{ reason: "after" } as const] : []),
      ...(work.land ? [{ reason: "line" } as const] : []),
    ],
  };
}
