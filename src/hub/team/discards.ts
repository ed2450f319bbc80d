import { assertMayRemoveOwn } from "../../authority/land.js";
import { AcpmuxError, someOf } from "../../protocol/errors.js";
import { usersOf } from "../checkouts/making.js";
import { YES_OR_NO } from "../requests/request-view.js";
import type { Requests } from "../requests/requests.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import type { Removal, Stops } from "./stops.js";

const TOPIC = "remove-";

/** A session's removal of its descendants, as when a lead drops an attempt that lost. */
export class Discards {
  constructor(
    private readonly services: Uses<"sessions" | "settings" | "worktrees">,
    private readonly parts: { requests: Requests; stops: Stops },
  ) {}

  /** The call that waited for the person's answer went with the last daemon, so a yes would now remove nothing. */
  recover(): void {
    for (const session of this.services.sessions.all())
      this.parts.requests.withdraw(session, ({ own }) => own?.topic.startsWith(TOPIC) ?? false, "the daemon restarted");
  }

  /** With `force`, their worktrees and branches go too, whatever those hold. It is judged as the caller's own command. */
  async discard(caller: Session, root: Session, force: boolean): Promise<Removal> {
    const { requests, stops } = this.parts;
    const actor = { kind: "session", session: caller } as const;
    const command = `acpmux session rm ${root.name}${force ? " --force" : ""}`;
    this.assertMay(caller, root, force, []);
    const locked = await this.lockedAmong(root.subtree());
    this.assertMay(caller, root, force, locked);
    const names = root.subtree().map(({ name }) => name);
    const outcome = await requests.permit(caller, {
      ...{ topic: `${TOPIC}${root.id} ${force}`, kind: "permission", command, options: YES_OR_NO },
      title: `${force ? "Discard" : "Remove"} ${root.name}`,
      note: `It deletes the transcript${force ? " and any unlanded work" : ""} of ${someOf(names, 10)}.`,
    });
    if (outcome !== "allowed")
      throw new AcpmuxError(
        "permission.person_required",
        `\`${command}\` was ${outcome}, so nothing was removed. Tell the user, who can run it.`,
      );
    const lockedNow = await this.lockedAmong(root.subtree());
    this.assertMay(caller, root, force, lockedNow);
    // What their last turns spent is counted as those end, so they end while the sessions are still there.
    await stops.stop(actor, root);
    this.assertMay(caller, root, force, lockedNow);
    return stops.removeJudged(actor, root, force);
  }

  private assertMay(caller: Session, root: Session, force: boolean, locked: Session[]): void {
    const { sessions, settings } = this.services;
    sessions.get(root.id);
    const leaving = root.subtree().map((session) => {
      const users = session.worktree ? usersOf(this.services, session.worktree, session) : [];
      return {
        session,
        stoppedBy: session.stoppedBy,
        isLanding: session.blocker("landing") !== undefined,
        needsPerson: session.record.report?.needsPerson !== undefined,
        isLocked: force && locked.includes(session),
        neededBy: users.filter((user) => !user.isWithin(root)),
      };
    });
    assertMayRemoveOwn(caller, root, leaving, settings.current);
  }

  private async lockedAmong(members: Session[]): Promise<Session[]> {
    const locked = await Promise.all(
      members.map(({ worktree, environment }) => worktree && this.services.worktrees.isLocked(worktree, environment)),
    );
    return members.filter((_, index) => locked[index]);
  }
}
