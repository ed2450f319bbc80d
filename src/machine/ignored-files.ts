/** Puts a file that git ignores into a clone that no sandbox has run in yet. */

import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Environment } from "../system/home.js";
import { gitEnvironment } from "../workspace/git.js";

/** False if git would not ignore it there, as the agent might then commit it. Git also refuses a path beyond a link. */
export function addIgnoredFile(clone: string, path: string, text: string, env: Environment): boolean {
  // The person's own list of ignored files does not count, since a sandbox goes without it.
  const settings = ["-c", "core.excludesFile=/dev/null", "-c", "core.fsmonitor=false"];
  const asked = spawnSync("git", [...settings, "check-ignore", "-q", path], { cwd: clone, env: gitEnvironment(env) });
  if (asked.status !== 0) return false;
  mkdirSync(dirname(join(clone, path)), { recursive: true });
  writeFileSync(join(clone, path), text, { flag: "wx" });
  return true;
}
