import { assertReaches, stopReaches } from "../../authority/actors.js";
import { assertMayDiscardWork } from "../../authority/land.js";
import { stopperAfter } from "../../authority/life-cycle.js";
import { AcpmuxError, hasReason } from "../../protocol/errors.js";
import { within } from "../../system/clock.js";
import type { Agents } from "../agent/agents.js";
import type { Lands } from "../checkouts/lands.js";
import type { Leftovers } from "../checkouts/leftovers.js";
import type { ProjectCommands } from "../checkouts/project-commands.js";
import type { Requests } from "../requests/requests.js";
import type { Uses } from "../services.js";
import { attribution, type Caller, type Session } from "../session/session.js";
import { CANCELLED } from "../turns/outcomes.js";
import type { PromptQueue } from "../turns/prompt-queue.js";
import type { Turns } from "../turns/turns.js";

export interface StopsParts {
  agents: Agents;
  queue: PromptQueue;
  requests: Requests;
  turns: Turns;
  projectCommands: ProjectCommands;
  lands: Lands;
  leftovers: Leftovers;
}

export interface Removal {
  removed: string[];
  /** Why each worktree that stays was kept. */
  kept: string[];
}

const ERASE_WAIT_MS = 5000;

/** Stopping and removing, each for a whole subtree. */
export class Stops {
  constructor(
    private readonly services: Uses<"events" | "grants" | "machine" | "sessions" | "settings" | "store" | "worktrees">,
    private readonly parts: StopsParts,
  ) {}

  /** The subtree is stopped at once, or a refusal is thrown at once. The promise settles when its processes are gone. */
  stop(actor: Caller, root: Session): Promise<unknown> {
    const { agents, projectCommands, requests, turns } = this.parts;
    assertReaches(actor, root);
    const targets = root.subtree((child) => stopReaches(actor, child));
    // Every gate is closed first, or a slot that one session frees would start the next.
    for (const session of targets.toReversed()) {
      const { stoppedBy } = session;
      const event = stoppedBy ? undefined : ({ kind: "stopped", ...attribution(actor) } as const);
      this.services.sessions.apply(session, {
        type: "gate_closed",
        blocker: { reason: "stopped", by: stopperAfter(stoppedBy, actor) },
        event,
      });
    }
    return Promise.all(
      targets.map((session) => {
        const { agentState, name } = session;
        if (agentState.phase === "launching")
          agentState.abort.abort(new AcpmuxError("session.stopped", `${name} was stopped as it started.`));
        turns.dropQueue(session, CANCELLED);
        turns.cancel(session);
        requests.withdrawAll(session, "the session was stopped");
        const runsCommand = session.blocker("setup") || session.blocker("landing") || session.blocker("shell");
        this.services.events.emit("stopped", { session });
        return Promise.all([
          agents.end(session, { why: "the session was stopped", outcome: "cancelled" }),
          runsCommand && projectCommands.end(session),
        ]);
      }),
    );
  }

  /** With `force`, worktrees go even if they hold work. */
  async remove(actor: Caller, root: Session, force = false): Promise<Removal> {
    if (force) assertMayDiscardWork(actor, `acpmux session rm ${root.name} --force`, this.services.settings.current);
    return this.removeJudged(actor, root, force);
  }

  /** For a caller that has judged who may lose what. */
  async removeJudged(actor: Caller, root: Session, force: boolean): Promise<Removal> {
    const { events, grants, machine, sessions, worktrees } = this.services;
    const { lands, leftovers, queue, requests } = this.parts;
    const stopped = this.stop(actor, root);
    // Whoever follows a turn is told how it ended before the journal goes.
    await events.settled();
    const targets = root.subtree().reverse();
    for (const session of targets) {
      queue.forget(session);
      requests.forget(session);
      grants.remove(session.id);
      if (session.worktree) worktrees.setReleased(session.worktree, true);
      sessions.remove(session);
    }
    await stopped;
    const kept: string[] = [];
    for (const session of targets) {
      await lands.over(session);
      const why = session.worktree && (await leftovers.discard(session.worktree, session.environment, force));
      if (why) kept.push(why);
      // The first session of a team holds its cache, sandboxed or not.
      if (session.level.sandbox || (!session.parent && targets.length > 1)) await machine.sandboxes.remove(session.id);
    }
    // A long transcript goes on being erased afterwards. On a full disk the next removal, or the next day, does it.
    const erased = this.services.store.eraser.erase().catch((error) => {
      if (hasReason(error, "database.damaged")) throw error;
    });
    await within(ERASE_WAIT_MS, erased);
    return { removed: targets.map(({ id }) => id), kept };
  }
}
