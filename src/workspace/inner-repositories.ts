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
  // The shell does the sifting, as a large repository's whole list would cost the daemon much time and memory.
  const listed = await git.script(`git ls-files --stage | sed -n 's/^160000 [^\t]*\t//p'
git ls-files --others --exclude-standard | sed -n '/\\/"\\{0,1\\}$/p'`);
  // Git quotes a name that holds a control character, a quote or a backslash.
  const isThere = (path: string) => path.startsWith('"') || existsSync(join(git.folder, path, ".git"));
  return listed.split("\n").filter((path) => path && !known.includes(path) && isThere(path));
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
