import { ignoredInSubmodules, strayRepositories, submodulesWithWork } from "./inner-repositories.js";
import { isByProduct } from "./prepared.js";
/** Whether removing a checkout would lose anything. */

import { existsSync } from "node:fs";
import { someOf } from "../protocol/errors.js";
import type { Checkout } from "./checkout.js";
import { asCommitId } from "./checkout.js";
import { ownFiles } from "./prepared.js";
import { mergeTrees } from "./repository.js";

const COMMITS_TO_TRY = 100;

/** What exists only in the checkout, as the end of a sentence. Undefined if there is nothing. */
export async function unsavedWork(checkout: Checkout): Promise<string | undefined> {
  const { worktree, git, repository, prepared } = checkout;
  const tips = [await repository.commitOf(`refs/heads/${worktree.branch}`)];
  if (existsSync(worktree.path)) {
    const files = await ownFiles(git, prepared);
    if (files.length > 0) return `it has uncommitted or ignored files (${someOf(files)})`;
    const strays = (await strayRepositories(git)).filter((path) => !(path in prepared));
    if (strays.length > 0) return `it has a repository of its own (${someOf(strays)})`;
    const ignored = (await ignoredInSubmodules(git)).filter((path) => !isByProduct(git, prepared, path));
    const submodules = [...(await submodulesWithWork(git)), ...ignored];
    if (submodules.length > 0) return `it has work in a submodule (${someOf(submodules)})`;
    const ownRefs = worktree.clone
      ? await git.run("for-each-ref", "--format=%(objectname)", "refs/heads", "refs/stash")
      : "";
    for (const commit of [await checkout.head(), ...ownRefs.split("\n").filter(Boolean)])
      tips.push(await checkout.publish(asCommitId(commit)));
  }
  for (const tip of new Set(tips)) if (tip && !(await isElsewhere(checkout, tip))) return "it has unmerged commits";
  return undefined;
}

/** Whether another branch has the commit, or all of its changes, as after a squash or a rebase. */
async function isElsewhere(checkout: Checkout, tip: string): Promise<boolean> {
  const { repository, worktree } = checkout;
  const others = ["--not", `--exclude=${worktree.branch}`, "--branches", "--remotes"];
  if (!(await repository.run("rev-list", "-1", tip, ...others, "--"))) return true;
  const target = await checkout.target();
  const refs = target
    ? [`refs/heads/${target}`, `${target}@{upstream}`, `refs/remotes/origin/${worktree.branch}`, "HEAD"]
    : ["HEAD"];
  const branches = (await Promise.all(refs.map((ref) => repository.commitOf(ref)))).flatMap((commit) => commit ?? []);
  // Later commits may have changed the same lines again, so the earliest are tried first.
  const since = await repository.run("rev-list", "--reverse", "--first-parent", ...branches, "--not", tip, "--");
  for (const commit of new Set([...branches, ...since.split("\n").filter(Boolean).slice(0, COMMITS_TO_TRY)])) {
    const { tree, conflicts } = await mergeTrees(repository, commit, tip);
    const isSame = conflicts.length === 0 && tree === (await repository.run("rev-parse", `${commit}^{tree}`));
    if (!isSame) continue;
    // Commits that cancel each other out would change no branch, though none has them. A squashed land leaves such a
    // merge of the squashed commit, and that one is ours.
    const changesSomething = await repository.ask("diff", "--name-only", `${commit}...${tip}`, "--");
    if (changesSomething || (await repository.commitOf(`${tip}^2`)) === commit) return true;
  }
  return false;
}
