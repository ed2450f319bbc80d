/** Tells the files that acpmux's own copying and setup left in a checkout from a worker's. */

import { lstatSync } from "node:fs";
import { join } from "node:path";
import { clock } from "../system/clock.js";
import type { Git } from "./git.js";

/** By path. A folder's ends in a slash. The empty path has the `times` between which setups ran. */
export type Prepared = Record<string, { stamp: string; untracked?: boolean; times?: [number, number][] }>;

/** The clock that stamps files runs a little behind the system's. */
const FILE_CLOCK_LAG_MS = 20;

/** Ignored folders that hold only what a tool can make again. */
const CACHES = /(^|\/)(node_modules|__pycache__|\.(pytest|mypy|ruff)_cache|\.venv)\//;

export function stampOf(path: string): string {
  try {
    const stat = lstatSync(path);
    return stat.isDirectory() ? "folder" : `${stat.size} ${stat.mtimeMs}`;
  } catch {
    return "absent";
  }
}

/** Everything that is not committed. An ignored folder is one entry. */
async function uncommitted(git: Git): Promise<{ path: string; code: string }[]> {
  const flags = ["--ignored=matching", "--untracked-files=all", "--no-renames", "--ignore-submodules=none"];
  const entries = await git.list("status", "--porcelain", "-z", ...flags);
  return entries.map((entry) => ({ code: entry.slice(0, 2), path: entry.slice(3) }));
}

export function stampsOf(folder: string, paths: string[]): Prepared {
  const kept = paths.filter((path) => !CACHES.test(path));
  return Object.fromEntries(kept.map((path) => [path, { stamp: stampOf(join(folder, path)) }]));
}

/** What a setup made and git does not ignore, as input for git. Those files are no part of the work. */
export async function untrackedPreparations(git: Git, prepared: Prepared): Promise<string> {
  const candidates = Object.keys(prepared).filter(
    (path) => prepared[path]?.untracked && isPrepared(git, prepared, path),
  );
  if (candidates.length === 0) return "";
  const stillUntracked = new Set(await git.list("ls-files", "--others", "--exclude-standard", "-z"));
  return candidates.flatMap((path) => (stillUntracked.has(path) ? `${path}\0` : [])).join("");
}

/** Runs `work`, and adds what it made to `prepared`. What was the worker's before stays the worker's. */
export async function noteWhatIsMade<Result>(
  git: Git,
  prepared: Prepared,
  work: () => Promise<Result>,
): Promise<Result> {
  const before = await uncommitted(git);
  const own = new Set(before.filter(({ path }) => !isPrepared(git, prepared, path)).map(({ path }) => path));
  const began = clock.now() - FILE_CLOCK_LAG_MS;
  const result = await work();
  prepared[""] = { stamp: "", times: [...(prepared[""]?.times ?? []), [began, clock.now() + 1]] };
  for (const { path, code } of await uncommitted(git)) {
    if (!own.has(path))
      prepared[path] = { stamp: stampOf(join(git.folder, path)), untracked: code === "??" || undefined };
  }
  return result;
}

/** The files that exist only here and that no tool of ours made. Ignored ones count: an edited `.env` is work too. */
export async function ownFiles(git: Git, prepared: Prepared): Promise<string[]> {
  const found: string[] = [];
  for (const { path, code } of await uncommitted(git)) {
    if (code === "!!" && CACHES.test(path)) continue;
    const isIgnoredFolder = code === "!!" && path.endsWith("/");
    const files = isIgnoredFolder ? await git.list("ls-files", "--others", "-z", "--", `:(literal)${path}`) : [path];
    // A folder that a setup made can still be given work afterwards.
    const isOurs = (file: string) =>
      isPrepared(git, prepared, file) || (isIgnoredFolder && path in prepared && isByProduct(git, prepared, file));
    found.push(...files.filter((file) => !isOurs(file)).slice(0, 10));
  }
  return found;
}

/** For an ignored file: whether it is a cache, or was last written while a setup ran. */
export function isByProduct(git: Git, prepared: Prepared, path: string): boolean {
  if (CACHES.test(path)) return true;
  const writtenAt = lstatSync(join(git.folder, path), { throwIfNoEntry: false })?.ctimeMs ?? 0;
  return prepared[""]?.times?.some(([from, to]) => from <= writtenAt && writtenAt <= to) ?? false;
}

function isPrepared(git: Git, prepared: Prepared, path: string): boolean {
  return Object.hasOwn(prepared, path) && prepared[path]?.stamp === stampOf(join(git.folder, path));
}
