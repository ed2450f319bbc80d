/** A sandbox's own home, with what it needs of the user's. */

import { existsSync, mkdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { isWithin } from "../protocol/paths.js";
import { ensureFile } from "../system/files.js";
import type { Environment } from "../system/home.js";

/** Where the user really keeps what a fresh home has at `path`. */
export function usersPath(path: string, env: Environment): string {
  const moved = {
    ".claude": env.CLAUDE_CONFIG_DIR,
    ".claude.json": env.CLAUDE_CONFIG_DIR && join(env.CLAUDE_CONFIG_DIR, ".claude.json"),
    ".codex": env.CODEX_HOME,
    ".gemini": env.GEMINI_CLI_HOME && join(env.GEMINI_CLI_HOME, ".gemini"),
    ".config": env.XDG_CONFIG_HOME,
    ".local/share": env.XDG_DATA_HOME,
  };
  const [name = "", folder = env.HOME ?? homedir()] =
    Object.entries(moved).find(([each, to]) => to && isWithin(path, each)) ?? [];
  return join(folder, path.slice(name.length));
}

export function readUsersFile(path: string, env: Environment): string | undefined {
  const file = usersPath(path, env);
  return statSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file, "utf8") : undefined;
}

/** Only for a home that no agent has run in yet: one that has may hold links that lead anywhere. */
export function fillHome(home: string, files: Record<string, string>, links: Record<string, string>): void {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  for (const [path, text] of Object.entries(files)) ensureFile(join(home, path), text);
  const made = Object.keys(files);
  for (const [path, target] of Object.entries(links).sort(([one], [other]) => one.length - other.length)) {
    if (!existsSync(target) || made.some((earlier) => isWithin(path, earlier) || isWithin(earlier, path))) continue;
    mkdirSync(dirname(join(home, path)), { recursive: true });
    symlinkSync(target, join(home, path));
    made.push(path);
  }
}
