import { join } from "node:path";
import type { Git } from "./git.js";
import { outputOf, pipe } from "./git.js";
import type { Prepared } from "./prepared.js";
import { stampOf } from "./prepared.js";
import { authorIn } from "./repository.js";

/** A session's own checkout, as it is stored. */
export interface Worktree {
  path: string;
  branch: string;
  /** The folder that it was made from, and the real repository's `.git`. */
  source: string;
  gitDir: string;
  /** The commit that it began at, and the branch that it lands on. Release 0.1.0 recorded neither. */
  base?: string;
  target?: string;
  /** The checkout is a clone for a sandbox, which reads the real repository's objects and writes only its own. */
  clone?: boolean;
}

/** Leaves `$GIT_INDEX_FILE` naming a copy of the index, so that the worker's own is not touched. */
export const ON_SCRATCH_INDEX = `set -e
index=$(git rev-parse --git-path index); scratch=$(mktemp -d); trap 'rm -rf "$scratch"' EXIT; trap 'exit 1' TERM
[ ! -e "$index" ] || cp -p "$index" "$scratch/index"; export GIT_INDEX_FILE="$scratch/index"
`;

const SNAPSHOT = `${ON_SCRATCH_INDEX}
git add --all; git --literal-pathspecs update-index -z --force-remove --stdin
tree=$(git write-tree); merging=$(git rev-parse --quiet --verify MERGE_HEAD || true)
if [ -z "$merging" ] && [ "$tree" = "$(git rev-parse 'HEAD^{tree}')" ]; then git rev-parse HEAD
else git commit-tree -p HEAD \${merging:+-p $merging} -m "$1" "$tree"; fi`;

/** A worktree, with git in it and git in the real repository, where commits are compared and merged. */
export class Checkout {
  constructor(
    readonly worktree: Worktree,
    readonly prepared: Prepared,
    readonly git: Git,
    readonly repository: Git,
  ) {
    if (worktree.clone && !git.shell.isConfined) throw new Error(`${worktree.path} is only read from inside a sandbox`);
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

  /** The commit that its work is measured from: where it began, or the last of its target that it has merged. */
  async base(): Promise<string> {
    const target = await this.target();
    const tip = target && (await this.repository.commitOf(`refs/heads/${target}`));
    const others = [this.worktree.base, tip].flatMap((commit) => commit || []);
    return asCommitId((await this.git.ask("merge-base", "HEAD", ...others)) ?? others[0] ?? (await this.head()));
  }

  /** A commit of everything in it, in the real repository. No branch moves. */
  async snapshot(message: string): Promise<string> {
    const git = this.git.with(await authorIn(this.repository));
    const input = await this.untrackedPreparations();
    const commit = outputOf(await git.exec(["/bin/sh", "-c", SNAPSHOT, "sh", message], { input }));
    return this.publish(asCommitId(commit));
  }

  /** What setup made and git does not ignore, as input for git. It is no part of the work. */
  async untrackedPreparations(): Promise<string> {
    const candidates = Object.entries(this.prepared).filter(
      ([path, { stamp, untracked }]) => untracked && stamp === stampOf(join(this.worktree.path, path)),
    );
    if (candidates.length === 0) return "";
    const stillUntracked = new Set(await this.git.list("ls-files", "--others", "--exclude-standard", "-z"));
    return candidates.flatMap(([path]) => (stillUntracked.has(path) ? `${path}\0` : [])).join("");
  }

  /** Brings a clone's commit to the real repository. The side that reads the clone runs in the sandbox. */
  async publish(commit: string): Promise<string> {
    const { worktree, git, repository } = this;
    if (!worktree.clone) return commit;
    // A commit can be there without all that it needs, if an earlier copy was cut short.
    const verify = ["rev-list", "--quiet", "--objects", "--missing=allow-promisor", commit, "--not", "--all"];
    if ((await repository.ask(...verify)) !== undefined) return commit;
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
    await repository.run(...verify);
    return commit;
  }

  /** Makes a clone's branch in the real repository say what its HEAD does, and returns that commit. */
  async publishBranch(): Promise<string> {
    const head = await this.publish(await this.head());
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
