import type { Harness } from "../config/catalog.js";
import type { LaunchContext, ModelTraffic } from "../harness/family.js";
import type { Frozen } from "../protocol/json.js";
import type { SandboxPaths } from "../sandbox/sandbox-paths.js";
import type { Environment } from "../system/home.js";
import type { Invocation } from "../system/run.js";
import type { JobResult } from "../system/run-to-end.js";
import type { Resolved } from "../workspace/folders.js";
import type { Git } from "../workspace/git.js";

export type { Invocation, JobResult, Resolved };

/**
 * Where the processes of a session run, and where its files are. The hub reaches neither in any other way. Every answer
 * is a promise, because a machine may be at the far end of a line.
 */
export interface Machine {
  /** What a process finds around it there, given the environment of the client that it runs for. */
  surroundings(env: Record<string, string>, sandbox?: Sandbox): Promise<Surroundings>;
  /** Where a harness sends its model requests, if the meter can carry them. A sandbox gives no `cwd`. */
  modelTraffic(harness: Harness, env: Record<string, string>, cwd?: string): Promise<ModelTraffic | undefined>;
  /** What the keeper must start, on the daemon's machine, in order to run an agent there. */
  agentCommand(agent: Job): Promise<Invocation>;
  /** Runs a job until it exits, and then ends whatever it left running. */
  run(job: Job, timeoutMs: number): Promise<JobResult>;
  /** The ids by which the processes with that marker know themselves, and their groups. Empty once all have gone. */
  processes(marker: string, known?: number[]): Promise<number[]>;
  /** Kills the processes with that marker, even those that an earlier daemon started. */
  end(marker: string): Promise<void>;

  readonly sandboxes: SandboxKeeping;

  /** Where a path leads, taken from `base` if it is relative. Null if that cannot be told. */
  resolve(path: string, base: string): Promise<Resolved | null>;
  /** Where the protected `names` near a folder really lead, with git's hooks and settings. Null if that cannot be told. */
  protectedPaths(
    folder: string,
    touched: string[],
    names: readonly string[],
    env: Environment,
  ): Promise<string[] | null>;
  /** Replaces one of the files that an agent is launched with, or removes it. */
  writeFile(sandboxId: string | undefined, name: string, content: string | undefined): Promise<void>;

  /** Git in a folder. With `within`, git runs in a sandbox that has no network and no secrets. */
  git(folder: string, env: Environment, within?: Frozen<SandboxPaths>): Git;
}

/** The life of a sandbox, which has a HOME of its own from `create` until `remove`. */
export interface SandboxKeeping {
  /** Rejects with `sandbox.unavailable` unless a probe has shown that a sandbox confines. */
  assertWorks(env: Environment): Promise<void>;
  /** Makes the HOME. Resolves with what the person has set up and the sandbox goes without. */
  create(sandbox: Omit<Sandbox, "proof">): Promise<string[]>;
  /** Replaces the HOME with a fresh one, for another harness. Resolves as `create` does. */
  renew(sandbox: Omit<Sandbox, "proof">): Promise<string[]>;
  /** Deletes what tools can fetch or make again. The harness keeps its conversation. */
  clearCaches(id: string): Promise<void>;
  /** Takes effect in the processes that run already. */
  grantHosts(id: string, hosts: string[]): Promise<void>;
  /** Closes the hosts of its model that it reaches without the meter, or opens them again. */
  shutModel(id: string, isShut: boolean): Promise<void>;
  remove(id: string): Promise<void>;
  list(): Promise<string[]>;
}

export interface Sandbox {
  id: string;
  paths: Frozen<SandboxPaths>;
  write: readonly string[];
  on?: readonly string[];
  /** The sandbox whose package cache this one shares. */
  teamId: string;
  /** A HOME and a cache in place of those that agents can write. */
  home?: string;
  cache?: string;
  hosts: string[];
  /** The environment outside, whose PATH and HOME say what the person has. */
  outerEnv: Record<string, string>;
  /** What the sandbox's gateway shows to the daemon. */
  proof: { sessionId: string; token: string };
  /** Set for an agent. A setup or a check gets none of a harness's secrets, and no way to the daemon. */
  harness?: Harness;
  /** Set for an agent whose model requests go through the meter. */
  meter?: { socket: string; token: string; traffic: ModelTraffic };
}

export interface Job extends Invocation {
  /** Marks the job's processes, so that they can be found and ended. */
  marker: string;
  sandbox?: Sandbox;
}

export interface Surroundings {
  env: Record<string, string>;
  /** The folder in which `writeFile` puts its files. */
  files: string;
  /** For an agent: a PATH that has `acpmux` on it, the variables that lead to the daemon, and acpmux's MCP server. */
  agentPath: string;
  toDaemon: Record<string, string>;
  toolServer: { command: string; args: string[] };
  ownCommand: LaunchContext["ownCommand"];
}
