import { JobLost } from "../../machine/far-job.js";
import type { Machine } from "../../machine/machine.js";
import type { RunnerMachine } from "../../machine/runner-machine.js";
import { AcpmuxError } from "../../protocol/errors.js";
import { LIMITS } from "../../protocol/limits.js";
import { LOCAL_RUNNER } from "../../protocol/runners.js";
import { clock, sleep, type Timer } from "../../system/clock.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import { type Agents, processesGone } from "./agents.js";
import { byLongestRest, hasRoomHere, liveHere } from "./room.js";

/** How often a session that waits looks for room, and how long a job may take to start before it counts as queued. */
const LOOK_MS = 1000;
/** A runner that has lost a job comes last in its pools for this long. */
const SHUNNED_MS = 60_000;
/** A job that has lasted this long has got somewhere, so its loss is not one more in a row. */
const PROGRESS_MS = 600_000;
/** For comparing the load of a machine that has no `max`. */
const USUAL_MAX = 100;

/** Where a session's agent is, or this machine while it has none. */
export function machineOf({ machine, runners }: Uses<"machine" | "runners">, session: Session): Machine {
  return runners.machineOf(session.record.agent?.id) ?? machine;
}

/** Chooses a runner for each job, and another when one is lost. Within a runner, its engine places and queues. */
export class Placement {
  /** The runner of each session that has an agent in a pool, or is getting one. */
  private readonly seats = new Map<Session, string>();
  /** For each job that has not started, the runners that it waits for. */
  private readonly waiting = new Set<readonly string[]>();
  private readonly losses = new WeakMap<Session, { count: number; at: number }>();
  private readonly lostAt = new Map<string, number>();
  private timer: Timer | undefined;

  constructor(
    private readonly services: Uses<"config" | "events" | "runners" | "sessions" | "settings">,
    private readonly agents: Agents,
  ) {}

  readonly reactions: Reactions = {
    // A job keeps its place until it has sent its last files and ended.
    agent_gone: ({ session }) =>
      session.agentState.phase === "launching" || void processesGone(session)?.then(() => this.seats.delete(session)),
    launch_failed: ({ session }) => this.seats.delete(session),
    turn_ended: ({ session }) => this.losses.delete(session),
    agent_update: ({ session: { record } }) =>
      record.agent?.worksUnprompted && this.services.runners.unsettle(record.agent.id),
  };

  recover(): void {
    const { sessions } = this.services;
    for (const session of sessions.all()) {
      const { on, agent, runner = LOCAL_RUNNER } = session.record;
      if (on && agent) this.seats.set(session, runner);
      if (session.blocker("runner")) sessions.apply(session, { type: "gate_opened", reason: "runner" });
    }
  }

  /** Waits until one of the session's runners has room. Resolves with nothing where that is this machine. */
  async seat(session: Session, signal: AbortSignal): Promise<RunnerMachine | undefined> {
    const { runners, sessions } = this.services;
    const { on } = session.record;
    if (!on) return undefined;
    this.seats.delete(session);
    const take = () => {
      const name = this.withRoomFor(session, on);
      if (name) this.seats.set(session, name);
      return name;
    };
    const name =
      take() ??
      (await this.whileWaiting(session, on, async () => {
        for (;;) {
          await sleep(LOOK_MS);
          signal.throwIfAborted();
          const found = take();
          if (found) return found;
        }
      }));
    const runner = name === LOCAL_RUNNER ? undefined : name;
    sessions.apply(session, { type: "placed", runner });
    return runner === undefined ? undefined : runners.machine(runner);
  }

  /** For a job that the engine may queue. No timeout runs meanwhile. */
  whileQueued<Result>(session: Session, machine: RunnerMachine, work: () => Promise<Result>): Promise<Result> {
    // A slow login or container is waiting for no place, so no agent has to give one up.
    const hasQueue = this.services.config.current.runners.get(machine.name)?.kind === "command";
    return this.whileWaiting(session, hasQueue ? [machine.name] : [], work);
  }

  /** A setup or a check takes no place under `max`, or the agents that wait for it could keep it out. */
  forCommand({ record: { on = [], runner } }: Session): RunnerMachine | undefined {
    const [name = LOCAL_RUNNER] = this.soundFirst(
      this.configured(runner && on.includes(runner) ? [runner, ...on] : on),
    );
    return name === LOCAL_RUNNER ? undefined : this.services.runners.machine(name);
  }

