import { existsSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import type { Withheld } from "../authority/sandbox.js";
import type { Frozen } from "../protocol/json.js";
import { isWithin } from "../protocol/paths.js";
import { entriesOf } from "../system/files.js";
import type { Place } from "../system/writable-places.js";
import { projectOfGitDir } from "../workspace/repository.js";
import type { Layer } from "./plan.js";

export interface InPlace {
  top?: string;
  readOnly: string[];
  /** What each protected file was like when it was last looked at, by its path from `root`. */
  stamps?: Record<string, string>;
}

/** Where a sandbox works, and what it sees of the repository around that. A stored format. */
export interface SandboxPaths {
  /** Set if its files were made with stand-ins, so that it works only through the meter. */
  withholds?: Withheld;
  /** The one folder of a project that it writes. */
  root: string;
  /** What the person's lasting grants are kept under. */
  project: string;
  /** The real repository's `.git`. */
  gitDir?: string;
  /** Set when `root` is the user's own folder, and not a clone. `top` is that of the checkout that it lies in. */
  inPlace?: InPlace;
}

export function pathsOfClone({ path, gitDir }: { path: string; gitDir: string }): SandboxPaths {
  return { root: path, gitDir, project: projectOfGitDir(gitDir) };
}

/** The places outside the home that a sandbox writes. */
export function placesOf({ root, inPlace }: Frozen<SandboxPaths>, granted: readonly string[]): Place[] {
  // A file's mount falls off when the person replaces that file. Nobody replaces a `.git` folder.
  const except = inPlace?.readOnly.filter((path) => basename(path) === ".git" && isPlain(path));
  return [...(inPlace ? [{ root, except }] : []), ...granted.map((path) => ({ root: path }))];
}

export function layersOf({ root, project, gitDir, inPlace }: Frozen<SandboxPaths>): Layer[] {
  const read = (at: string): Layer => ({ at, access: "read" });
  const own: Layer = { at: root, access: "write" };
  if (!gitDir && !inPlace) return [own];
  if (!inPlace)
    return [
      own,
      { at: project, access: "hidden" },
      ...objectsIn(gitDir ?? "").map(read),
      ...borrowedObjects(`${gitDir}/objects`).map(read),
    ];
  const fixed = inPlace.readOnly.filter((path) => isPlain(path));
  const around = [inPlace.top, gitDir, ...(gitDir ? borrowedObjects(`${gitDir}/objects`) : [])].flatMap((path) =>
    path && path !== root ? read(path) : [],
  );
  // A folder that is mounted cannot be renamed, which would free the path of the read-only one in it.
  const pins = fixed
    .flatMap((path) => foldersBetween(root, path))
    .filter((path) => !fixed.some((each) => isWithin(path, each)));
  return [own, ...around, ...pins.map((at): Layer => ({ at, access: "write" })), ...fixed.map(read)];
}

/** The objects of a repository and of its submodules. Not their config, which may hold a remote's password. */
function objectsIn(gitDir: string): string[] {
  const submodulesIn = (folder: string): string[] =>
    entriesOf(folder).flatMap((path) => (existsSync(`${path}/HEAD`) ? objectsIn(path) : submodulesIn(path)));
  return [`${gitDir}/objects`, `${gitDir}/lfs/objects`, ...submodulesIn(`${gitDir}/modules`)];
}

/** The other repositories' objects that a clone made with `--shared` or `--reference` reads. Git follows five such steps. */
function borrowedObjects(objects: string, stepsLeft = 5): string[] {
  const list = `${objects}/info/alternates`;
  const lines = stepsLeft > 0 && existsSync(list) ? readFileSync(list, "utf8").split("\n") : [];
  const folders = lines.filter((line) => line && !line.startsWith("#")).map((line) => resolve(objects, line));
  return folders.flatMap((folder) => [folder, ...borrowedObjects(folder, stepsLeft - 1)]);
}

function isPlain(path: string): boolean {
  return existsSync(path) && realpathSync(path) === path;
}

function foldersBetween(root: string, path: string): string[] {
  const parent = dirname(path);
  return parent === root || !isWithin(parent, root) ? [] : [parent, ...foldersBetween(root, parent)];
}
