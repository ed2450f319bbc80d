/** The commits that sessions have started from on this runner. Jobs read it, and none can write it. */

import { copyFileSync, existsSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { COMMIT_ID } from "../runner/packs.js";
import { INNER_HOME } from "../sandbox/plan.js";
import { entriesOf } from "../system/files.js";

/** Where a job sees the cache. */
export const CACHED_OBJECTS = `${INNER_HOME}/objects`;

/** Each commit adds a pack, and git slows down with many. Then the cache begins again in a new folder. */
const MOST_COMMITS = 200;
/** A running job may still borrow from an old folder. */
const OLD_FOLDER_MS = 14 * 24 * 3600 * 1000;

/** Where a job puts the objects of the commit that it starts from. */
export function seedIn(place: string): string {
  return join(place, "seed");
}

/** Those whose every file is there, the oldest first. */
export function commitsIn(folder: string): string[] {
  const marks = entriesOf(join(folder, "commits")).map((path) => ({ path, at: statSync(path).mtimeMs }));
  return marks.sort((one, other) => one.at - other.at).map(({ path }) => basename(path));
}

export class ObjectCache {
  readonly folder: string;

  constructor(ofProject: string) {
    const [latest, ...older] = entriesOf(ofProject).sort().reverse();
    const hasRoom = latest && commitsIn(latest).length < MOST_COMMITS;
    // Jobs that start in the same minute choose the same folder.
    this.folder = hasRoom ? latest : join(ofProject, new Date().toISOString().slice(0, 16).replace(":", ""));
    for (const name of ["pack", "commits"]) mkdirSync(join(this.folder, name), { recursive: true });
    if (latest && Date.now() - statSync(latest).mtimeMs > OLD_FOLDER_MS)
      for (const folder of older) rmSync(folder, { recursive: true, force: true });
  }

  /** A cache that cannot be written only costs the next start its speed. */
  keep(seed: string, commit: unknown): void {
    if (typeof commit !== "string" || !COMMIT_ID.test(commit)) return;
    // Git looks for a pack by its index, so that comes last.
    const files = entriesOf(join(seed, "pack")).sort((one, other) => +one.endsWith(".idx") - +other.endsWith(".idx"));
    try {
      for (const file of files) {
        const kept = join(this.folder, "pack", basename(file));
        if (existsSync(kept)) continue;
        copyFileSync(file, `${kept}.${process.pid}`);
        renameSync(`${kept}.${process.pid}`, kept);
      }
      writeFileSync(join(this.folder, "commits", commit), "");
    } catch {}
  }
}
