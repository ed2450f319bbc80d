import { PassThrough } from "node:stream";
import { inheritable } from "../system/environment.js";
import type { Environment } from "../system/home.js";
import type { Finished, RunOptions } from "../system/run.js";

/** Runs programs for git on some machine, inside a sandbox or outside. */
export interface Shell {
  /** The environment of the session or the person that the programs run for. */
  readonly env: Environment;
  readonly isConfined: boolean;
  run(
    command: { argv: string[]; cwd: string; variables: Record<string, string> },
    options?: RunOptions,
  ): Promise<Finished>;
}

/** acpmux runs git for agents that may not run commands, so a repository's hooks stay off. */
const SETTINGS = {
  "core.hooksPath": "/dev/null",
  "core.fsmonitor": "false",
  "core.quotePath": "false",
  "gc.auto": "0",
  "maintenance.auto": "false",
  "submodule.recurse": "false",
};

/** The environment for git: the given one, without what would point git at another repository. */
export function gitEnvironment(env: Environment): Record<string, string> {
  return inheritable(env, ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"]);
}

/** An error whose message is git's own reason. */
export class GitError extends Error {
  constructor({ stderr, stdout }: Finished) {
    const lines = (stderr.trim() || stdout.toString().trim())
      .split("\n")
      .filter((line) => line && !line.startsWith("hint:"));
    const first = lines.findIndex((line) => /^(fatal|error):/.test(line));
    super(
      lines
        .slice(first < 0 ? -3 : Math.max(0, first - 1))
        .slice(0, 6)
        .map((line) => line.replace(/^(fatal|error): /, "").trim())
        .join("; ") || "git gave no reason",
    );
  }
}

/** Git in one folder. If a sandbox can write that folder, its shell must be a confined one. */
export class Git {
  constructor(
    readonly folder: string,
    readonly shell: Shell,
    private readonly variables: Record<string, string> = {},
    private readonly settings: Record<string, string> = SETTINGS,
  ) {}

  get env(): Environment {
    return this.shell.env;
  }

  with(variables: Record<string, string>, settings: Record<string, string> = {}): Git {
    return new Git(this.folder, this.shell, { ...this.variables, ...variables }, { ...this.settings, ...settings });
  }

  in(folder: string): Git {
    return new Git(folder, this.shell, this.variables, this.settings);
  }

  /** Runs any program, in git's folder and with git's variables. */
  exec(argv: string[], options?: RunOptions): Promise<Finished> {
    const first = this.shell.isConfined ? 0 : Number(this.env.GIT_CONFIG_COUNT) || 0;
    const settings = Object.entries(this.settings).flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${first + index}`, key],
      [`GIT_CONFIG_VALUE_${first + index}`, value],
    ]);
    const variables = {
      ...Object.fromEntries(settings),
      GIT_CONFIG_COUNT: String(first + Object.keys(this.settings).length),
      GIT_TERMINAL_PROMPT: "0",
      GIT_OPTIONAL_LOCKS: "0",
      GIT_NO_REPLACE_OBJECTS: "1",
      // A graft gives a commit other parents, as a replacement does. No file can exist at this path.
      GIT_GRAFT_FILE: "/dev/null/none",
      LANGUAGE: "en",
      ...this.variables,
    };
    return this.shell.run({ argv, cwd: this.folder, variables }, options);
  }

  /** Runs a shell script that stops at its first failure, and resolves with its output. */
  async script(script: string, args: string[] = [], options?: RunOptions): Promise<string> {
    return outputOf(await this.exec(shellScript(script, args), options));
  }

  attempt(...args: string[]): Promise<Finished> {
    return this.exec(["git", ...args]);
  }

  async run(...args: string[]): Promise<string> {
    return outputOf(await this.attempt(...args));
  }

  /** Undefined if git says no. */
  async ask(...args: string[]): Promise<string | undefined> {
    const finished = await this.attempt(...args);
    return finished.code === 0 ? outputOf(finished) : undefined;
  }

  /** For arguments that include `-z`. */
  async list(...args: string[]): Promise<string[]> {
    return (await this.run(...args)).split("\0").filter(Boolean);
  }

  commitOf(ref: string): Promise<string | undefined> {
    return this.ask("rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`);
  }

  /** Undefined on a detached HEAD. */
  async currentBranch(): Promise<string | undefined> {
    return (await this.ask("symbolic-ref", "--quiet", "HEAD"))?.replace("refs/heads/", "");
  }

  async contains(tip: string, commit: string): Promise<boolean> {
    return (await this.ask("merge-base", "--is-ancestor", commit, tip)) !== undefined;
  }
}

export function shellScript(script: string, args: string[] = []): string[] {
  return ["/bin/sh", "-ec", script, "sh", ...args];
}

interface Step {
  git: Git;
  argv: string[];
  input?: string;
}

/** Runs two programs, each in its own shell, with the output of the first as the input of the second. */
export async function pipe(from: Step, to: Omit<Step, "input">): Promise<{ first: Finished; second: Finished }> {
  const line = new PassThrough();
  const [first, second] = await Promise.all([
    from.git.exec(from.argv, { input: from.input, output: line }).finally(() => line.end()),
    to.git.exec(to.argv, { input: line }).finally(() => line.destroy()),
  ]);
  for (const finished of [first, second]) if (finished.code !== 0) throw new GitError(finished);
  return { first, second };
}

export function outputOf(finished: Finished): string {
  if (finished.code !== 0) throw new GitError(finished);
  return finished.stdout.toString().replace(/\n$/, "");
}
