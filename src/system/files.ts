import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

/** Replaces the file in one step, and only if it differs, since a running agent may be reading it. Returns its path. */
export function ensureFile(path: string, content: string, mode = 0o600): string {
  try {
    if (readFileSync(path, "utf8") === content) return path;
  } catch {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  }
  writeFileSync(`${path}.new`, content, { mode });
  renameSync(`${path}.new`, path);
  return path;
}
