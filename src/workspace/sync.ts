/** Carries out a planned merge of a checkout's target. The commits are made in the store, and the checkout follows. */

import { defaultSubject } from "./candidate.js";
import { showTargetTo } from "./catch-up.js";
import type { Checkout } from "./checkout.js";
import { fetchWhatIsMissing } from "./clone.js";
import { type Git, outputOf } from "./git.js";
import { copyCommits } from "./object-store.js";
import { authorIn } from "./repository.js";
import { updateSubmodules } from "./submodules.js";
import type { SyncPlan } from "./sync-plan.js";
import { HALF_MOVED, moveFiles, type OnUnwritten, pathsBetween } from "./unwritten-files.js";

/** Git refuses a fast-forward over a file that was saved since the snapshot, and then changes no file at all. */
const PRELUDE = `head=$1 work=$2 merged=$3 last=$4
[ "$(git rev-parse HEAD)" = "$head" ] || { echo "it has a newer commit" >&2; exit 1; }
merge() { moving git merge --quiet --no-overwrite-ignore --no-autostash --no-squash --no-verify-signatures "$@"; }
commit_work() { git update-ref -m "acpmux: sync" HEAD "$work" "$head"; git reset --quiet; }
`;

const FAST_FORWARD = `${PRELUDE}merge --ff-only "$merged"`;

/** The work is a commit while its files are merged, so a kill at any step loses none of it. HEAD then goes to `$last`. */
const MERGE_ALL_WORK = `${PRELUDE}commit_work
merge --ff-only "$merged" || { failed=$?; [ "$last" = "$merged" ] || git reset --quiet --soft "$head" || :; exit $failed; }
git reset --quiet --soft "$last"`;

/** Git's own merge, so that the checkout is left as its agent expects one with a conflict to be. */
const STOP_AT_CONFLICT = `${PRELUDE}[ "$work" = "$head" ] || commit_work
merge --no-ff --no-commit -m "$last" "$merged" ||
  { [ $? != ${HALF_MOVED} ] || exit ${HALF_MOVED}; git rev-parse --quiet --verify MERGE_HEAD; }`;

/**
 * Uncommitted work stays uncommitted, unless the merge cannot be made without it. Before a conflict it is committed, so
 * that `git merge --abort` gives all of it back. `from` is git where the target is, whose submodules may be needed.
 */
export async function carryOutSync(
  checkout: Checkout,
  name: string,
  plan: SyncPlan,
  from: Git[],
  onUnwritten: OnUnwritten,
): Promise<{ committed: boolean; warnings: string[] }> {
  const { store, worktree } = checkout;
  const { target, tip, snapshot, tree, conflicts, committedTree, submodules } = plan;
  const [head] = snapshot.parents;
  const [author, { signs, sparse }] = await Promise.all([authorIn(checkout.repository), checkout.setup()]);
  const subject = `Merge ${target} into the work of ${name}`;
  const commit = (of: string, parents: (string | undefined)[], message: string, isKept = true) =>
    store
      .with(author)
      .run(
        ...["commit-tree", signs && isKept ? "--gpg-sign" : "--no-gpg-sign", "-m", message, of],
        ...parents.flatMap((parent) => (parent ? ["-p", parent] : [])),
      );
  const commitWork = async (isKept: boolean) =>
    snapshot.commit === head ? head : commit(snapshot.tree, snapshot.parents, defaultSubject(name), isKept);
  const git = checkout.git.with(author);
  const run = async (script: string, commits: string[], ...more: string[]) => {
    // A clone gets them itself, so that the person's repository gains nothing that stays uncommitted.
    await copyCommits(store, git, commits, head);
    const paths = () => pathsBetween(store, snapshot.tree, tree);
    outputOf(await moveFiles(git, { script, args: [head, ...commits, ...more], paths }, onUnwritten));
  };

  if (worktree.clone) await fetchWhatIsMissing(checkout, tip, sparse?.patterns);
  await showTargetTo(checkout, target, tip);
  if (conflicts.length > 0) await run(STOP_AT_CONFLICT, [await commitWork(true), tip], subject);
  else if (!committedTree) {
    const work = await commitWork(true);
    const merged = await commit(tree, [work, tip], subject);
    await run(MERGE_ALL_WORK, [work, merged, merged]);
  } else {
    const isBehind = !plan.holdsDropped && (await store.contains(tip, head));
    const last = isBehind ? tip : await commit(committedTree, [head, tip], subject);
    if (plan.touchesUncommitted) {
      const work = await commitWork(false);
      await run(MERGE_ALL_WORK, [work, await commit(tree, [work, tip], subject, false), last]);
    } else await run(FAST_FORWARD, [head, last]);
  }

  const movesSubmodules = submodules.length > 0 && !submodules.some((path) => conflicts.includes(path));
  const unfilled = movesSubmodules ? await updateSubmodules(checkout.git, worktree.gitDir, from) : [];
  await checkout.publishBranch();
  return {
    committed: !committedTree && snapshot.commit !== head,
    warnings: unfilled.map(({ path, why }) => `The submodule ${path} was not updated: ${why}`),
  };
}
