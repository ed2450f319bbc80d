/** Brings a worker's checkout to what a land has made of its work. */

import type { Checkout } from "./checkout.js";
import { fetchWhatIsMissing } from "./clone.js";
import { outputOf } from "./git.js";
import { copyCommits } from "./object-store.js";
import { updateSubmodules } from "./submodules.js";
import { moveFiles, type OnUnwritten, pathsBetween } from "./unwritten-files.js";

/**
 * A worktree's branches are the person's, so one that is not the worker's own stays where it is. A file that was saved
 * since the snapshot stays as it is too, or else git refuses.
 */
const CATCH_UP = `head=$1 work=$2 to=$3 own=$4
[ "$(git rev-parse HEAD)" = "$head" ] || { echo "it has a newer commit" >&2; exit 1; }
branch=$(git symbolic-ref --quiet --short HEAD || :)
[ -z "$own" ] || [ "$branch" = "$own" ] || { git update-ref --no-deref HEAD "$head"; branch=; }
git reset --quiet "$work"
if [ -n "$branch" ]; then set -- -B "$branch"; else set -- --detach; fi
moving git checkout --quiet --no-overwrite-ignore "$@" "$to"`;

export interface WorkDone {
  /** The worker's HEAD when its snapshot was taken, and that snapshot as a commit. */
  head: string;
  work: string;
}

/** Commits what the worker had left uncommitted, and then moves its checkout to `commit`. */
export async function catchUp(
  checkout: Checkout,
  { head, work }: WorkDone,
  commit: string,
  onUnwritten: OnUnwritten,
): Promise<void> {
  const { git, store, repository, worktree } = checkout;
  await copyCommits(store, repository, [work, commit], head);
  if (worktree.clone) await fetchWhatIsMissing(checkout, commit, (await checkout.setup()).sparse?.patterns);
  const args = [head, work, commit, worktree.clone ? "" : worktree.branch];
  outputOf(await moveFiles(git, { script: CATCH_UP, args, paths: () => pathsBetween(git, work, commit) }, onUnwritten));
  await updateSubmodules(git, worktree.gitDir);
  if (worktree.clone) await checkout.publishBranch();
}

/** Moves a clone's own branch of the target's name, which its agent may merge. One with commits of the agent's stays. */
export async function showTargetTo(checkout: Checkout, branch: string, tip: string): Promise<void> {
  const script = `branch=$1; shift
[ -n "$(git rev-list -1 "refs/heads/$branch" --ignore-missing --not "$@" --)" ] || git branch --force -- "$branch" "$1"`;
  if (checkout.worktree.clone)
    await checkout.git.script(script, [branch, tip, ...(await checkout.targetHistory())]).catch(() => {});
}
