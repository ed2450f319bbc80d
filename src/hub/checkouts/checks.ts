import { join } from "node:path";
import { newId } from "../../identity/tokens.js";
import { someOf } from "../../protocol/errors.js";
import { LIMITS } from "../../protocol/limits.js";
import { pathsOfClone } from "../../sandbox/sandbox-paths.js";
import { clock, type Timer } from "../../system/clock.js";
import { inheritable } from "../../system/environment.js";
import { log } from "../../system/log.js";
import { environmentForCheck } from "../../workspace/check-environment.js";
import type { Checkout } from "../../workspace/checkout.js";
import { CleanCheckout } from "../../workspace/clean-checkout.js";
import { uncommittedPaths } from "../../workspace/diff.js";
import type { ProjectFile } from "../../workspace/project-file.js";
import { projectOfGitDir, worktreesOf } from "../../workspace/repository.js";
import type { Sandboxes } from "../agent/sandboxes.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import { originAt } from "./making.js";
import { type CommandResult, endOfOutput, type ProjectCommand, type ProjectCommands } from "./project-commands.js";

/** One run of a project's check. All of its `workers` are confined alike. */
export interface Trial {
  workers: [{ worker: Session; checkout: Checkout }, ...{ worker: Session; checkout: Checkout }[]];
  /** The same for the trials that may use one clean checkout, one after the other. */
  terms: string;
  project: ProjectFile & { check: string };
  tip: string;
  commit: string;
  paths: string[];
  /** For the transcripts. */
  place: string;
  /** A stop ends only a command that is running, so this is asked before each begins. */
  isCalledOff(): boolean;
}

/** Why a check did not pass. If the step that failed is the setup, the check has not run. */
export interface Failure {
  step: "setup" | "check";
  /** The command and the end of its output. */
  text: string;
}

class SetupFailed extends Error {}

/** Runs a project's check where no agent has a say, and keeps each clean checkout warm for the next. */
export class Checks {
  private readonly idle = new Map<string, { clean: CleanCheckout; timer: Timer }>();

  constructor(
    private readonly services: Uses<"machine" | "sessions" | "worktrees">,
    private readonly commands: ProjectCommands,
    private readonly sandboxes: Sandboxes,
  ) {}

  async inCleanCheckout(trial: Trial): Promise<Failure | undefined> {
    const [{ worker: session, checkout }] = trial.workers;
    const clean = this.take(trial);
    const paths = pathsOfClone({ path: clean.git.folder, gitDir: checkout.worktree.gitDir });
    const within = { paths, home: clean.home, cache: clean.cache };
    return this.commands
      .inOneJob({ session, within, isWanted: () => !trial.isCalledOff() }, (job) =>
        this.check(trial, clean, { within, job }),
      )
      .finally(() => this.putBack(trial.terms, clean));
  }

  private async check(
    trial: Trial,
    clean: CleanCheckout,
    { within, job }: Pick<ProjectCommand, "within" | "job">,
  ): Promise<Failure | undefined> {
    const { machine } = this.services;
    const { workers, project, tip, commit, paths, place } = trial;
    const [{ worker, checkout }] = workers;
    const { gitDir } = checkout.worktree;
    // What the setup made went with the last job.
    if (job && project.setup) clean.cool();
    const cwd = clean.git.folder;
    const { env, leftOut } = await this.environmentFor(worker, checkout, cwd);
    const sandbox = this.sandboxes.of(worker, "");
    const told = workers.map((each) => each.worker);
    const run = async (step: "setup" | "check", command: string) =>
      trial.isCalledOff()
        ? { passed: false, output: "It was called off." }
        : this.commands.run({ session: worker, step, command, cwd, env, within, told, place, job });
    const top = projectOfGitDir(gitDir);
    try {
      await clean.prepare({
        ...{ commit, tip, paths, setup: project.setup || undefined },
        sources: [checkout, ...workers.slice(1).map((each) => each.checkout)],
        project: top === gitDir ? undefined : originAt(this.services, top, worker.environment).git,
        async makeHome() {
          if (sandbox) await machine.sandboxes.create({ ...sandbox, ...within, outerEnv: env });
        },
        async runSetup(command) {
          const result = await run("setup", command);
          if (!result.passed) throw new SetupFailed(describe(command, result, leftOut));
        },
      });
      const result = await run("check", project.check);
      if (!result.passed) return { step: "check", text: describe(project.check, result, leftOut) };
      return describeRewrites(await clean.rewritten());
    } catch (error) {
      if (error instanceof SetupFailed) return { step: "setup", text: error.message };
      throw error;
    }
  }

