/** Whether removing a checkout would lose anything. */

import { existsSync } from "node:fs";
import { someOf } from "../protocol/errors.js";
import type { Checkout } from "./checkout.js";
import { asCommitId } from "./checkout.js";
import { ignoredInSubmodules, strayRepositories, submodulesWithWork } from "./inner-repositories.js";
import { isByProduct, ownFiles } from "./prepared.js";
import { mergeTrees } from "./repository.js";
import { ON_SCRATCH_INDEX } from "./snapshot.js";

const COMMITS_TO_TRY = 100;

/** Lists the edited files among those that are marked assume-unchanged or skip-worktree. */
const OVERLOOKED_EDITS = `${ON_SCRATCH_INDEX}git ls-files -v | sed -n 's/^[a-zS] //p' >"$scratch/marked"
[ -s "$scratch/marked" ] || exit 0
git diff --name-only >"$scratch/known"
for mark in assume-unchanged skip-worktree; do git -c core.sparseCheckout=false update-index --no-$mark --stdin <"$scratch/marked"; done
git -c core.sparseCheckout=false diff --name-only --diff-filter=d | grep -vxF -f "$scratch/known" || :`;

/** What exists only in the checkout, as the end of a sentence. Undefined if there is nothing. */
export async function unsavedWork(checkout: Checkout): Promise<string | undefined> {
  const { worktree, git, repository, prepared } = checkout;
  const tips = [await repository.commitOf(`refs/heads/${worktree.branch}`)];
  if (existsSync(worktree.path)) {
    const files = await ownFiles(git, prepared);
    if (files.length > 0) return `it has uncommitted or ignored files (${someOf(files)})`;
    const overlooked = await git.script(OVERLOOKED_EDITS);
    if (overlooked) return `it has edits that git was told to overlook (${someOf(overlooked.split("\n"))})`;
    const strays = (await strayRepositories(git)).filter((path) => !(path in prepared));
    if (strays.length > 0) return `it has a repository of its own (${someOf(strays)})`;
    const ignored = (await ignoredInSubmodules(git)).filter((path) => !isByProduct(git, prepared, path));
    const submodules = [...(await submodulesWithWork(git)), ...ignored];
    if (submodules.length > 0) return `it has work in a submodule (${someOf(submodules)})`;
    const ownRefs = worktree.clone
      ? await git.run("for-each-ref", "--format=%(objectname)", "refs/heads", "refs/stash")
      : "";
    for (const commit of new Set([
      await checkout.head(),
      ...ownRefs.split("\n").filter(Boolean),
      ...(await ownTags(checkout)),
    ]))
      tips.push(await checkout.publish(asCommitId(commit)));
  }
  for (const tip of new Set(tips)) if (tip && !(await isElsewhere(checkout, tip))) return "it has unmerged commits";
  return undefined;
}

/** The commits that only a clone's tags lead to. */
async function ownTags({ worktree, git, repository }: Checkout): Promise<string[]> {
  if (!worktree.clone) return [];
  const input = `${await repository.run("for-each-ref", "--format=^%(objectname)", "refs/tags")}\n`.trimStart();
  const listed = await git.script(
    "git rev-list --ignore-missing --stdin --tags --max-count=20 --not HEAD --branches",
    [],
    { input },
  );
  return listed.split("\n").filter(Boolean);
}

/** Whether another branch has the commit, or all of its changes, as after a squash or a rebase. */
async function isElsewhere(checkout: Checkout, tip: string): Promise<boolean> {
  const { store: repository, worktree } = checkout;
  // The base is not the worker's, even if the person has dropped it since.
  const others = [
    "--not",
    `--exclude=${worktree.branch}`,
    "--branches",
    "--remotes",
    ...(worktree.base ? [worktree.base] : []),
  ];
  if (!(await repository.run("rev-list", "-1", tip, ...others, "--"))) return true;
  const target = await checkout.target();
  const refs = target
    ? [
        `refs/heads/${target}`,
        `${target}@{upstream}`,
        `refs/remotes/origin/${worktree.branch}`,
        worktree.pushed ?? [],
        "HEAD",
      ].flat()
    : ["HEAD"];
  const branches = (await Promise.all(refs.map((ref) => repository.commitOf(ref)))).flatMap((commit) => commit ?? []);
  // Later commits may have changed the same lines again, so the earliest are tried first.
  const since = await repository.run("rev-list", "--reverse", "--first-parent", ...branches, "--not", tip, "--");
  for (const commit of new Set([...branches, ...since.split("\n").filter(Boolean).slice(0, COMMITS_TO_TRY)])) {
    const { tree, conflicts } = await mergeTrees(repository, commit, tip);
    const isSame = conflicts.length === 0 && tree === (await repository.run("rev-parse", `${commit}^{tree}`));
    if (!isSame) continue;
    // Commits that cancel each other out would change no branch, though none has them. A squashed land of 0.2.0 left such a
    // merge of the squashed commit, and that one is ours.
    const changesSomething = await repository.ask("diff", "--name-only", `${commit}...${tip}`, "--");
    if (changesSomething || (await repository.commitOf(`${tip}^2`)) === commit) return true;
  }
  return false;
}
