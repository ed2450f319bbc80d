/** Finds the protected files that their own paths do not give away. */

import { existsSync, readlinkSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isWithin } from "../protocol/paths.js";
import { entriesOf } from "../system/files.js";
import { gitSettings, includedBy, programsOf } from "../system/git-settings.js";
import type { Environment } from "../system/home.js";
import { userHomeOf } from "../system/home.js";
import { realLocation } from "../workspace/folders.js";
import { gitEnvironment } from "../workspace/git.js";

/** How deep a folder of settings is searched for links. Hooks and agents lie one level down, and skills two. */
const LINK_DEPTH = 3;

/**
 * Where the protected `names` really lead, in the user's home and in every folder above one of `paths`, together with
 * git's active hooks and config files. Null if git does not answer.
 */
export async function protectedTargets(
  folder: string,
  paths: string[],
  names: readonly string[],
  env: Environment,
): Promise<string[] | null> {
  const above = new Set([folder, ...paths.map(dirname)].flatMap(withParents));
  const inProject = [...above].flatMap((parent) =>
    names
      .filter((name) => name !== ".git")
      .flatMap((name) => targetsOf(join(parent, name), parent.startsWith(folder) ? LINK_DEPTH : 0)),
  );
  // People keep their shell's and their harnesses' files in a repository, and link to them from their home.
  const userHome = userHomeOf(env);
  const inHome = [
    ...entriesOf(userHome)
      .map((path) => basename(path))
      .filter((name) => name.startsWith(".")),
    ...names,
  ].flatMap((name) => targetsOf(join(userHome, name), 0).filter((target) => !isWithin(folder, target)));
  const ofGit = await gitFiles(
    folder,
    [...above].find((parent) => isWithin(folder, parent) && existsSync(join(parent, ".git"))),
    env,
  );
  return ofGit && [...inProject, ...inHome, ...ofGit];
}

function withParents(folder: string): string[] {
  return folder === dirname(folder) ? [folder] : [folder, ...withParents(dirname(folder))];
}

/** Where the path leads if it is a link, dangling or not, and the same for what is in it. */
function targetsOf(path: string, depth: number): string[] {
  const inner = depth > 0 ? entriesOf(path).filter((each) => basename(each) !== "worktrees") : [];
  return [...linkTarget(path), ...inner.flatMap((each) => targetsOf(each, depth - 1))];
}

function linkTarget(path: string): string[] {
  try {
    const real = realLocation(path, "/") ?? realLocation(readlinkSync(path), dirname(path));
    return real && real !== path ? [real] : [];
  } catch {
    return [];
  }
}

async function gitFiles(folder: string, root: string | undefined, env: Environment): Promise<string[] | null> {
  if (!root) return [];
  const where = { cwd: root, env: gitEnvironment(env) };
  const settings = await gitSettings(where);
  if (!settings) return null;
  const userHome = userHomeOf(env);
  const named = settings.flatMap((setting) => [
    setting.file,
    includedBy(setting, userHome),
    ...programsOf(setting, where),
    setting.key === "core.hookspath" ? resolve(root, setting.value.replace(/^~(?=\/)/, userHome)) : undefined,
  ]);
  const places = new Set(named.flatMap((path) => path ?? []));
  return [...places, join(root, ".git/hooks")]
    .flatMap((path) => [path, ...targetsOf(path, 1)])
    .filter((path) => path !== join(root, ".git") && (path === root || !isWithin(folder, path)));
}
