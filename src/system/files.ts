import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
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

/** Follows no link. Some tools, such as Go, leave folders that their owner may not write. */
export async function removeFolder(path: string): Promise<void> {
  await rm(path, { recursive: true, force: true }).catch(async () => {
    await run({ argv: ["chmod", "-R", "u+rwX", path], cwd: "/", env: { PATH: "/usr/bin:/bin" } });
    await rm(path, { recursive: true, force: true, maxRetries: 3 });
  });
}
