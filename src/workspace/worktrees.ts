import { execFile } from "node:child_process";
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import { promisify } from "node:util";
import { isWithin } from "../authority/paths.js";
import { AcpmuxError, messageOf } from "../protocol/errors.js";
import { textAt } from "../protocol/json.js";
import type { Home } from "../system/home.js";
import { realLocation } from "./folders.js";

export interface Worktree {
  path: string;
  branch: string;
  /** The folder that it was made from, and the repository's own `.git`. */
  source: string;
  gitDir: string;
}

/** The daemon runs git for an agent that may not run commands, so a repository's hooks stay off. */
async function git(folder: string, ...args: string[]): Promise<string> {
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^GIT_(DIR|WORK_TREE|INDEX_FILE)$/.test(name)),
  );
  const safe = ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-C", folder];
  const { stdout } = await promisify(execFile)("git", [...safe, ...args], { env, maxBuffer: 1 << 28 });
  return stdout.replace(/\n$/, "");
}

/** An agent can lay a folder out as a bare repository, with a config that names a program and a list of worktrees. */
async function assertCheckout(folder: string): Promise<void> {
  if (isWithin(folder, await git(folder, "rev-parse", "--absolute-git-dir"))) throw new Error("it is not a checkout");
}

/** The longest first. It is git's own list, since anyone can write a `.git` file that claims to belong. */
async function worktreeRoots(folder: string): Promise<string[]> {
  await assertCheckout(folder);
  return (await git(folder, "worktree", "list", "--porcelain"))
    .split("\n")
    .flatMap((line) => (line.startsWith("worktree ") ? (realLocation(line.slice(9), "/") ?? []) : []))
    .sort((first, second) => second.length - first.length);
}

function gitProblem(error: unknown): string {
  return (textAt(error, "stderr")?.trim().split("\n").at(-1) || messageOf(error)).replace(/^fatal: /, "");
}

/**
 * The way from `own` to `folder`, as if all worktrees of the repository that `own` is in were one. Undefined if `folder`
 * is neither in `own` nor in one of those.
 */
export async function placeOf(folder: string, own: string): Promise<string | undefined> {
  if (folder === own) return "";
  const roots = await worktreeRoots(own).catch(() => []);
  const rootOf = (path: string) => roots.find((root) => isWithin(path, root));
  const root = rootOf(folder);
  if (root) return relative(own, join(rootOf(own) ?? root, relative(root, folder)));
  return isWithin(folder, own) ? relative(own, folder) : undefined;
}

export class Worktrees {
  /** Git fails, and does not wait, when two commands change a repository's worktrees at once. */
  private last: Promise<unknown> = Promise.resolve();

  constructor(private readonly home: Home) {}

  /** Checks out `source`'s HEAD on a new branch. `cwd` is the place in it that corresponds to `source`. */
  create(source: string, label: string): Promise<{ worktree: Worktree; cwd: string }> {
    return this.inTurn(async () => {
      const root = join(this.home.dir, "worktrees");
      mkdirSync(root, { recursive: true });
      const slug = label.replaceAll(".", "-");
      const path = join(realpathSync(root), slug);
      const branch = `acpmux/${slug}`;
      try {
        await assertCheckout(source);
        const facts = await git(source, "rev-parse", "--path-format=absolute", "--git-common-dir", "--show-prefix");
        const [gitDir = "", prefix = ""] = facts.split("\n");
        await git(source, "worktree", "add", "--quiet", "-b", branch, path, "HEAD");
        mkdirSync(join(path, prefix), { recursive: true });
        return { worktree: { path, branch, source, gitDir }, cwd: realpathSync(join(path, prefix)) };
      } catch (error) {
        throw new AcpmuxError(
          "worktree.failed",
          `Cannot make a worktree of ${source} (${gitProblem(error)}). It needs a git repository with a commit; or ` +
            "start without a worktree.",
        );
      }
    });
  }

  /** Removes a worktree and its branch unless that could lose work. Returns what was kept and why, if anything. */
  remove({ path, branch, gitDir }: Worktree): Promise<string | undefined> {
    return this.inTurn(async () => {
      const kept = (why: string) => `Kept ${path} (branch ${branch}): ${why}.`;
      try {
        const present = existsSync(path);
        // Ignored files count: a `.env` is work too.
        if (present && (await git(path, "status", "--porcelain", "--ignored", "--untracked-files=normal"))) {
          return kept("it has uncommitted or ignored files");
        }
        const tips = present ? [branch, await git(path, "rev-parse", "HEAD")] : [branch];
        const others = ["--not", `--exclude=${branch}`, "--branches", "--remotes"];
        if (await git(gitDir, "rev-list", "-1", ...tips, ...others, "--")) return kept("it has unmerged commits");
        await git(gitDir, "worktree", "remove", path);
        await git(gitDir, "branch", "-D", branch);
        return undefined;
      } catch (error) {
        return kept(gitProblem(error));
      }
    });
  }

  private inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.last.then(work);
    this.last = result.catch(() => {});
    return result;
  }
}
