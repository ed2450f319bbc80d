import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, statSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { Harness } from "../config/catalog.js";
import type { ModelTraffic } from "../harness/family.js";
import { messageOf } from "../protocol/errors.js";
import type { Frozen } from "../protocol/json.js";
import { LIMITS } from "../protocol/limits.js";
import { Bubblewrap } from "../sandbox/bubblewrap.js";
import { INNER_HOME, INNER_SOCKET } from "../sandbox/plan.js";
import type { SandboxPaths } from "../sandbox/sandbox-paths.js";
import { within } from "../system/clock.js";
import { AGENT_MARKER } from "../system/environment.js";
import { ensureFile } from "../system/files.js";
import type { Environment, Home } from "../system/home.js";
import { killProcessesOf, pidsSeenBy } from "../system/processes.js";
import { ownProgram, SMALL_NODE, shellQuote } from "../system/programs.js";
import { type Invocation, launch } from "../system/run.js";
import type { WritablePlaces } from "../system/writable-places.js";
import { realLocation } from "../workspace/folders.js";
import { Git } from "../workspace/git.js";
import { LocalSandboxes, type SandboxSettings } from "./local-sandboxes.js";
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
    settings: () => SandboxSettings,
  ) {
    this.bubblewrap = new Bubblewrap(home, places, () => settings().read);
    this.sandboxes = new LocalSandboxes(home, this.bubblewrap, places, settings);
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
    const child = launch(await this.agentCommand(job));
    child.stdin.end();
    let output = "";
    const take = (text: string) => {
      output = (output + text).slice(-LIMITS.commandOutputChars);
    };
    for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", take);
    const closed = once(child, "close").catch((error) => take(messageOf(error)));
    const exited = once(child, "exit").catch(() => [null, null]);
    const exit = await within(timeoutMs, exited);
    // Whatever the job left running would hold its output open, and go on changing files.
    await killProcessesOf(job.marker, exit || !child.pid ? [] : [child.pid]);
    await within(1000, closed);
    return { exit: exit && { code: exit[0], signal: exit[1] }, output: stripVTControlCharacters(output).trim() };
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
    const real = realLocation(path, base);
    if (real === null) return null;
    const stat = statSync(real, { throwIfNoEntry: false });
    return { real, kind: !stat ? "absent" : stat.isDirectory() ? "folder" : "file" };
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
    return new Git(folder, within ? confinedShell(this.bubblewrap, env, within) : openShell(this.places, env));
  }

  private filesOf(sandboxId: string | undefined): string {
    return sandboxId ? this.sandboxes.filesOf(sandboxId) : join(this.home.dir, "launch");
  }
}
