import { createHash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import type { Runner } from "../config/runners.js";
import { AcpmuxError } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";
import { type Parcel, readParcel, startingWords } from "../runner/bootstrap.js";
import {
  type Call,
  JOB_LOST,
  JOB_NODE,
  JOB_PROGRAMS,
  JOB_TOOL_SERVER,
  type JobOrders,
  type JobPlan,
} from "../runner/job.js";
import { INNER_HOME, INNER_SOCKET } from "../sandbox/plan.js";
import { AGENT_MARKER, inheritable } from "../system/environment.js";
import { socketPath } from "../system/home.js";
import { ownFolder } from "../system/programs.js";
import { type Invocation, launch } from "../system/run.js";
import { clientEnvironment, jobCommand } from "./engines.js";
import { type FarJob, JobLost } from "./far-job.js";
import type { Job, JobResult, Machine, Resolved, Sandbox, SandboxKeeping, Surroundings } from "./machine.js";
import type { Runners } from "./runners.js";

const path = z.string().max(4096).startsWith("/");
const ANSWERS = {
  resolve: z.object({ real: path, kind: z.enum(["folder", "file", "absent"]) }),
  paths: z.array(path).max(100_000),
  processes: z.array(z.int()).max(100_000),
  run: z.object({
    exit: z.object({ code: z.int().nullable(), signal: z.string().max(20).nullable() }).optional(),
    output: z.string().max(LIMITS.commandOutputChars),
  }),
};

let parcel: Parcel | undefined;

/**
 * One job on a runner. The session's checkout and HOME stay on the daemon's machine, where git runs, and the job has copies
 * of them at the same paths.
 */
export class RunnerMachine implements Machine {
  readonly sandboxes: SandboxKeeping;
  readonly git: Machine["git"];
  readonly modelTraffic: Machine["modelTraffic"];
  /** For a job that this daemon holds itself, as it does a check's: why its gateway has gone, once it has. */
  private held: { gone: Promise<string>; end(): void } | undefined;

  constructor(
    private readonly runners: Runners,
    readonly name: string,
    private job?: FarJob,
  ) {
    const { local } = runners;
    this.sandboxes = local.sandboxes;
    this.git = local.git.bind(local);
    this.modelTraffic = local.modelTraffic.bind(local);
  }

  /** What the exit of an agent's gateway means, unless the agent ended by itself. */
  lossIn({ code, stderr }: { code: number | null; stderr: string }): JobLost | undefined {
    if (code !== null && code !== JOB_LOST) return undefined;
    return new JobLost(this.name, (code && lastLineOf(stderr)) || this.job?.whyCut || "its gateway was ended");
  }

  async surroundings(outer: Record<string, string>, sandbox?: Sandbox): Promise<Surroundings> {
    const here = await this.runners.local.surroundings(outer, sandbox);
    const { PATH: _path, ...env } = here.env;
    return {
      env: { ...env, NODE_OPTIONS: env.NODE_OPTIONS?.replaceAll(ownFolder(), JOB_PROGRAMS) ?? "" },
      files: here.files,
      // The job makes its own.
      agentPath: "",
      toDaemon: { ACPMUX_HOME: INNER_HOME, ACPMUX_SOCKET: INNER_SOCKET },
      toolServer: { command: JOB_TOOL_SERVER, args: [] },
      ownCommand: (program) => [JOB_NODE, `${JOB_PROGRAMS}/${program}.js`],
    };
  }

  /** `programs` are those that the job must be able to see, besides its harness. */
  async agentCommand({ sandbox, marker, argv, cwd, env }: Job, programs: string[][] = []): Promise<Invocation> {
    if (!sandbox) throw new Error("only a sandbox runs on a runner");
    const { harness, meter, paths, outerEnv } = sandbox;
    if (harness?.family.sandbox && !meter)
      throw new AcpmuxError(
        "sandbox.unavailable",
        `The meter cannot carry ${harness.name}'s sign-in, and no key leaves this machine, so it cannot run on ${this.name}. Start it without --on.`,
      );
    const { local, home } = this.runners;
    const program = harness ? this.commandFor(harness) : [];
    const command = [...program, ...argv.slice(harness?.argv.length ?? 0)];
    const socket = socketPath(home.dir, `job-${digestOf(marker)}.sock`);
    const orders = this.ordersFor(socket, outerEnv, {
      project: digestOf(paths.gitDir ?? paths.root),
      programs: harness ? [program] : programs,
      copies: harness ? local.sandboxes.copiesOf(sandbox) : {},
    });
    const { home: ownHome, cache } = local.sandboxes.foldersOf(sandbox);
    this.job = this.runners.add({
      ...{ marker, socket, cache, paths, runner: this.name, files: local.sandboxes.filesOf(sandbox.id) },
      trees: { checkout: paths.root, home: ownHome },
      env: { PATH: outerEnv.PATH ?? "", HOME: outerEnv.HOME ?? "" },
    });
    return local.sandboxes.gatewayFor(sandbox, { argv: command, cwd, env: { ...env, [AGENT_MARKER]: marker } }, orders);
  }

  /** A runner's own word for a harness comes first. */
  commandFor({ name, argv }: { name: string; argv: string[] }): string[] {
    return this.runner.harnesses[name]?.argv ?? argv;
  }

  private ordersFor(
    socket: string,
    outerEnv: Record<string, string>,
    work: Pick<JobPlan, "project" | "programs" | "copies">,
  ): JobOrders {
    const { runner } = this;
    const { local, place, config } = this.runners;
    const confinedBy = runner.kind === "image" ? "container" : "bubblewrap";
    const plan: JobPlan = { ...work, confinedBy, place, read: config().sandbox.read };
    parcel ??= readParcel(join(ownFolder(), "runner.parcel"));
    const words = startingWords(runner.node, parcel, plan);
    const name = `acpmux-${digestOf(randomUUID())}`;
    const argv = jobCommand(runner, name, words);
    const env = local.environmentToRun(argv, clientEnvironment(runner, inheritable(outerEnv)));
    return { argv, env, socket, parcel: keep(parcel, place), silenceMs: config().timeouts.runnerSeconds * 1000 };
  }

  /** Resolves once the engine has started the job. */
  async started(): Promise<void> {
    await this.job?.started();
  }

  /** Resolves once the job has the session's files. */
  async seeded(): Promise<void> {
    if (this.job) await this.runners.seed(this.job);
  }

  /** Starts a job that no agent runs in. It lasts until `close`, or until this daemon ends. */
  async open(job: Omit<Job, "argv" | "env" | "cwd">, programs?: string[][]): Promise<void> {
    this.held = holdGateway(await this.agentCommand({ ...job, argv: [], env: {}, cwd: "/" }, programs));
    void this.held.gone.then(() => this.job?.close());
    await this.explained(this.started());
  }

  async survey(): Promise<unknown> {
    return this.job && this.explained(this.job.ask({ call: "survey" }));
  }

  async close(): Promise<void> {
    this.held?.end();
    await this.held?.gone;
    if (this.job && this.held) this.runners.forget(this.job.record.marker);
  }

  /** A command's files come home with its result. */
  async run({ argv, env, cwd, marker }: Job, timeoutMs: number): Promise<JobResult> {
    const { job } = this;
    if (!job) throw new Error("no job is open");
    const work = async () => {
      if (!job.isSeeded) await this.seeded();
      const answer = await job.ask({ call: "run", argv, env, cwd, marker, timeoutMs }, timeoutMs + 60_000);
      const isThere = await this.runners.exchange(job.record.marker, true);
      const result = ANSWERS.run.safeParse(answer).data;
      if (isThere && result) return result;
      throw new JobLost(this.name, job.whyCut ?? "it gave no result");
    };
    return this.explained(work());
  }

  async processes(marker: string): Promise<number[]> {
    return (await this.ask({ call: "processes", marker }, ANSWERS.processes)) ?? [];
  }

  end(marker: string): Promise<void> {
    return this.runners.local.end(marker);
  }

  resolve(path: string, base: string): Promise<Resolved | null> {
    return this.ask({ call: "resolve", path, base }, ANSWERS.resolve);
  }

  protectedPaths(folder: string, touched: string[], names: readonly string[]): Promise<string[] | null> {
    return this.ask({ call: "protectedPaths", folder, touched, names }, ANSWERS.paths);
  }

  async writeFile(sandboxId: string | undefined, name: string, content: string | undefined): Promise<void> {
    const there = this.job?.write(name, content).catch(() => {});
    await this.runners.local.writeFile(sandboxId, name, content);
    await there;
  }

  private get runner(): Runner {
    const runner = this.runners.config().runners.get(this.name);
    if (!runner) throw new Error(`there is no runner ${this.name}`);
    return runner;
  }

  /** Null if the job is gone, or its answer makes no sense. */
  private async ask<Answer>(call: Call, shape: z.ZodType<Answer>): Promise<Answer | null> {
    const answer = this.job?.isLive ? await this.job.ask(call).catch(() => null) : null;
    return shape.safeParse(answer).data ?? null;
  }

  /** The gateway knows best why a job was lost. */
  private explained<Result>(work: Promise<Result>): Promise<Result> {
    return work.catch(async (error) => {
      if (!(error instanceof JobLost) || !this.held) throw error;
      this.held.end();
      throw new JobLost(this.name, (await this.held.gone) || error.why);
    });
  }
}

/** A gateway ends when its input does. `gone` resolves with why its job was lost, if it says so. */
function holdGateway(command: Invocation): { gone: Promise<string>; end(): void } {
  const gateway = launch(command);
  let stderr = "";
  gateway.stdout.resume();
  gateway.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-2000);
  });
  const gone = new Promise<string>((resolve) => {
    gateway.on("error", (error) => resolve(error.message));
    gateway.on("close", (code) =>
      resolve(code === JOB_LOST ? lastLineOf(stderr) : code ? stderr.trim().slice(-500) : ""),
    );
  });
  return { gone, end: () => gateway.stdin.end() };
}

function lastLineOf(text: string): string {
  return text.trim().split("\n").at(-1) ?? "";
}

function digestOf(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}

/** In the home, since a job may leave its queue after an upgrade has replaced the programs. */
function keep({ hash, bytes }: Parcel, place: string): string {
  const path = join(place, "launch", "parcels", hash);
  if (existsSync(path)) return path;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.new`, bytes);
  renameSync(`${path}.new`, path);
  return path;
}
