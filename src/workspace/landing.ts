import { strayRepositories, submodulesWithWork } from "./inner-repositories.js";
/** The git side of a land: the commit to check, and moving the target to it. */

import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { AcpmuxError, someOf } from "../protocol/errors.js";
import { LIMITS, mebibytes } from "../protocol/limits.js";
import type { ChangedFile } from "../protocol/rows.js";
import type { Checkout } from "./checkout.js";
import { filesBetween, pathsOf } from "./diff.js";
import type { Git } from "./git.js";
import { GitError, outputOf } from "./git.js";
import { authorIn, mergeTrees } from "./repository.js";

/** A branch to land on. `git` is in the folder that has it checked out, if one has. */
export interface Target {
  branch: string;
  git?: Git;
  /** Set when that folder is a sandbox's clone. */
  clone?: Checkout;
}

export interface Candidate {
  /** All of the worker's work, with what it had left uncommitted. */
  work: string;
  /** Where the target is, and where it would go. */
  tip: string;
  commit: string;
  /** The worker's branch, brought up to date. It has the same tree as `commit`. */
  merged: string;
  files: ChangedFile[];
}

export async function tipOf({ branch, clone }: Target, repository: Git): Promise<string> {
  const tip = await (clone?.publishBranch() ?? repository.commitOf(`refs/heads/${branch}`));
  if (tip) return tip;
  throw new AcpmuxError("land.no_target", `There is no branch ${branch} here. Create it, and land again.`);
}

/** Works out what would land, and changes no checkout. */
export async function candidateFor(
  checkout: Checkout,
  target: Target,
  name: string,
  squash: boolean,
): Promise<Candidate> {
  await assertFinished(checkout, name);
  const repository = checkout.repository.with(await authorIn(checkout.repository));
  const tip = await tipOf(target, repository);
  // A clone has a branch of that name too, which its agent may merge.
  if (checkout.worktree.clone) await checkout.git.ask("branch", "--force", target.branch, tip);
  const work = await checkout.snapshot(`Add the work of ${name}`);
  if (await repository.contains(tip, work)) return { work, tip, commit: tip, merged: tip, files: [] };
  const { tree, conflicts } = await mergeTrees(repository, tip, work);
  if (conflicts.length > 0) {
    throw new AcpmuxError(
      "land.conflict",
      `${name}'s work conflicts with ${target.branch} in ${someOf(conflicts, 20)}. Nothing was landed. In its checkout, ` +
        `commit, run \`git merge ${tip.slice(0, 12)}\`, resolve the conflicts and commit again.`,
    );
  }
  const commitOn = (parents: string[], message: string) =>
    repository.run("commit-tree", ...parents.flatMap((parent) => ["-p", parent]), "-m", message, tree);
  const merged = (await repository.contains(work, tip))
    ? work
    : await commitOn([tip, work], `Merge the work of ${name}`);
  const commit = squash ? await commitOn([tip], await squashMessage(repository, tip, work, name)) : merged;
  return { work, tip, commit, merged, files: await filesBetween(repository, tip, commit) };
}

async function squashMessage(repository: Git, tip: string, work: string, name: string): Promise<string> {
  const subjects = (await repository.run("log", "--reverse", "--no-merges", "--format=%s", `${tip}..${work}`)).split(
    "\n",
  );
  const list = subjects.slice(0, 100).map((subject) => `- ${subject.slice(0, 200)}`);
  return subjects.length === 1 ? `${subjects[0]?.slice(0, 1000)}` : `Add the work of ${name}\n\n${list.join("\n")}`;
}

/** An agent that cannot write `.git` resolves a conflict in a text file by taking its markers out, and no more. */
async function unresolvedFiles(git: Git): Promise<string[]> {
  const MARKER = "^<<<<<<< ";
  const status = await git.list(
    "status",
    "--porcelain",
    "-z",
    "--no-renames",
    "--untracked-files=no",
    "--ignore-submodules=all",
  );
  const withCode = (codes: RegExp) => status.filter((entry) => codes.test(entry)).map((entry) => entry.slice(3));
  const changedByBoth = withCode(/^(UU|AA)/).map((path) => `:(literal)${path}`);
  const mended =
    changedByBoth.length > 0 &&
    (await git.ask("grep", "-I", "--files-without-match", "-z", MARKER, "--", ...changedByBoth));
  const added = (await git.commitOf("MERGE_HEAD"))
    ? await git.list("diff", "--name-only", "-z", `-G${MARKER}HEAD`, "HEAD")
    : [];
  return [
    ...new Set([...withCode(/^(U.|.U|AA|DD)/).filter((path) => !(mended || "").split("\0").includes(path)), ...added]),
  ];
}

