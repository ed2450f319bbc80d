import { readFileSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../config/config-schema.js";
import { AcpmuxError } from "../protocol/errors.js";
import { clock, type Timer, within } from "../system/clock.js";
import { ensureFile, entriesOf } from "../system/files.js";
import type { Home } from "../system/home.js";
import { log } from "../system/log.js";
import { Git, type Shell } from "../workspace/git.js";
import { FarJob, type JobRecord } from "./far-job.js";
import type { LocalMachine } from "./local.js";
import { MirroredCheckout } from "./mirrored-checkout.js";
import { RunnerMachine } from "./runner-machine.js";

/** A job that is ending has this long to send its last changes. */
const LAST_EXCHANGE_MS = 20_000;

/** The jobs that this daemon has on runners, and the checkouts that they have copies of. */
export class Runners {
  readonly place: string;
  private readonly jobs = new Map<string, { job: FarJob; timer?: Timer }>();
  private readonly checkouts = new Map<string, MirroredCheckout>();

  constructor(
    readonly home: Home,
    readonly local: LocalMachine,
    readonly config: () => Config,
  ) {
    this.place = realpathSync(home.dir);
    for (const folder of entriesOf(join(this.place, "jobs"))) {
      try {
        this.register(JSON.parse(readFileSync(join(folder, "job.json"), "utf8")));
      } catch {
        rmSync(folder, { recursive: true, force: true });
      }
    }
  }

  /** A machine for one new job on that runner. */
  machine(name: string): RunnerMachine {
    if (this.config().runners.has(name)) return new RunnerMachine(this, name);
    throw new AcpmuxError(
      "runner.not_found",
      `config.json has no runner "${name}" any more. Put that name back under "runners": it may lead to any machine.`,
    );
  }

  /** The machine of an agent that runs in a job. */
  machineOf(marker: string | undefined): RunnerMachine | undefined {
    const job = this.jobs.get(marker ?? "")?.job;
    return job && new RunnerMachine(this, job.record.runner, job);
  }

  markers(): string[] {
    return [...this.jobs.keys()];
  }

  add(record: JobRecord): FarJob {
    this.forget(record.marker);
    rmSync(this.folderOf(record.marker), { recursive: true, force: true });
    const job = this.register(record);
    ensureFile(join(job.folder, "job.json"), JSON.stringify(record));
    return job;
  }

  /** Resolves once the job has its files. */
  async seed(job: FarJob): Promise<void> {
    const checkout = this.checkoutOf(job);
    if (checkout.jobs.size > 1) await checkout.exchange();
    await checkout.alone(() => job.seed());
    this.exchangeLater(job);
  }

  /** Resolves with whether the job is still there, and so whether its files are home. */
  async exchange(marker: string, isSettled: boolean): Promise<boolean> {
    const job = this.jobs.get(marker)?.job;
    if (!job?.isLive) return false;
    job.isSettled = false;
    await this.checkoutOf(job).exchange();
    job.isSettled = isSettled;
    return job.isLive;
  }

  /** For an agent that works though no turn has begun. */
  unsettle(marker: string): void {
    const job = this.jobs.get(marker)?.job;
    if (job) job.isSettled = false;
  }

  /** Ends a job's agent, and brings home what it has left. Undefined for an agent that is not in a job. */
  windUp(marker: string): Promise<unknown> | undefined {
    const job = this.jobs.get(marker)?.job;
    if (!job?.isLive) return undefined;
    const last = job.ask({ call: "halt" }).then(() => this.exchange(marker, true));
    return within(LAST_EXCHANGE_MS, last).catch(() => {});
  }

  /** For a job whose gateway has gone. */
  forget(marker: string): void {
    const { job, timer } = this.jobs.get(marker) ?? {};
    if (!job) return;
    timer?.cancel();
    job.close();
    this.jobs.delete(marker);
    const root = job.record.trees.checkout;
    const checkout = this.checkoutOf(job);
    checkout.jobs.delete(job);
    rmSync(job.record.socket, { force: true });
    // An exchange may still be writing, and git must go on waiting for it.
    void checkout
      .alone(async () => {
        if (!this.jobs.has(marker)) rmSync(job.folder, { recursive: true, force: true });
      })
      .catch((error) => log("cannot remove a job's folder", error))
      .then(() => this.dropIfIdle(root));
  }

  /** A sandbox's shell, which takes turns with the jobs that have a copy of its checkout. */
  inTurn(root: string, shell: Shell): Shell {
    return {
      ...shell,
      run: (command, options) => {
        const work = () => shell.run(command, options);
        return this.checkoutAt(root)
          .around(work)
          .finally(() => this.dropIfIdle(root));
      },
    };
  }

  private register(record: JobRecord): FarJob {
    const git = new Git(record.trees.checkout, this.local.confinedShell(record.env, record.paths));
    const silenceMs = () => this.config().timeouts.runnerSeconds * 1000;
    // A scheduler may queue a job and a container engine may fetch an image, but a login has nothing to wait for.
    const startMs = () => (this.config().runners.get(record.runner)?.kind === "ssh" ? 2 * silenceMs() : 0);
    const job = new FarJob(record, this.folderOf(record.marker), git, { silenceMs, startMs });
    this.jobs.set(record.marker, { job });
    this.checkoutOf(job).jobs.add(job);
    if (job.isSeeded) this.exchangeLater(job);
    return job;
  }

  /** Within a long turn, and for what a command in the background does after one. */
  private exchangeLater(job: FarJob): void {
    const entry = this.jobs.get(job.record.marker);
    if (entry?.job !== job) return;
    entry.timer = clock.after(this.config().timeouts.checkpointSeconds * 1000, async () => {
      if (job.isLive) await this.checkoutOf(job).exchange();
      this.exchangeLater(job);
    });
  }

  private folderOf(marker: string): string {
    return join(this.place, "jobs", marker);
  }

  private checkoutOf(job: FarJob): MirroredCheckout {
    return this.checkoutAt(job.record.trees.checkout);
  }

  private checkoutAt(root: string): MirroredCheckout {
    const checkout = this.checkouts.get(root) ?? new MirroredCheckout();
    this.checkouts.set(root, checkout);
    return checkout;
  }

  private dropIfIdle(root: string): void {
    if (this.checkouts.get(root)?.isIdle) this.checkouts.delete(root);
  }
}
