/** Puts the files into a new checkout: git's, the ignored ones that the project asks for, and submodules. */

import { once } from "node:events";
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { text as readAll } from "node:stream/consumers";
import { isWithin } from "../authority/paths.js";
import { messageOf } from "../protocol/errors.js";
import { ensureFile } from "../system/files.js";
import { userHomeOf } from "../system/home.js";
import { launch, run } from "../system/run.js";
import type { Checkout, Worktree } from "./checkout.js";
import { Git, outputOf } from "./git.js";
import type { Prepared } from "./prepared.js";
import { stampOf, stampsOf } from "./prepared.js";

export function baseRefOf({ path }: Worktree): string {
  return `refs/acpmux/bases/${basename(path)}`;
}

export async function checkOut({ worktree, repository, git }: Checkout, base: string): Promise<void> {
  const { path, branch, gitDir, target } = worktree;
  if (!worktree.clone) {
    await repository.run("worktree", "add", "--quiet", "--no-checkout", "--no-track", "-b", branch, path, base);
    return void (await git.run("reset", "--hard", "--quiet"));
  }
  await repository.run("branch", "--no-track", branch, base);
  // The clone has no copy of the base, so the real repository must not prune it.
  await repository.run("update-ref", baseRefOf(worktree), base);
  const format = await repository.run("rev-parse", "--show-object-format");
  await new Git(dirname(path), git.env).run("init", "--quiet", "--template=", `--object-format=${format}`, path);
  ensureFile(join(path, ".git/objects/info/alternates"), `${gitDir}/objects\n`, 0o644);
  const contentOf = (file: string) => (existsSync(file) ? readFileSync(file, "utf8") : "");
  const ignoredEverywhere =
    (await repository.ask("config", "--path", "core.excludesFile")) ?? join(userHomeOf(git.env), ".config/git/ignore");
  ensureFile(
    join(path, ".git/info/exclude"),
    [ignoredEverywhere, join(gitDir, "info/exclude")].map(contentOf).join("\n"),
    0o644,
  );
  if (existsSync(join(gitDir, "shallow"))) copyFileSync(join(gitDir, "shallow"), join(path, ".git/shallow"));
  const settings = await repository.ask("config", "-z", "--get-regexp", "^(filter\\.lfs\\.|core\\.(autocrlf|eol)$)");
  for (const [, key = "", value = ""] of (settings ?? "").matchAll(/([^\n\0]+)\n([^\0]*)/g))
    await git.run("config", key, value);
  await git.run("checkout", "--quiet", "-b", branch, base);
  if (target) await git.ask("branch", target, base);
}

/** Copies the ignored files that `.worktreeinclude` lists. Each end runs in its own sandbox, if it has one. */
export async function copyIncluded(from: Git, { git }: Checkout): Promise<Prepared> {
  const others = ["ls-files", "--others", "--ignored", "-z"];
  if (!existsSync(join(from.folder, ".worktreeinclude"))) return {};
  const wanted = await from.list(...others, "--exclude-from=.worktreeinclude");
  const ignored = await run(from.invocation(["git", "check-ignore", "--stdin", "-z"]), { input: wanted.join("\0") });
  const paths = ignored.stdout
    .toString()
    .split("\0")
    .filter((path) => path && stampOf(join(git.folder, path)) === "absent");
  if (paths.length === 0) return {};
  const packing = launch(from.invocation(["tar", "-cf", "-", "--null", "-T", "-"]));
  packing.stdin.end(paths.map((path) => `./${path}\0`).join(""));
  const ends = [once(packing, "close"), readAll(packing.stderr)] as const;
  const unpacking = run(git.invocation(["tar", "-xf", "-"]), { input: packing.stdout });
  const [unpacked, [code], problem] = await Promise.all([unpacking.finally(() => packing.stdout.resume()), ...ends]);
  if (code !== 0) throw new Error(`.worktreeinclude cannot be copied: ${problem.trim()}`);
  outputOf(unpacked);
  return stampsOf(git.folder, paths);
}

/**
 * Fills each submodule from the real repository's copy where there is one, so that no network is needed. Returns a
 * warning for each that stays empty.
 */
export async function fillSubmodules(git: Git, gitDir: string): Promise<string[]> {
  if (!existsSync(join(git.folder, ".gitmodules"))) return [];
  const listed = await git.ask("config", "--file", ".gitmodules", "-z", "--get-regexp", "^submodule\\..*\\.path$");
  const warnings: string[] = [];
  for (const [, name = "", path = ""] of (listed ?? "").matchAll(/submodule\.([^\n]+)\.path\n([^\0]+)/g)) {
    const local = join(gitDir, "modules", name);
    const hasCopy = isWithin(local, join(gitDir, "modules")) && existsSync(local);
    const fromCopy = ["-c", `submodule.${name}.url=${local}`, "-c", "protocol.file.allow=always"];
    try {
      await git.run(...(hasCopy ? fromCopy : []), "submodule", "--quiet", "update", "--init", "--checkout", "--", path);
      const inner = git.in(join(git.folder, path));
      // Whatever is not behind a remote's ref is then the worker's.
      await inner.run("update-ref", "refs/remotes/acpmux/start", "HEAD");
      warnings.push(...(await fillSubmodules(inner, local)));
    } catch (error) {
      warnings.push(`The submodule ${path} is empty: ${messageOf(error)}`);
    }
  }
  return warnings;
}
