import type { Job, Signal } from "../../harness/observer.js";
import { isResting } from "../../protocol/states.js";
import type { Timer } from "../../system/clock.js";
import { clock } from "../../system/clock.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import { machineOf } from "./placement.js";

const CHECK_MS = 5000;
/** An agent that goes on by itself does so well within this time. */
const BETWEEN_STEPS_MS = 1000;

/** Keeps track of what an agent does outside its turns: jobs that it left running, and work that those set off. */
export class Background {
  private readonly checks = new Map<Session, Timer>();
  private readonly rests = new Map<Session, Timer>();

  constructor(private readonly services: Uses<"events" | "machine" | "runners" | "sessions">) {}

  readonly reactions: Reactions = {
    agent_signal: ({ session, signal }) => this.take(session, signal),
    // Before the turn ends, so that the session is not idle in between.
    agent_answered: ({ session, turn, report }) => {
      if (report.goesOn && session.record.turn?.startSeq === turn)
        this.services.sessions.apply(session, { type: "own_work_began" });
    },
  };

  recover(): void {
    for (const session of this.services.sessions.all()) this.checkLater(session);
  }

  private take(session: Session, signal: Signal): void {
    const jobs = Object.entries(session.record.agent?.jobs ?? {});
    const without = (id: string | undefined) => jobs.filter(([each]) => each !== id);
    switch (signal.type) {
      case "job_began":
        if (signal.job.kind === "unlisted" && jobs.some(([id]) => id === signal.id)) return;
        return void this.keep(session, [...without(signal.id), [signal.id, signal.job]]);
      case "job_ended":
        return void (jobs.some(([id]) => id === signal.id) && this.keep(session, without(signal.id)));
      case "tasks_listed":
        return void this.keep(session, [
          ...jobs.filter(([, { kind }]) => !kind),
          ...signal.ids.map((id): [string, Job] => [id, { kind: "task" }]),
        ]);
      case "task_handled":
        this.keep(session, without(jobs.find(([, { kind }]) => kind === "unlisted")?.[0]));
        // An agent that does not say when it works has still just finished something.
        if (isResting(session.state)) this.services.events.emit("own_work_ended", { session });
        return;
      case "working":
        this.rests.get(session)?.cancel();
        this.rests.delete(session);
        if (signal.working || !signal.mayGoOn) this.setWorking(session, signal.working);
        else if (session.record.agent?.worksUnprompted) this.restSoon(session);
    }
  }

  private restSoon(session: Session): void {
    const rest = () => {
      this.rests.delete(session);
      this.setWorking(session, false);
    };
    this.rests.set(session, clock.after(BETWEEN_STEPS_MS, rest));
  }

  private setWorking(session: Session, working: boolean): void {
    const { turn, agent } = session.record;
    if (turn || !agent?.ready || Boolean(agent.worksUnprompted) === working) return;
    this.services.sessions.apply(session, { type: working ? "own_work_began" : "own_work_ended" });
    if (!working) this.services.events.emit("own_work_ended", { session });
  }

  private keep(session: Session, jobs: [string, Job][]): void {
    this.services.sessions.apply(session, { type: "jobs_listed", jobs: Object.fromEntries(jobs) });
    this.checkLater(session);
  }

  /** Nothing announces the end of a timer or of a bare process. */
  private checkLater(session: Session): void {
    const needsCheck = Object.values(session.record.agent?.jobs ?? {}).some(({ until, pid }) => until || pid);
    if (needsCheck && !this.checks.has(session))
      this.checks.set(
        session,
        clock.after(CHECK_MS, () => void this.check(session)),
      );
  }

  private async check(session: Session): Promise<void> {
    const { id = "", jobs: before = {} } = session.record.agent ?? {};
    const alive = Object.values(before).some(({ pid }) => pid)
      ? await machineOf(this.services, session).processes(id)
      : [];
    const over = Object.keys(before).filter((key) => {
      const { until = Number.POSITIVE_INFINITY, pid } = before[key] ?? {};
      return until < clock.now() || (pid !== undefined && !alive.includes(pid));
    });
    this.checks.delete(session);
    if (over.length === 0) return this.checkLater(session);
    this.keep(
      session,
      Object.entries(session.record.agent?.jobs ?? {}).filter(([key]) => !over.includes(key)),
    );
  }
}
