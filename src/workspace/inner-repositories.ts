/** Repositories inside a checkout. Their commits live in the checkout, and go when it does. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "./git.js";

const hasSubmodules = (git: Git) => existsSync(join(git.folder, ".gitmodules"));

/** The paths of the submodules that `.gitmodules` lists, by their names. */
export async function submodulesOf(git: Git): Promise<Map<string, string>> {
  const listed =
    hasSubmodules(git) &&
    (await git.ask("config", "--file", ".gitmodules", "-z", "--get-regexp", "^submodule\\..*\\.path$"));
  return new Map(
    [...(listed || "").matchAll(/submodule\.([^\n]+)\.path\n([^\0]+)/g)].map(([, name = "", path = ""]) => [
      name,
      path,
    ]),
  );
}

/** The repositories that are no submodule, as a project generator leaves them. Git would commit a pointer to each, and no file. */
export async function strayRepositories(git: Git): Promise<string[]> {
  const known = [...(await submodulesOf(git)).values()];
  const added = (await git.list("ls-files", "--stage", "-z")).flatMap((entry) =>
    entry.startsWith("160000 ") ? entry.slice(entry.indexOf("\t") + 1) : [],
  );
  const untracked = (await git.list("ls-files", "--others", "--exclude-standard", "-z")).filter((path) =>
    path.endsWith("/"),
  );
  return [...added, ...untracked].filter((path) => !known.includes(path) && existsSync(join(git.folder, path, ".git")));
}

export function submodulesWithWork(git: Git): Promise<string[]> {
  const work = "$(git status --porcelain; git rev-list -1 HEAD --branches --glob='refs/stas[h]' --not --remotes)";
  return inEachSubmodule(git, `[ -z "${work}" ] || echo "$displaypath"`);
}

export function ignoredInSubmodules(git: Git): Promise<string[]> {
  return inEachSubmodule(
    git,
    `git ls-files --others --ignored --exclude-standard | while IFS= read -r file; do printf '%s\\n' "$displaypath/$file"; done`,
  );
}

async function inEachSubmodule(git: Git, script: string): Promise<string[]> {
  if (!hasSubmodules(git)) return [];
  return (await git.run("submodule", "--quiet", "foreach", "--recursive", script)).split("\n").filter(Boolean);
}
