/** Puts the files into a new checkout: git's, and the ignored ones that the project asks for. */

import { cpSync, existsSync, statSync, symlinkSync } from "node:fs";
import { basename, isAbsolute, join } from "node:path";
import { messageOf, someOf } from "../protocol/errors.js";
import { entriesOf } from "../system/files.js";
import type { Checkout, Worktree } from "./checkout.js";
import { assertWhole, FETCHES_FROM_TEAM, fetchWhatIsMissing, filterFolders, initClone } from "./clone.js";
import { type Git, pipe } from "./git.js";
import { stampOf } from "./prepared.js";

export function baseRefOf({ path }: Worktree): string {
  return `refs/acpmux/bases/${basename(path)}`;
}

/** Makes the checkout's branch in the real repository, which is quick. */
export async function addToRepository({ worktree, repository }: Checkout, base: string): Promise<void> {
  const { path, branch, clone } = worktree;
  if (!clone)
    return void (await repository.run(
      "worktree",
      "add",
      "--quiet",
      "--no-checkout",
      "--no-track",
      "-b",
      branch,
      path,
      base,
    ));
  await repository.run("branch", "--no-track", branch, base);
  // The clone has no copy of the base, so the real repository must not prune it.
  await repository.run("update-ref", baseRefOf(worktree), base);
}

export async function checkOut(checkout: Checkout, base: string): Promise<void> {
  const { worktree, git } = checkout;
  const { branch, gitDir, target } = worktree;
  const setup = await checkout.setup();
  if (worktree.clone) {
    const tracked = setup.hooks && !isAbsolute(setup.hooks) ? setup.hooks : undefined;
    await Promise.all([
      initClone(git, checkout, { ...FETCHES_FROM_TEAM, ...(tracked && { "core.hooksPath": tracked }) }),
      fetchWhatIsMissing(checkout, base, setup.sparse?.patterns),
    ]);
    if (!tracked) copyHooks(setup.hooks ?? join(gitDir, "hooks"), join(git.folder, ".git/hooks"));
    const script = 'git checkout --quiet -b "$1" "$2"; [ -z "$3" ] || git branch -- "$3" "$2" || :';
    await git.script(script, [branch, base, target ?? ""]).catch((error) => {
      const needsFilter = setup.filters.some((name) => messageOf(error).includes(`filter ${name} `));
      throw needsFilter
        ? new Error(`${messageOf(error)}; a filter runs in the sandbox, so name what it needs under sandbox.read`)
        : error;
    });
  } else {
    for (const name of filterFolders(setup, gitDir))
      symlinkSync(join(gitDir, name), join(await git.run("rev-parse", "--absolute-git-dir"), name));
    await git.run("reset", "--hard", "--quiet");
  }
  await assertWhole(git);
}

/** The hooks run when the agent commits, as they would in a worktree. Only programs are copied. */
function copyHooks(from: string, to: string): void {
  const isProgram = (path: string) =>
    existsSync(path) && !path.endsWith(".sample") && (statSync(path).mode & 0o100) !== 0;
  if (entriesOf(from).some(isProgram)) cpSync(from, to, { recursive: true, dereference: true, filter: isProgram });
}

async function ignoredAmong(git: Git, paths: string[]): Promise<string[]> {
  const { stdout } = await git.exec(["git", "check-ignore", "--stdin", "-z"], { input: paths.join("\0") });
  return stdout.toString().split("\0").filter(Boolean);
}

/** The ignored files that a checkout's `.worktreeinclude` lists. */
export async function includedIn(git: Git): Promise<string[]> {
  if (!existsSync(join(git.folder, ".worktreeinclude"))) return [];
  return ignoredAmong(
    git,
    await git.list("ls-files", "--others", "--ignored", "-z", "--exclude-from=.worktreeinclude"),
  );
}

/** Copies those files. Each end runs in its own sandbox, if it has one. */
export async function copyIncluded(from: Git, to: Git): Promise<{ copied: string[]; warnings: string[] }> {
  const wanted = (await includedIn(from)).filter((path) => stampOf(join(to.folder, path)) === "absent");
  const copied = wanted.length > 0 ? await ignoredAmong(to, wanted) : [];
  const isCopied = new Set(copied);
  const left = wanted.filter((path) => !isCopied.has(path));
  if (copied.length > 0)
    await pipe(
      {
        git: from,
        argv: ["tar", "-cf", "-", "--null", "-T", "-"],
        input: copied.map((path) => `./${path}\0`).join(""),
      },
      { git: to, argv: ["tar", "-xf", "-"] },
    ).catch((error) => Promise.reject(new Error(`.worktreeinclude cannot be copied: ${messageOf(error)}`)));
  const warning = `The worktree's own .gitignore does not cover ${someOf(left)}, so no copy was made that git could commit.`;
  return { copied, warnings: left.length > 0 ? [warning] : [] };
}
