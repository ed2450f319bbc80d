import { assertReaches, stopReaches } from "../../authority/actors.js";
import { stopperAfter } from "../../authority/life-cycle.js";
import { isWithin } from "../../authority/paths.js";
import { AcpmuxError } from "../../protocol/errors.js";
import type { Worktrees } from "../../workspace/worktrees.js";
import type { Agents } from "../agent/agents.js";
import type { Core } from "../parts.js";
import type { Requests } from "../requests/requests.js";
import { attribution, type Caller, type Session } from "../session/session.js";
import { CANCELLED } from "../turns/outcomes.js";
import type { PromptQueue } from "../turns/prompt-queue.js";
import type { Turns } from "../turns/turns.js";

export interface StopsParts {
  agents: Agents;
  queue: PromptQueue;
  requests: Requests;
  turns: Turns;
  worktrees: Worktrees;
}

/** Stopping and removing, each for a whole subtree. */
export class Stops {
  constructor(
    private readonly core: Core,
    private readonly parts: StopsParts,
  ) {}

  /** The subtree is stopped at once, or a refusal is thrown at once. The promise settles when its processes are gone. */
  stop(actor: Caller, root: Session): Promise<unknown> {
    const { agents, requests, turns } = this.parts;
    assertReaches(actor, root);
    const targets = root.subtree((child) => stopReaches(actor, child));
    // Every gate is closed first, or a slot that one session frees would start the next.
    for (const session of targets.toReversed()) {
      const { stoppedBy } = session;
      const event = stoppedBy ? undefined : ({ kind: "stopped", ...attribution(actor) } as const);
      this.core.sessions.apply(session, {
        type: "gate_closed",
        closure: { reason: "stopped", by: stopperAfter(stoppedBy, actor) },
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
        return agents.end(session, { why: "the session was stopped", outcome: "cancelled" });
      }),
    );
  }

  async remove(actor: Caller, root: Session): Promise<{ removed: string[]; kept: string[] }> {
    const { events, sessions } = this.core;
    const { queue, requests, worktrees } = this.parts;
    const stopped = this.stop(actor, root);
    // Whoever follows a turn is told how it ended before the journal goes.
    events.drain();
    const targets = root.subtree().reverse();
    for (const session of targets) {
      queue.forget(session);
      requests.forget(session);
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
