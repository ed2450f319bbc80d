import { lstatSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";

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
