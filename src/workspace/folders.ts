import { lstatSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";

export interface Resolved {
  real: string;
  kind: "folder" | "file" | "absent";
}

export function resolvePath(path: string, base: string): Resolved | null {
  const real = realLocation(path, base);
  if (real === null) return null;
  const stat = statSync(real, { throwIfNoEntry: false });
  return { real, kind: !stat ? "absent" : stat.isDirectory() ? "folder" : "file" };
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
