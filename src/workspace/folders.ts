import { lstatSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join } from "node:path";
import { AcpmuxError } from "../protocol/errors.js";

/** The real path of a folder that must exist. A relative one is taken from `base`. */
export function existingFolder(written: string, base?: string): string {
  // No shell has expanded what was typed in the dashboard.
  const path = written.replace(/^~(?=\/|$)/, homedir);
  if (!isAbsolute(path) && !base) {
    throw new AcpmuxError("cwd.invalid", `The folder "${path}" is relative. Give its absolute path.`);
  }
  const real = realLocation(path, base ?? "/");
  const stat = real === null ? undefined : statSync(real, { throwIfNoEntry: false });
  if (real !== null && stat?.isDirectory()) return real;
  const problem = stat ? "is a file, not a folder" : "does not exist or cannot be read";
  throw new AcpmuxError("cwd.invalid", `${path} ${problem}. Create the folder, or choose another.`);
}

/** Where a write to `path` would land, though the file may not exist yet. Null if that cannot be told. */
export function realLocation(path: string, base: string): string | null {
  if (path.startsWith("~")) return null;
  // Not `resolve`, which would drop `link/..` without following the link.
  const absolute = isAbsolute(path) ? path : `${base}/${path}`;
  try {
    if (lstatSync(absolute, { throwIfNoEntry: false })) return realpathSync.native(absolute);
  } catch {
    return null;
  }
  const name = basename(absolute);
  const parent = name === ".." ? null : realLocation(dirname(absolute), base);
  return parent && join(parent, name);
}