  /** For a project that cannot pass anywhere else. The worker's checkout holds the commit to check. */
  async inWorktree(worker: Session, checkout: Checkout, command: string): Promise<Failure | undefined> {
    const cwd = checkout.worktree.path;
    const { env, leftOut } = await this.environmentFor(worker, checkout, cwd);
    const isWanted = () => !worker.stoppedBy && worker.blocker("landing") !== undefined;
    const result = await this.commands.inOneJob({ session: worker, isWanted }, async (job) => {
      const setup = job && worker.record.jobSetup?.command;
      if (setup) await this.commands.setUp(worker, checkout, setup, job);
      return this.commands.run({ session: worker, step: "check", command, cwd, env, job });
    });
    if (!result.passed) return { step: "check", text: describe(command, result, leftOut) };
    return describeRewrites(await uncommittedPaths(checkout.git, "--ignore-submodules=all"));
  }

  /** After a failure that is held against a worker, the next check trusts nothing that an earlier setup made. */
  cool(terms: string): void {
    this.idle.get(terms)?.clean.cool();
  }

  /** Removes the clean checkouts that no check is using. */
  async removeIdle(): Promise<void> {
    await Promise.all([...this.idle.keys()].map((terms) => this.remove(terms)));
  }

  private async environmentFor(worker: Session, { repository }: Checkout, own: string) {
    const checkouts = [...(await worktreesOf(repository)).map(({ path }) => path), ...this.services.worktrees.paths()];
    return environmentForCheck(inheritable(worker.environment), own, checkouts);
  }

  private take({ terms, workers: [{ worker, checkout }] }: Trial): CleanCheckout {
    const { machine, worktrees } = this.services;
    const found = this.idle.get(terms);
    found?.timer.cancel();
    this.idle.delete(terms);
    if (found) return found.clean;
    const { gitDir, clone } = checkout.worktree;
    const path = join(worktrees.checks, clone ? "sandboxed" : "open", newId("check-"));
    const git = machine.git(
      join(path, "checkout"),
      worker.environment,
      clone ? pathsOfClone({ path, gitDir }) : undefined,
    );
    return new CleanCheckout(git);
  }

  private putBack(terms: string, clean: CleanCheckout): void {
    this.idle.set(terms, {
      clean,
      timer: clock.after(LIMITS.warmCheckoutSeconds * 1000, () => void this.remove(terms)),
    });
    for (const oldest of [...this.idle.keys()].slice(0, -LIMITS.warmCheckouts)) void this.remove(oldest);
  }

  private async remove(terms: string): Promise<void> {
    const found = this.idle.get(terms);
    found?.timer.cancel();
    this.idle.delete(terms);
    await found?.clean.remove().catch((error) => log("cannot remove a clean checkout", error));
  }
}

function describe(command: string, result: CommandResult, leftOut: string[]): string {
  const why = `\n${someOf(leftOut)} was left off its PATH, because it leads into another checkout. Have the setup in .acpmux.json make what the check needs.`;
  return `$ ${command}\n${endOfOutput(result)}${leftOut.length > 0 ? why : ""}`;
}

function describeRewrites(paths: string[]): Failure | undefined {
  if (paths.length === 0) return undefined;
  const text = `The check changed ${someOf(paths, 10)}, so it did not pass on what would land. Run it in the worker's checkout, and land again.`;
  return { step: "check", text };
}
