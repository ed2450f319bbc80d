import { basename } from "node:path";
import type { SavedFiles } from "./checkpoint.js";
import { type Git, pipe, shellScript } from "./git.js";
import type { ObjectStore } from "./object-store.js";
import type { Prepared } from "./prepared.js";
import { projectOfGitDir } from "./repository.js";
import { type RepositorySetup, setupOf } from "./repository-setup.js";

/** A session's own checkout, as it is stored. */
export interface Worktree {
  path: string;
  branch: string;
  /** The folder that it was made from, and the real repository's `.git`. */
  source: string;
  gitDir: string;
  /** The last commit of its target that acpmux has put in it, and the branch that it lands on. Release 0.1.0 recorded neither. */
  base?: string;
  target?: string;
  /** The checkout is a clone for a sandbox, which reads the real repository's objects and writes only its own. */
  clone?: boolean;
  /** Its history holds commits that have been dropped from its target, so only its change can land. */
  holdsDropped?: boolean;
  /** The files that git could not write when acpmux last moved the checkout. Their absence is not the worker's doing. */
  unwritten?: readonly string[];
  /** The checkpoint that has those files, after a rewind that failed. Otherwise the index has them. */
  unwrittenFrom?: SavedFiles;
  /** The last commits that acpmux has pushed for its pull request, or set out to. */
  pushed?: readonly string[];
}

/** How far back in a target's reflog acpmux looks for commits that a worker may have merged. */
const REFLOG_ENTRIES = 500;

/**
 * A commit can be there without all that it needs, if an earlier copy was cut short. With `--missing`, which keeps a
 * partial clone from fetching, a newer git passes over a commit that is not there at all, so its answer is read too.
 */
const HAS_WHOLE_COMMIT = `[ -n "$(git rev-list -1 --missing=allow-promisor "$1" --)" ]
git rev-list --quiet --objects --missing=allow-promisor "$1" --not --all`;

/** A worktree, with git in it and git in the real repository. */
export class Checkout {
  private knownSetup: Promise<RepositorySetup> | undefined;

  constructor(
    readonly worktree: Worktree,
    readonly prepared: Prepared,
    readonly git: Git,
    readonly repository: Git,
    readonly objects: ObjectStore,
  ) {
    if (worktree.clone && !git.shell.isConfined) throw new Error(`${worktree.path} is only read from inside a sandbox`);
  }

  get name(): string {
    return basename(this.worktree.path);
  }

  /** Git outside the worker's reach, where commits are compared and merged. The project's own attributes apply there. */
  get store(): Git {
    return this.objects.through(this.repository.in(projectOfGitDir(this.worktree.gitDir)));
  }

  setup(): Promise<RepositorySetup> {
    this.knownSetup ??= setupOf(this.repository, this.worktree.gitDir);
    return this.knownSetup;
  }

  async head(): Promise<string> {
    return asCommitId(await this.git.run("rev-parse", "HEAD"));
  }

  async target(): Promise<string | undefined> {
    const { target, source, clone, base } = this.worktree;
    if (target || clone) return target;
    // A branch that lacks its base would gain commits that its diff does not show.
    const git = this.git.in(source);
    return !base || (await git.contains("HEAD", base)) ? git.currentBranch() : undefined;
  }

  /** Every commit that its target has been at since `base`, newest first. What lies behind one is not the worker's. */
  async targetHistory(): Promise<string[]> {
    const { base } = this.worktree;
    const target = await this.target();
    const script = `git rev-parse --verify --quiet "$1" && git rev-list --walk-reflogs -${REFLOG_ENTRIES} "$1" -- || :`;
    const listed = target
      ? (await this.repository.script(script, [`refs/heads/${target}`])).split("\n").filter(Boolean)
      : [];
    const sinceBase = base && listed.includes(base) ? listed.slice(0, listed.indexOf(base)) : listed;
    return [...new Set([...sinceBase, ...(base ? [base] : [])])];
  }

  /** Brings a clone's commit to the real repository. The side that reads the clone runs in the sandbox. */
  async publish(commit: string): Promise<string> {
    const { worktree, git, repository } = this;
    if (!worktree.clone) return commit;
    if ((await repository.exec(shellScript(HAS_WHOLE_COMMIT, [commit]))).code === 0) return commit;
    const known = await repository.run(
      "for-each-ref",
      "--format=^%(objectname)",
      ...[worktree.branch, worktree.target].map((name) => `refs/heads/${name}`),
    );
    const input = [commit, worktree.base && `^${worktree.base}`, known].filter(Boolean).join("\n");
    await pipe(
      { git, argv: ["git", "pack-objects", "--quiet", "--revs", "--stdout"], input: `${input}\n` },
      { git: repository, argv: ["git", "index-pack", "--stdin", "--fsck-objects"] },
    );
    await repository.script(HAS_WHOLE_COMMIT, [commit]);
    return commit;
  }

  /** Makes a clone's branch in the real repository say what its HEAD does, and returns that commit. */
  async publishBranch(known?: string): Promise<string> {
    const head = await this.publish(known ?? (await this.head()));
    // Git refuses while the person has that branch checked out, which is as it should be.
    if (this.worktree.clone) await this.repository.ask("branch", "--force", this.worktree.branch, head);
    return head;
  }
}

/** What comes out of a sandbox is checked before it becomes an argument outside. */
export function asCommitId(text: string): string {
  if (/^[0-9a-f]{40,64}$/.test(text)) return text;
  throw new Error("git did not name a commit");
}