async function assertFinished({ git, worktree, prepared }: Checkout, name: string): Promise<void> {
  const unresolved = await unresolvedFiles(git);
  const folders = await git.run("rev-parse", "--git-path", "rebase-merge", "--git-path", "rebase-apply");
  if (unresolved.length > 0 || folders.split("\n").some((folder) => existsSync(resolve(git.folder, folder)))) {
    const where = unresolved.length > 0 ? ` in ${someOf(unresolved, 20)}` : "";
    throw new AcpmuxError(
      "land.conflict",
      `${name} has an unfinished merge or rebase${where}. Finish it, and land again.`,
    );
  }
  const strays = (await strayRepositories(git)).filter((path) => !(path in prepared));
  if (strays.length > 0) {
    throw new AcpmuxError(
      "land.failed",
      `${name} has made a repository of its own in ${someOf(strays)}, whose files would not land. Delete the .git in it, and run \`git rm --cached\` on it if it was added.`,
    );
  }
  const submodules = await submodulesWithWork(git);
  if (submodules.length > 0) {
    throw new AcpmuxError(
      "land.failed",
      `${name} has work in the submodule ${someOf(submodules)}, which a land cannot carry. Commit and push it there first.`,
    );
  }
  if (worktree.clone) await carryLargeFiles(git, worktree.gitDir);
}

/** Git LFS keeps contents beside git's objects, where a fetch does not reach. Each is named by its hash. */
async function carryLargeFiles(git: Git, gitDir: string): Promise<void> {
  if (!existsSync(join(git.folder, ".git/lfs/objects"))) return;
  const listed = outputOf(await git.exec(["find", ".git/lfs/objects", "-type", "f"]));
  for (const [path, hash = ""] of listed.matchAll(/^.*\/([0-9a-f]{64})$/gm)) {
    const copy = join(gitDir, "lfs/objects", hash.slice(0, 2), hash.slice(2, 4), hash);
    if (existsSync(copy)) continue;
    const { stdout } = await git.exec(["cat", "--", path], { maxBytes: LIMITS.largeFileBytes });
    if (createHash("sha256").update(stdout).digest("hex") !== hash)
      throw new Error(`a Git LFS file is damaged, or larger than ${mebibytes(LIMITS.largeFileBytes)}`);
    await mkdir(dirname(copy), { recursive: true });
    await writeFile(`${copy}.new`, stdout);
    await rename(`${copy}.new`, copy);
  }
}

/** Commits what the worker left, and puts the merged files in its checkout, for the check to run on. */
export async function bringUpToDate(checkout: Checkout, { work, merged }: Candidate): Promise<void> {
  const { git } = checkout;
  await git.run("reset", "--quiet", work);
  await git.run("merge", "--quiet", "--ff-only", merged);
  await checkout.publishBranch();
}

/** After a squash, the worker's branch is told that the target has its work, so that a later land starts from there. */
export async function noteSquash({ git, repository }: Checkout, { merged, commit }: Candidate): Promise<void> {
  const both = ["-p", merged, "-p", commit, "-m", "Merge the squashed work", `${commit}^{tree}`];
  const note = await repository.with(await authorIn(repository)).run("commit-tree", ...both);
  await git.run("merge", "--quiet", "--ff-only", note);
}

export async function assertTargetClean({ git, branch }: Target, { files }: Candidate): Promise<void> {
  const status =
    (await git?.list(
      "status",
      "--porcelain",
      "-z",
      "--no-renames",
      "--untracked-files=all",
      "--ignore-submodules=all",
    )) ?? [];
  const landing = new Set(pathsOf(files));
  const inTheWay = status.map((entry) => entry.slice(3)).filter((path) => landing.has(path));
  if (inTheWay.length > 0) throw targetDirty(branch, `uncommitted changes to ${someOf(inTheWay, 20)}`);
}

/** Only ever forwards, and never over a file that is not committed. False if the target has moved since `tip`. */
export async function moveTarget(target: Target, repository: Git, { tip, commit }: Candidate): Promise<boolean> {
  const { git, branch, clone } = target;
  const now = await tipOf(target, repository);
  if (now !== tip) return repository.contains(now, commit);
  const careful = ["--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures"];
  const moved = await (git?.attempt("merge", "--quiet", ...careful, commit) ??
    repository.attempt("fetch", "--quiet", "--no-write-fetch-head", ".", `${commit}:refs/heads/${branch}`));
  if (moved.code !== 0 && (await tipOf(target, repository)) !== tip) return false;
  if (moved.code !== 0) throw targetDirty(branch, `something in the way (${new GitError(moved).message})`);
  await clone?.publishBranch();
  return true;
}

function targetDirty(branch: string, what: string): AcpmuxError {
  return new AcpmuxError(
    "land.target_dirty",
    `The checkout of ${branch} has ${what}. Nothing was landed. Commit that, finish it or move it away, and land again.`,
  );
}
