import { assertReaches, stopReaches } from "../authority/actors.js";
import { isWithin } from "../authority/paths.js";
import { AcpmuxError } from "../protocol/errors.js";
import type { Agents } from "./agents.js";
import type { Prompts } from "./prompts.js";
import type { Session } from "./session.js";
import { attribution, type Caller, type Sessions } from "./sessions.js";
import type { Turns } from "./turns.js";
import type { Worktrees } from "./worktrees.js";

export interface StopsParts {
  agents: Agents;
  prompts: Prompts;
  sessions: Sessions;
  turns: Turns;
  worktrees: Worktrees;
}

/** Stopping and removing, each for a whole subtree. */
export class Stops {
  constructor(private readonly parts: StopsParts) {}

  /** The subtree is stopped at once; the promise settles when its processes are gone. */
  async stop(actor: Caller, root: Session): Promise<void> {
    const { agents, prompts, sessions, turns } = this.parts;
    assertReaches(actor, root);
    const targets = root.subtree((child) => stopReaches(actor, child));
    // Every queue first, or a slot that one session frees would start the next.
    for (const session of targets.toReversed()) {
      const { record } = session;
      if (!record.stoppedBy) sessions.log(session, { kind: "stopped", ...attribution(actor) });
      if (!record.stoppedBy || actor.kind !== "session") record.stoppedBy = actor.kind;
      session.launching?.abort.abort(new AcpmuxError("session.stopped", `${session.name} was stopped as it started.`));
      turns.dropQueue(session, { outcome: "cancelled", stopReason: "cancelled" });
      sessions.save(session);
    }
    await Promise.all(
      targets.map((session) => {
        turns.cancel(session);
        prompts.withdrawAll(session, "the session was stopped");
        return agents.end(session, { why: "the session was stopped", outcome: "cancelled" });
      }),
    );
  }

  async remove(actor: Caller, root: Session): Promise<{ removed: string[]; kept: string[] }> {
    const { prompts, sessions, turns, worktrees } = this.parts;
    const stopped = this.stop(actor, root);
    const targets = root.subtree().reverse();
    for (const session of targets) {
      turns.forget(session);
      prompts.forget(session);
      sessions.remove(session);
    }
    await stopped;
    const kept = await Promise.all(
      targets.map(({ name, record: { worktree } }) => {
        const user = worktree && sessions.all().find(({ record }) => isWithin(record.cwd, worktree.path));
        return user
          ? `Kept ${name}'s worktree ${worktree.path}: ${user.name} works in it.`
          : worktree && worktrees.remove(worktree);
      }),
    );
    return { removed: targets.map(({ id }) => id), kept: kept.flatMap((note) => note ?? []) };
  }
}
