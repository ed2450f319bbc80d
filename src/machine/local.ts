import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import type { Harness } from "../config/catalog.js";
import type { Config } from "../config/config-schema.js";
import type { ModelTraffic } from "../harness/family.js";
import type { Frozen } from "../protocol/json.js";
import { Bubblewrap } from "../sandbox/bubblewrap.js";
import { INNER_HOME, INNER_SOCKET } from "../sandbox/plan.js";
import type { SandboxPaths } from "../sandbox/sandbox-paths.js";
import { AGENT_MARKER } from "../system/environment.js";
import { ensureFile } from "../system/files.js";
import type { Environment, Home } from "../system/home.js";
import { killProcessesOf, pidsSeenBy } from "../system/processes.js";
import { ownProgram, SMALL_NODE, shellQuote } from "../system/programs.js";
import type { Invocation } from "../system/run.js";
import { runToEnd } from "../system/run-to-end.js";
import type { WritablePlaces } from "../system/writable-places.js";
import { resolvePath } from "../workspace/folders.js";
import { Git, type Shell } from "../workspace/git.js";
import { LocalSandboxes } from "./local-sandboxes.js";
import { confinedShell, openShell } from "./local-shells.js";
import type { Job, JobResult, Machine, Resolved, Sandbox, Surroundings } from "./machine.js";
import { modelTrafficOf } from "./model-traffic.js";
import { protectedTargets } from "./protected-targets.js";

/** The machine that the daemon runs on. Whatever it starts outside a sandbox goes by way of `places`. */
export class LocalMachine implements Machine {
  readonly sandboxes: LocalSandboxes;
  private readonly bubblewrap: Bubblewrap;

  constructor(
    private readonly home: Home,
    private readonly places: WritablePlaces,
    private readonly config: () => Pick<Config, "runners" | "sandbox">,
    /** Makes a sandbox's shell wait for the jobs that have a copy of its folder. */
    private readonly inTurn: (root: string, shell: Shell) => Shell,
  ) {
    const settings = () => config().sandbox;
    this.bubblewrap = new Bubblewrap(home, places, () => settings().read);
    this.sandboxes = new LocalSandboxes(home, this.bubblewrap, places, settings, (paths) =>
      this.confinedShell(process.env, paths),
    );
  }

  async surroundings(outer: Record<string, string>, sandbox?: Sandbox): Promise<Surroundings> {
    const { home } = this;
    const env = sandbox ? this.sandboxes.environmentIn(sandbox, outer) : this.places.safeEnvironment(outer);
    const files = this.filesOf(sandbox?.id);
    const cli = `#!/bin/sh\nexec ${shellQuote(process.execPath)} ${shellQuote(ownProgram("acpmux"))} "$@"\n`;
    const bin = dirname(ensureFile(join(sandbox ? files : home.dir, "bin", "acpmux"), cli, 0o700));
    return {
      env,
      files,
      // Node comes last, for a harness whose `#!/usr/bin/env node` would find none.
      agentPath: [bin, env.PATH ?? "/usr/bin:/bin", dirname(process.execPath)].join(delimiter),
      toDaemon: { ACPMUX_HOME: sandbox ? INNER_HOME : home.dir, ACPMUX_SOCKET: sandbox ? INNER_SOCKET : home.socket },
      toolServer: { command: process.execPath, args: [...SMALL_NODE, ownProgram("shim")] },
      ownCommand: (program) => [process.execPath, ownProgram(program)],
    };
  }

  async modelTraffic(harness: Harness, env: Record<string, string>, cwd?: string): Promise<ModelTraffic | undefined> {
    return modelTrafficOf(harness, this.places.safeEnvironment(env), cwd);
  }

  async agentCommand({ sandbox, marker, argv, cwd, env }: Job): Promise<Invocation> {
    const command = { argv, cwd, env: { ...env, [AGENT_MARKER]: marker } };
    if (sandbox) return this.sandboxes.gatewayFor(sandbox, command);
    // The job's variables were made safe by `surroundings`, and those added since are acpmux's own.
    this.places.safeCommand(command);
    this.places.assertHarnessMayStartIn(cwd);
    return command;
  }

  async run(job: Job, timeoutMs: number): Promise<JobResult> {
    return runToEnd(await this.agentCommand(job), job.marker, timeoutMs);
  }

  /** The environment in which a program of the person's may run outside a sandbox. Throws if it may not. */
  environmentToRun(argv: string[], env: Record<string, string>): Record<string, string> {
    return this.places.safeCommand({ argv, env, cwd: "/" }).env;
  }

  /** Resolves when the command exits. What it leaves running is its own affair, and its errors go to the daemon's log. */
  async runForPerson(command: Invocation, timeoutMs: number): Promise<void> {
    const {
      argv: [program = "", ...args],
      env,
      cwd,
    } = this.places.safeCommand(command);
    const limits = { timeout: timeoutMs, killSignal: "SIGKILL" } as const;
    await once(spawn(program, args, { env, cwd, stdio: ["ignore", "ignore", "inherit"], ...limits }), "exit");
  }

  processes(marker: string, known?: number[]): Promise<number[]> {
    return pidsSeenBy(marker, known);
  }

  end(marker: string): Promise<void> {
    return killProcessesOf(marker);
  }

  async resolve(path: string, base: string): Promise<Resolved | null> {
    return resolvePath(path, base);
  }

  protectedPaths(
    folder: string,
    touched: string[],
    names: readonly string[],
    env: Environment,
  ): Promise<string[] | null> {
    return protectedTargets(folder, touched, names, this.places.safeEnvironment(env));
  }

  async writeFile(sandboxId: string | undefined, name: string, content: string | undefined): Promise<void> {
    const path = join(this.filesOf(sandboxId), name);
    if (content === undefined) rmSync(path, { force: true });
    else ensureFile(path, content);
  }

  git(folder: string, env: Environment, within?: Frozen<SandboxPaths>): Git {
    return new Git(
      folder,
      within ? this.inTurn(within.root, this.confinedShell(env, within)) : openShell(this.places, env),
    );
  }

  confinedShell(env: Environment, within: Frozen<SandboxPaths>): Shell {
    const container = [...this.config().runners.values()].find((runner) => runner.kind === "image");
    return confinedShell({ bubblewrap: this.bubblewrap, places: this.places, container }, env, within);
  }

  private filesOf(sandboxId: string | undefined): string {
    return sandboxId ? this.sandboxes.filesOf(sandboxId) : join(this.home.dir, "launch");
  }
}
