/** What must hold in a worker's checkout before its work is landed. */

import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { AcpmuxError, someOf } from "../protocol/errors.js";
import { LIMITS, mebibytes } from "../protocol/limits.js";
import type { Checkout } from "./checkout.js";
import { uncommittedPaths } from "./diff.js";
import { type Git, outputOf } from "./git.js";
import { strayRepositories, submodulesWithWork } from "./inner-repositories.js";

export async function assertFinished({ git, prepared }: Checkout, name: string): Promise<void> {
  const [unresolved, folders, repositories, submodules] = await Promise.all([
    unresolvedFiles(git),
    git.run("rev-parse", "--git-path", "rebase-merge", "--git-path", "rebase-apply"),
    strayRepositories(git),
    submodulesWithWork(git),
  ]);
  if (unresolved.length > 0 || folders.split("\n").some((folder) => existsSync(resolve(git.folder, folder)))) {
    const where = unresolved.length > 0 ? ` in ${someOf(unresolved, 20)}` : "";
    throw new AcpmuxError(
      "land.conflict",
      `${name} has an unfinished merge or rebase${where}. Finish it, and land again.`,
    );
  }
  const strays = repositories.filter((path) => !(path in prepared));
  if (strays.length > 0) {
    throw new AcpmuxError(
      "land.failed",
      `${name} has made a repository of its own in ${someOf(strays)}, whose files would not land. Delete the .git in it, and run \`git rm --cached\` on it if it was added.`,
    );
  }
  if (submodules.length > 0) {
    throw new AcpmuxError(
      "land.failed",
      `${name} has work in the submodule ${someOf(submodules)}, which a land cannot carry. Commit and push it there first.`,
    );
  }
}

/** An agent that cannot write `.git` resolves a conflict in a text file by taking its markers out, and no more. */
export async function unresolvedFiles(git: Git): Promise<string[]> {
  const MARKER = "^<<<<<<< ";
  if ((await git.script("git ls-files --unmerged; git rev-parse --quiet --verify MERGE_HEAD || :")) === "") return [];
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
  const added = (await git.commitOf("MERGE_HEAD")) ? await uncommittedPaths(git, `-G${MARKER}HEAD`) : [];
  return [
    ...new Set([...withCode(/^(U.|.U|AA|DD)/).filter((path) => !(mended || "").split("\0").includes(path)), ...added]),
  ];
}

/** Puts all that a checkout of this one's branch needs in the real repository, and resolves with the branch's commit. */
export async function shareBranch(checkout: Checkout): Promise<string> {
  const [commit] = await Promise.all([checkout.publishBranch(), carryLargeFiles(checkout)]);
  return commit;
}

/** Git LFS keeps contents beside git's objects, where no pack reaches. Each is named by its hash. */
export async function carryLargeFiles({ git, worktree: { clone, gitDir } }: Checkout): Promise<void> {
  if (!clone || !existsSync(join(git.folder, ".git/lfs/objects"))) return;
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
