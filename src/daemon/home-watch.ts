import { type FSWatcher, statSync, watch } from "node:fs";
import { dirname } from "node:path";
import { clock } from "../system/clock.js";
import type { Home } from "../system/home.js";

/** Long enough for the rest of an `rm -r`, and for a busy daemon not to hear of each of its own writes. */
const SETTLE_MS = 300;

/** Knows whether a path still leads to the file that this process has open. */
export class OwnFile {
  private inode: number | undefined;

  constructor(private readonly path: string) {
    this.adopt();
  }

  get state(): "own" | "missing" | "replaced" {
    const inode = this.look();
    return inode === undefined ? "missing" : inode === this.inode ? "own" : "replaced";
  }

  adopt(): void {
    this.inode = this.look();
  }

  private look(): number | undefined {
    try {
      return statSync(this.path).ino;
    } catch {
      return undefined;
    }
  }
}

/** Calls `check` a moment after anything happens in the home. An idle daemon is never woken. */
export function watchHome(home: Home, check: () => void): void {
  const watchers: FSWatcher[] = [];
  let isDue = false;
  const changed = () => {
    for (const watcher of watchers.splice(0)) watcher.close();
    if (!isDue) clock.after(SETTLE_MS, () => watchHome(home, check));
    isDue = true;
  };
  for (const folder of new Set([home.dir, dirname(home.socket)])) {
    try {
      if (!isDue) watchers.push(watch(folder, changed).on("error", changed));
    } catch {
      // The folder is gone, or the system has no watch to spare. Looking again soon covers both.
      changed();
    }
  }
  check();
}