  /** Does the work again when its job is lost, until that has happened too often in a row. */
  async despiteLosses<Result>(session: Session, work: () => Promise<Result>, isWanted: () => boolean): Promise<Result> {
    for (;;) {
      try {
        return await work();
      } catch (error) {
        if (!(error instanceof JobLost) || !isWanted()) throw error;
        const refusal = this.noteLoss(session, error);
        if (refusal) throw refusal;
        await this.whileWaiting(session, [], () => sleep(LOOK_MS * 2 ** ((this.losses.get(session)?.count ?? 1) - 1)));
        if (!isWanted()) throw error;
      }
    }
  }

  /** Returns the error to end with, if the session is not to try again. */
  noteLoss(session: Session, { runner, why }: JobLost): AcpmuxError | undefined {
    const at = clock.now();
    const earlier = this.losses.get(session);
    const count = earlier && at - earlier.at < PROGRESS_MS ? earlier.count + 1 : 1;
    this.lostAt.set(runner, at);
    this.losses.set(session, { count, at });
    if (count < LIMITS.jobLosses) return undefined;
    this.losses.delete(session);
    return new AcpmuxError(
      "runner.failed",
      `${session.name} lost ${count} jobs in a row, the last on ${runner}: ${why}. \`acpmux runner check ${runner}\` says what it lacks. Then try again.`,
    );
  }

  /** The first runner of the pool that has room. Among plain ssh machines, the one that is least full. */
  private withRoomFor(session: Session, on: readonly string[]): string | undefined {
    const { runners } = this.services.config.current;
    const root = session.record.sandboxPaths?.root;
    const [, ofSharer] = [...this.seats].find(([{ record }]) => record.sandboxPaths?.root === root) ?? [];
    if (ofSharer) return ofSharer;
    const taken = [...this.seats.values()];
    const countOn = (name: string) => taken.filter((each) => each === name).length;
    const others = () =>
      liveHere(this.services).filter((each) => each !== session && (!each.record.on || this.seats.has(each)));
    const hasRoom = (name: string) =>
      name === LOCAL_RUNNER
        ? hasRoomHere(this.services, others())
        : countOn(name) < (runners.get(name)?.max ?? Infinity);
    const free = this.soundFirst(this.configured(on).filter(hasRoom));
    const [first] = free;
    if (first === undefined || runners.get(first)?.kind !== "ssh") return first;
    const loadOf = (name: string) => countOn(name) / (runners.get(name)?.max ?? USUAL_MAX);
    const isAlike = (name: string) =>
      runners.get(name)?.kind === "ssh" && this.isShunned(name) === this.isShunned(first);
    return free.filter(isAlike).sort((one, other) => loadOf(one) - loadOf(other))[0];
  }

  /** A pool does without the runners that config.json has lost. If that is all of them, they stay, for the error to name. */
  private configured(on: readonly string[]): readonly string[] {
    const left = on.filter((name) => name === LOCAL_RUNNER || this.services.config.current.runners.has(name));
    return left.length > 0 ? left : on;
  }

  private soundFirst(names: readonly string[]): string[] {
    return names.toSorted((one, other) => +this.isShunned(one) - +this.isShunned(other));
  }

  private isShunned(name: string): boolean {
    return clock.now() - (this.lostAt.get(name) ?? -Infinity) < SHUNNED_MS;
  }

  /** A wait that is over at once is not shown. */
  private async whileWaiting<Result>(
    session: Session,
    on: readonly string[],
    work: () => Promise<Result>,
  ): Promise<Result> {
    const { sessions } = this.services;
    const entry = [...on];
    const shown = clock.after(LOOK_MS / 2, () =>
      sessions.apply(session, { type: "gate_closed", blocker: { reason: "runner" } }),
    );
    const counted = clock.after(LOOK_MS * 3, () => {
      this.waiting.add(entry);
      this.makeRoom();
    });
    try {
      return await work();
    } finally {
      shown.cancel();
      counted.cancel();
      this.waiting.delete(entry);
      if (session.blocker("runner")) sessions.apply(session, { type: "gate_opened", reason: "runner" });
    }
  }

  /** An agent at rest holds a place that a job waits for, and may itself be waiting for that job's check. */
  private makeRoom(): void {
    this.timer?.cancel();
    const seated = [...this.seats.keys()];
    const leaving = seated.filter(({ agentState }) => agentState.phase === "ending");
    const spare = [...leaving, ...byLongestRest(seated).filter(({ jobs }) => jobs === 0)];
    for (const on of this.waiting) {
      const holder = spare.find((each) => on.includes(this.seats.get(each) ?? ""));
      if (!holder) continue;
      spare.splice(spare.indexOf(holder), 1);
      void this.agents.end(holder, {
        why: "it was idle, and its place on the runner was needed",
        outcome: "cancelled",
      });
    }
    this.timer = this.waiting.size > 0 ? clock.after(LOOK_MS * 3, () => this.makeRoom()) : undefined;
  }
}
