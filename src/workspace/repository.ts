/** What git says of a repository that no sandbox can write. */

import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { isWithin } from "../protocol/paths.js";
import { realLocation } from "./folders.js";
import { type Git, GitError, shellScript } from "./git.js";

/** An agent can lay a folder out as a bare repository, with a config that names a program and a list of worktrees. */
export async function assertCheckout(git: Git): Promise<void> {
  if (isWithin(git.folder, await git.run("rev-parse", "--absolute-git-dir"))) throw new Error("it is not a checkout");
}

/** The list is git's own, since anyone can write a `.git` file that claims to belong. */
export async function worktreesOf(
  git: Git,
): Promise<{ path: string; branch?: string; isGone: boolean; isLocked: boolean }[]> {
  return (await git.run("worktree", "list", "--porcelain")).split("\n\n").flatMap((entry) => {
    const path = realLocation(/^worktree (.*)$/m.exec(entry)?.[1] ?? "~", "/");
    return path
      ? [
          {
            path,
            branch: /^branch refs\/heads\/(.*)$/m.exec(entry)?.[1],
            isGone: !existsSync(path),
            isLocked: /^locked/m.test(entry),
          },
        ]
      : [];
  });
}

/**
 * The way from git's own folder to `folder`, as if all worktrees of the repository were one. Undefined if `folder` is
 * neither in git's folder nor in one of those.
 */
export async function placeOf(folder: string, git: Git): Promise<string | undefined> {
  const own = git.folder;
  if (folder === own) return "";
  const worktrees = await assertCheckout(git)
    .then(() => worktreesOf(git))
    .catch(() => []);
  const roots = worktrees.map(({ path }) => path).sort((first, second) => second.length - first.length);
  const rootOf = (path: string) => roots.find((root) => isWithin(path, root));
  const root = rootOf(folder);
  if (root) return relative(own, join(rootOf(own) ?? root, relative(root, folder)));
  return isWithin(folder, own) ? relative(own, folder) : undefined;
}

/** The top of the checkout that a folder is in, found without running git. */
export function checkoutRootOf(folder: string): string | undefined {
  if (existsSync(join(folder, ".git", "HEAD")) || statSync(join(folder, ".git"), { throwIfNoEntry: false })?.isFile())
    return folder;
  return folder === dirname(folder) ? undefined : checkoutRootOf(dirname(folder));
}

/** The `.git` folder that all worktrees of a checkout's repository share. */
export function gitDirOf(root: string): string {
  const own = join(root, ".git");
  if (statSync(own).isDirectory()) return own;
  const linked = resolve(root, readFileSync(own, "utf8").replace("gitdir:", "").trim());
  return basename(dirname(linked)) === "worktrees" ? dirname(dirname(linked)) : linked;
}

/** What grants are remembered for: a repository's main checkout, or else the folder itself. */
export function projectOf(folder: string): string {
  const root = checkoutRootOf(folder);
  const gitDir = root && gitDirOf(root);
  return gitDir && basename(gitDir) === ".git" ? dirname(gitDir) : (root ?? folder);
}

/** A repository's main checkout, or its git folder if that is kept somewhere else. */
export function projectOfGitDir(gitDir: string): string {
  return basename(gitDir) === ".git" ? dirname(gitDir) : gitDir;
}

/** The variables that name the author of what acpmux commits: the user, if git knows them. */
export async function authorIn(git: Git): Promise<Record<string, string>> {
  const [, name, email] = /^(.+) <(.*)>/.exec((await git.ask("var", "GIT_AUTHOR_IDENT")) ?? "") ?? [];
  return name ? identity(name, email ?? "") : OWN_IDENTITY;
}

/** Git before 2.40 cannot be told a merge's base, so both sides are committed again on top of it. */
const MERGE = `if [ -n "$3" ] && [ "$(git merge-base --all "$1" "$2")" != "$3" ]; then
  on() { git commit-tree --no-gpg-sign -p "$1" -m side "$2^{tree}"; }
  set -- "$(on "$3" "$1")" "$(on "$3" "$2")"
fi
exec git merge-tree --write-tree --name-only --no-messages -z "$1" "$2"`;

/** Who the commits are from that acpmux makes only in order to compare them. */
export const OWN_IDENTITY = identity("acpmux", "acpmux@localhost");

function identity(name: string, email: string): Record<string, string> {
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}

/** Merges two commits without touching any checkout. With `base`, each side brings only what it has changed since that. */
export async function mergeTrees(
  git: Git,
  ours: string,
  theirs: string,
  base = "",
): Promise<{ tree: string; conflicts: string[] }> {
  const merged = await git.with(OWN_IDENTITY).exec(shellScript(MERGE, [ours, theirs, base]));
  const [tree, ...conflicts] = merged.stdout.toString().split("\0").filter(Boolean);
  if (merged.code === 129) throw new Error("this needs git 2.38 or later");
  if (!tree) throw new GitError(merged);
  return { tree, conflicts: merged.code === 0 || conflicts.length > 0 ? conflicts : ["(a renamed folder)"] };
}
