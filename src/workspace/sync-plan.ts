/** Works out what merging its target into a checkout would do. The merge is tried in the store, so nothing is changed here. */

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { AcpmuxError, someOf } from "../protocol/errors.js";
import { isWithin } from "../protocol/paths.js";
import type { Checkout } from "./checkout.js";
import { unresolvedFiles } from "./finished-work.js";
import type { Git } from "./git.js";
import { submodulesWithWork } from "./inner-repositories.js";
import { mergeTrees } from "./repository.js";
import type { Snapshot } from "./snapshot.js";

export interface SyncPlan {
  /** The target's name, and the commit of it that is to be merged. */
  target: string;
  tip: string;
  snapshot: Snapshot;
  /** All of the work, committed or not, merged with `tip`. It holds markers where there are `conflicts`. */
  tree: string;
  conflicts: string[];
  /** The paths that would change in the checkout, and those of them that are submodules. */
  paths: string[];
  submodules: string[];
  /** Only the committed work merged with `tip`. Absent if the rest must be committed first. */
  committedTree?: string;
  /** Git cannot simply leave what is uncommitted where it is. */
  touchesUncommitted: boolean;
  /** The work builds on commits that the target no longer has. */
  holdsDropped: boolean;
}

/** What git keeps while it is in the middle of something, and the words for that. */
const UNFINISHED = {
  "rebase-merge": "a rebase",
  "rebase-apply": "a rebase",
  CHERRY_PICK_HEAD: "a cherry-pick",
  REVERT_HEAD: "a revert",
  BISECT_LOG: "a bisection",
};

/** `name` is the session's. Undefined if the checkout has `tip` already. */
export async function planSync(
  checkout: Checkout,
  name: string,
  { target, tip, snapshot }: Pick<SyncPlan, "target" | "tip" | "snapshot">,
): Promise<SyncPlan | undefined> {
  const { store } = checkout;
  const { commit, base, parents } = snapshot;
  const [head, merging] = parents;
  await assertAtRest(checkout, name);
  if (await store.contains(commit, tip)) return undefined;
  const [{ tree, conflicts }, hasBase] = await Promise.all([
    mergeTrees(store, commit, tip, base),
    store.contains(tip, base),
  ]);
  if (conflicts.length > 0 && !hasBase)
    throw refusedSync(
      `${target} has been rewritten since ${name} began, and their work conflicts in ${someOf(conflicts, 20)}`,
      `In its checkout, commit, and run \`git rebase --onto ${tip.slice(0, 12)} ${base.slice(0, 12)}\``,
    );
  const [incoming, uncommitted] = await Promise.all([
    changesBetween(store, commit, tree),
    changesBetween(store, head, commit),
  ]);
  const submodules = incoming.flatMap(({ path, isSubmodule }) => (isSubmodule ? path : []));
  const committed =
    conflicts.length > 0 || merging
      ? undefined
      : commit === head
        ? { tree, conflicts }
        : await mergeTrees(store, head, tip, base);
  const committedTree = committed?.conflicts.length === 0 ? committed.tree : undefined;
  const moved = committedTree ? await changesBetween(store, head, committedTree) : [];
  const changing = withFolders([...incoming, ...moved].map(({ path }) => path));
  // Submodules are put where the index says, so one that the session has moved must be in the index by then.
  const touchesUncommitted = uncommitted.some(
    ({ path, isSubmodule }) => !committedTree || changing.has(path) || (isSubmodule && submodules.length > 0),
  );
  const plan = {
    ...{ target, tip, snapshot, tree, conflicts, submodules, committedTree, touchesUncommitted },
    paths: [...new Set([...incoming.map(({ path }) => path), ...conflicts])],
    holdsDropped: !hasBase,
  };
  await assertNothingIsLost(checkout.git, name, plan);
  return plan;
}

export function refusedSync(cause: string, way: string): AcpmuxError {
  return new AcpmuxError("sync.failed", `${cause}, so nothing was merged. ${way}.`);
}

async function assertAtRest({ git, worktree }: Checkout, name: string): Promise<void> {
  const [places, unresolved, branch] = await Promise.all([
    git.run("rev-parse", ...Object.keys(UNFINISHED).flatMap((file) => ["--git-path", file])),
    unresolvedFiles(git),
    git.currentBranch(),
  ]);
  const begun =
    Object.values(UNFINISHED)[places.split("\n").findIndex((path) => existsSync(resolve(git.folder, path)))];
  if (begun) throw refusedSync(`${name} is in the middle of ${begun}`, "Finish or abort that, and sync again");
  if (unresolved.length > 0)
    throw new AcpmuxError(
      "sync.conflict",
      `${name} still has conflicts in ${someOf(unresolved, 20)}, so nothing was merged. Resolve them and commit.`,
    );
  // A worktree's other branches are the person's.
  if (!worktree.clone && branch !== undefined && branch !== worktree.branch)
    throw refusedSync(
      `${name} has ${branch} checked out, which is not its own branch`,
      `Merge by hand, or switch to ${worktree.branch}`,
    );
}

/** A snapshot holds neither ignored files, nor what is only staged, nor the insides of submodules. */
async function assertNothingIsLost(git: Git, name: string, plan: SyncPlan): Promise<void> {
  const { target, paths, submodules, touchesUncommitted, committedTree } = plan;
  const status = await git.list(
    ...["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all"],
    ...["--ignored=matching", "--untracked-files=normal"],
  );
  const withCode = (code: RegExp) => status.filter((entry) => code.test(entry)).map((entry) => entry.slice(3));
  const isHit = (ignored: string, path: string) =>
    isWithin(`/${ignored.replace(/\/$/, "")}`, `/${path}`) ||
    (ignored.endsWith("/")
      ? path.startsWith(ignored) && existsSync(join(git.folder, path))
      : path.startsWith(`${ignored}/`));
  const inTheWay = withCode(/^!!/).filter((ignored) => paths.some((path) => isHit(ignored, path)));
  if (inTheWay.length > 0)
    throw refusedSync(
      `${target} would overwrite files that ${name} has and git ignores (${someOf(inTheWay, 20)})`,
      "Move them away, and sync again",
    );
  const stagedOtherwise = touchesUncommitted || !committedTree ? withCode(/^[MAT][MDT]/) : [];
  if (stagedOtherwise.length > 0)
    throw refusedSync(
      `${name} has staged one version of ${someOf(stagedOtherwise, 20)} and has another on disk`,
      "Commit or `git add` that, and sync again",
    );
  const withWork = submodules.length > 0 ? await submodulesWithWork(git) : [];
  if (withWork.length > 0)
    throw refusedSync(
      `${target} moves a submodule, and ${name} has work in ${someOf(withWork)}`,
      "Commit and push it there, and sync again",
    );
}

async function changesBetween(git: Git, from: string, to: string): Promise<{ path: string; isSubmodule: boolean }[]> {
  const listed = await git.run("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to, "--");
  return [...listed.matchAll(/:(\d+ \d+) [^\0]+\0([^\0]+)\0/g)].map(([, modes = "", path = ""]) => ({
    path,
    isSubmodule: modes.includes("160000"),
  }));
}

/** The paths, and every folder above one. */
function withFolders(paths: string[]): Set<string> {
  return new Set(paths.flatMap((path) => path.split("/").map((_, last, steps) => steps.slice(0, last + 1).join("/"))));
}
