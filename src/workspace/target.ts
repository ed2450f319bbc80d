/** The branch that a land moves. */

import { AcpmuxError, someOf } from "../protocol/errors.js";
import type { Checkout } from "./checkout.js";
import { type Git, GitError } from "./git.js";
import { HALF_MOVED, moveFiles, type OnUnwritten, pathsBetween } from "./unwritten-files.js";

/** `git` is in the folder that has the branch checked out, if one has. The person can change that at any time. */
export interface Target {
  branch: string;
  git?: Git;
  /** Set when that folder is a sandbox's clone. */
  clone?: Checkout;
}

export async function tipOf({ branch, clone }: Target, repository: Git): Promise<string> {
  const tip = await (clone?.publishBranch() ?? repository.commitOf(`refs/heads/${branch}`));
  if (tip) return tip;
  throw new AcpmuxError("land.no_target", `There is no branch ${branch} here. Create it, and land again.`);
}

/** The files that are changed and not committed where the target is checked out. */
export async function uncommittedAt({ git }: Target): Promise<Set<string>> {
  const flags = ["--no-renames", "--untracked-files=all", "--ignore-submodules=all"];
  const status = (await git?.list("status", "--porcelain", "-z", ...flags)) ?? [];
  return new Set(status.map((entry) => entry.slice(3)));
}

export async function assertNotInTheWay(target: Target, uncommitted: Set<string>, landing: string[]): Promise<void> {
  const inTheWay = landing.filter((path) => uncommitted.has(path));
  if (inTheWay.length > 0) throw await targetDirty(target, `uncommitted changes to ${someOf(inTheWay, 20)}`);
}

const HAS_CHANGED = 75;

/** `git merge` moves whichever branch is checked out, so that is looked at in the same breath. */
const FAST_FORWARD = `[ "$(git rev-parse HEAD)" = "$1" ] || exit ${HAS_CHANGED}
[ -z "$3" ] || [ "$(git symbolic-ref --quiet HEAD)" = "refs/heads/$3" ] || exit ${HAS_CHANGED}
moving git merge --quiet --ff-only --no-overwrite-ignore --no-autostash --no-squash "$2"`;

/** Only ever forwards, and never over a file that is not committed. False if the target has changed since `tip`. */
export async function moveTarget(
  target: Target,
  repository: Git,
  tip: string,
  commit: string,
  onUnwritten: OnUnwritten,
): Promise<boolean> {
  const { git, branch, clone } = target;
  if ((await tipOf(target, repository)) !== tip) return false;
  const args = [tip, commit, clone ? "" : branch];
  const move = { script: FAST_FORWARD, args, paths: () => pathsBetween(repository, tip, commit) };
  // A fetch refuses a branch that is checked out, rebased or bisected anywhere, which `update-ref` would not.
  const moved = await (git
    ? moveFiles(git.with({}, { [`branch.${branch}.mergeOptions`]: "" }), move, onUnwritten)
    : repository.attempt("fetch", "--quiet", "--no-write-fetch-head", ".", `${commit}:refs/heads/${branch}`));
  const now = await tipOf(target, repository);
  if (moved.code === 0) return now === commit || repository.contains(now, commit);
  if (moved.code === HALF_MOVED)
    throw new AcpmuxError(
      "land.failed",
      `Git cannot write the checkout of ${branch} (${new GitError(moved).message}). Nothing was landed. If the disk is full, free some space, and land again.`,
    );
  if (moved.code === HAS_CHANGED || now !== tip) return false;
  throw await targetDirty(target, `something in the way (${new GitError(moved).message})`);
}

/** An open merge is named in place of `what`, since it keeps every land out, whichever files that touches. */
async function targetDirty({ branch, git, clone }: Target, what: string): Promise<AcpmuxError> {
  if (git && (await git.commitOf("MERGE_HEAD"))) {
    // Git obeys what a sandbox has written into its clone, so the person is not sent there.
    const way = clone ? "Have that branch's session resolve" : `In ${git.folder}, resolve`;
    return new AcpmuxError(
      "land.target_dirty",
      `The checkout of ${branch} is in the middle of a merge, so nothing was landed. ${way} the conflicts and commit, or run \`git merge --abort\`. Then land again, with \`acpmux land\`.`,
    );
  }
  return new AcpmuxError(
    "land.target_dirty",
    `The checkout of ${branch} has ${what}. Nothing was landed. Commit that, finish it or move it away, and land again.`,
  );
}
