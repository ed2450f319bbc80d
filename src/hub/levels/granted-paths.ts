import { join } from "node:path";
import { assertMayBeWritable } from "../../authority/sandbox.js";
import { existingFolder, realPath } from "../../machine/folders.js";
import { type Environment, userHomeOf } from "../../system/home.js";
import { ownFolder } from "../../system/programs.js";
import type { Uses } from "../services.js";

/** What the programs that acpmux runs outside a sandbox take their settings from, in the user's home. */
const SETTINGS = [".config/git", ".config/gh", ".ssh", ".gnupg", ".config/opencode"];

/** The real paths of folders that a sandbox is to write. Those that it `holds` already are taken as they are. */
export async function grantedPaths(
  services: Uses<"catalog" | "home" | "machine">,
  paths: readonly string[],
  env: Environment,
  holds: readonly string[] = [],
): Promise<string[]> {
  const names = [...SETTINGS, ...services.catalog.ofAllFamilies("settingsFiles")];
  const settings = await Promise.all(names.map((name) => realPath(services.machine, join(userHomeOf(env), name))));
  const real = paths.map((path) =>
    holds.includes(path) ? path : writableFolder(services, path.replace(/^~(?=\/)/, userHomeOf(env)), env, settings),
  );
  return [...new Set(await Promise.all(real))];
}

/** `settings` are the places that the folder must not overlap either. */
export async function writableFolder(
  { home, machine }: Uses<"home" | "machine">,
  path: string,
  env: Environment,
  settings: string[] = [],
): Promise<string> {
  const folder = await existingFolder(machine, path);
  const real = (each: string) => realPath(machine, each);
  assertMayBeWritable(folder, {
    acpmux: await real(home.dir),
    socket: await real(home.socket),
    user: await real(userHomeOf(env)),
    program: ownFolder(),
    node: process.execPath,
    settings,
  });
  return folder;
}
