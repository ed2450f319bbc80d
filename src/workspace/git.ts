import { inheritable } from "../system/environment.js";
import type { Environment } from "../system/home.js";
import type { Finished, Invocation } from "../system/run.js";
import { run } from "../system/run.js";

/** Rewrites a command so that it runs inside a sandbox. `variables` are set there. */
export type Confine = (argv: string[], variables: Record<string, string>) => Invocation;

/** acpmux runs git for agents that may not run commands, so a repository's hooks stay off. */
const SETTINGS = {
  "services.hooksPath": "/dev/null",
  "services.fsmonitor": "false",
  "services.quotePath": "false",
  "gc.auto": "0",
  "maintenance.auto": "false",
  "submodule.recurse": "false",
};

/** The environment for git: the given one, without what would point git at another repository. */
export function gitEnvironment(env: Environment): Record<string, string> {
  return inheritable(env, ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"]);
}

/** Its message is git's own reason. */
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

/** Git in one folder. If a sandbox can write that folder, git reads its config only from inside that sandbox. */
export class Git {
  constructor(
    readonly folder: string,
    readonly env: Environment,
    readonly confine?: Confine,
    private readonly variables: Record<string, string> = {},
  ) {}

  with(variables: Record<string, string>): Git {
    return new Git(this.folder, this.env, this.confine, { ...this.variables, ...variables });
  }

  in(folder: string): Git {
    return new Git(folder, this.env, this.confine, this.variables);
  }

  /** Any program, in git's folder and with git's variables. */
  invocation(argv: string[]): Invocation {
    const first = this.confine ? 0 : Number(this.env.GIT_CONFIG_COUNT) || 0;
    const settings = Object.entries(SETTINGS).flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${first + index}`, key],
      [`GIT_CONFIG_VALUE_${first + index}`, value],
    ]);
    const variables = {
      ...Object.fromEntries(settings),
      GIT_CONFIG_COUNT: String(first + Object.keys(SETTINGS).length),
      GIT_TERMINAL_PROMPT: "0",
      GIT_OPTIONAL_LOCKS: "0",
      GIT_NO_REPLACE_OBJECTS: "1",
      LANGUAGE: "en",
      ...this.variables,
    };
    if (!this.confine) return { argv, cwd: this.folder, env: { ...gitEnvironment(this.env), ...variables } };
    return this.confine(["/bin/sh", "-c", 'cd "$0" && exec "$@"', this.folder, ...argv], variables);
  }

  attempt(...args: string[]): Promise<Finished> {
    return run(this.invocation(["git", ...args]));
  }

  async run(...args: string[]): Promise<string> {
    return outputOf(await this.attempt(...args));
  }

  /** Undefined if git says no. */
  ask(...args: string[]): Promise<string | undefined> {
    return this.run(...args).catch(() => undefined);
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

export function outputOf(finished: Finished): string {
  if (finished.code !== 0) throw new GitError(finished);
  return finished.stdout.toString().replace(/\n$/, "");
}
