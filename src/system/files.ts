import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SYSTEM_PATH } from "./programs.js";
import { run } from "./run.js";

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

/** The paths of what is in a folder. Empty if it is none, or cannot be read. */
export function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}

/**
 * Follows no link. Node's own removal costs the daemon seconds of CPU on a large checkout. Some tools, such as Go, leave
 * folders that their owner may not write.
 */
export async function removeFolder(path: string): Promise<void> {
  const script = 'rm -rf -- "$0" 2>/dev/null || { chmod -R u+rwX "$0"; rm -rf -- "$0"; }';
  const { code, stderr } = await run({ argv: ["/bin/sh", "-c", script, path], cwd: "/", env: { PATH: SYSTEM_PATH } });
  if (code !== 0) throw new Error(stderr.trim().split("\n").at(-1));
}
