import { someOf } from "../protocol/errors.js";
import { submodulesOf } from "./inner-repositories.js";
/** Puts the files into a new checkout: git's, the ignored ones that the project asks for, and submodules. */

import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { messageOf } from "../protocol/errors.js";
import { isWithin } from "../protocol/paths.js";
import { ensureFile } from "../system/files.js";
import { userHomeOf } from "../system/home.js";
import type { Checkout, Worktree } from "./checkout.js";
import { type Git, pipe } from "./git.js";
import { stampOf, stampsOf } from "./prepared.js";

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

export async function checkOut({ worktree, repository, git }: Checkout, base: string): Promise<void> {
  const { path, branch, gitDir, target } = worktree;
  if (!worktree.clone) return void (await git.run("reset", "--hard", "--quiet"));
  const format = await repository.run("rev-parse", "--show-object-format");
  await git.run("init", "--quiet", "--template=", `--object-format=${format}`);
  ensureFile(join(path, ".git/objects/info/alternates"), `${gitDir}/objects\n`, 0o644);
  const contentOf = (file: string) => (existsSync(file) ? readFileSync(file, "utf8") : "");
  const ignoredEverywhere =
    (await repository.ask("config", "--path", "services.excludesFile")) ??
    join(userHomeOf(git.env), ".config/git/ignore");
  ensureFile(
    join(path, ".git/info/exclude"),
    [ignoredEverywhere, join(gitDir, "info/exclude")].map(contentOf).join("\n"),
    0o644,
  );
  if (existsSync(join(gitDir, "shallow"))) copyFileSync(join(gitDir, "shallow"), join(path, ".git/shallow"));
  const settings = await repository.ask(
    "config",
    "-z",
    "--get-regexp",
    "^(filter\\.lfs\\.|services\\.(autocrlf|eol)$)",
  );
  for (const [, key = "", value = ""] of (settings ?? "").matchAll(/([^\n\0]+)\n([^\0]*)/g))
    await git.run("config", key, value);
  await git.run("checkout", "--quiet", "-b", branch, base);
  if (target) await git.ask("branch", target, base);
  // Many builds take their version from a tag.
  const tags = await repository.run("for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags");
  if (tags) await git.exec(["git", "update-ref", "--stdin"], { input: `${tags}\n` });
}

/** Copies the ignored files that `.worktreeinclude` lists. Each end runs in its own sandbox, if it has one. Returns any warning. */
export async function copyIncluded(from: Git, { git, prepared }: Checkout): Promise<string[]> {
  const others = ["ls-files", "--others", "--ignored", "-z"];
  if (!existsSync(join(from.folder, ".worktreeinclude"))) return [];
  const ignoredIn = async (checkout: Git, files: string[]) => {
    const { stdout } = await checkout.exec(["git", "check-ignore", "--stdin", "-z"], {
      input: files.join("\0"),
    });
    return stdout.toString().split("\0").filter(Boolean);
  };
  const listed = await ignoredIn(from, await from.list(...others, "--exclude-from=.worktreeinclude"));
  const wanted = listed.filter((path) => stampOf(join(git.folder, path)) === "absent");
  const paths = await ignoredIn(git, wanted);
  const copied = new Set(paths);
  const left = wanted.filter((path) => !copied.has(path));
  const warnings =
    left.length > 0
      ? [`The worktree's own .gitignore does not cover ${someOf(left)}, so no copy was made that git could commit.`]
      : [];
  if (paths.length === 0) return warnings;
  await pipe(
    { git: from, argv: ["tar", "-cf", "-", "--null", "-T", "-"], input: paths.map((path) => `./${path}\0`).join("") },
    { git, argv: ["tar", "-xf", "-"] },
  ).catch((error) => Promise.reject(new Error(`.worktreeinclude cannot be copied: ${messageOf(error)}`)));
  Object.assign(prepared, stampsOf(git.folder, paths));
  return warnings;
}

/**
 * Fills each submodule from the real repository's copy where there is one, so that no network is needed. Returns a
 * warning for each that stays empty.
 */
export async function fillSubmodules(git: Git, gitDir: string): Promise<string[]> {
  const warnings: string[] = [];
  for (const [name, path] of await submodulesOf(git)) {
    const local = join(gitDir, "modules", name);
    const hasCopy = isWithin(local, join(gitDir, "modules")) && existsSync(local);
    const fromCopy = ["-c", `submodule.${name}.url=${local}`, "-c", "protocol.file.allow=always"];
    try {
      await git.run(...(hasCopy ? fromCopy : []), "submodule", "--quiet", "update", "--init", "--checkout", "--", path);
      const inner = git.in(join(git.folder, path));
      // A push from there must go where the person's would.
      const upstream = hasCopy && (await git.ask("config", "--file", join(local, "config"), "remote.origin.url"));
      if (upstream) await inner.run("config", "remote.origin.url", upstream);
      // Whatever is not behind a remote's ref is then the worker's.
      await inner.run("update-ref", "refs/remotes/acpmux/start", "HEAD");
      warnings.push(...(await fillSubmodules(inner, local)));
    } catch (error) {
      warnings.push(`The submodule ${path} is empty: ${messageOf(error)}`);
    }
  }
  return warnings;
}
