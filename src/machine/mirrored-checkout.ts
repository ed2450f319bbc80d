import type { FarJob } from "./far-job.js";

/**
 * A checkout that jobs have copies of. Git here and an exchange with them take turns: git sees what the agent has just
 * done, the agent gets what git did, and no exchange runs while a program that the sandbox may have planted does.
 */
export class MirroredCheckout {
  readonly jobs = new Set<FarJob>();
  private readonly running = new Set<Promise<unknown>>();
  /** The exchange that all who ask in this task share. */
  private next: Promise<void> | undefined;
  private last: Promise<unknown> = Promise.resolve();
  /** How many pieces of work wait to run alone, or do. */
  private users = 0;

  get isIdle(): boolean {
    return this.jobs.size === 0 && this.running.size === 0 && this.users === 0;
  }

  /** Runs git. The two ends of a pipe come in the same task, and so go in together. */
  async around<Result>(work: () => Promise<Result>): Promise<Result> {
    const isAtWork = () => [...this.jobs].some((job) => job.isLive && !job.isSettled);
    const turn = (isAtWork() ? this.exchange() : this.last).then(work);
    const over = turn.catch(() => {});
    this.running.add(over);
    const result = await turn.finally(() => this.running.delete(over));
    // A job at rest gets the changes before its next turn.
    if (isAtWork()) await this.exchange();
    return result;
  }

  /** Resolves when every job that is still live has the same files as this machine. */
  exchange(): Promise<void> {
    if (this.next) return this.next;
    const next = this.alone(async () => {
      const jobs = [...this.jobs].filter((job) => job.isLive);
      // What the last job brings has yet to reach the others.
      for (const job of [...jobs, ...jobs.slice(0, -1)]) await job.exchange().catch(() => {});
    });
    this.next = next;
    queueMicrotask(() => {
      if (this.next === next) this.next = undefined;
    });
    return next;
  }

  /** Runs once all that came before has ended, and before anything that comes later. */
  alone(work: () => Promise<void>): Promise<void> {
    this.users++;
    const done = Promise.all([this.last, ...this.running])
      .then(work)
      .finally(() => this.users--);
    this.last = done.catch(() => {});
    return done;
  }
}
