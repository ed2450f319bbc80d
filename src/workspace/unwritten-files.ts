/**
 * On a full disk git leaves files empty or cut short, and undoes nothing. `git checkout` even succeeds. A land would take
 * that for work, so such files are deleted, noted as unwritten, and written again before the checkout is next read.
 */

import type { Finished } from "../system/run.js";
import { type Git, shellScript } from "./git.js";

/** The exit code of a move that failed after it had begun to change files. */
export const HALF_MOVED = 74;

/** Git says these only once it has found no unsaved change in its way. A bare "No space left" may come before it looks. */
const CANNOT_WRITE = [
  "unable to write file",
  "unable to create file",
  "unable to create symlink",
  "cannot create directory at",
  "smudge filter .* failed",
  "unable to write new index file",
  "index.lock. write error",
].join("|");

/** Defines `moving`, which a script puts before each git command that changes a checkout's files. */
export const MOVING = `moving() {
  code=0; said=$("$@" 2>&1) || code=$?
  [ -n "$said" ] || return $code
  printf '%s\\n' "$said" >&2
  [ $code = 0 ] || ! printf %s "$said" | grep -qE '${CANNOT_WRITE}' || code=${HALF_MOVED}
  return $code
}
`;

/** Is told which files are missing, to see that they get written. */
export type OnUnwritten = (paths: string[]) => Promise<void>;

export interface Move {
  /** Calls `moving`, and exits with its code if that fails. */
  script: string;
  args: string[];
  /** The files that the move changes. Only asked for if it went wrong. */
  paths(): Promise<string[]>;
}

/** Runs a move. If git could not write it all, each file is afterwards as the index has it, or missing and reported. */
export async function moveFiles(git: Git, { script, args, paths }: Move, onUnwritten: OnUnwritten): Promise<Finished> {
  const finished = await git.exec(shellScript(MOVING + script, args));
  const isHalfMoved = finished.code === 0 ? RegExp(CANNOT_WRITE).test(finished.stderr) : finished.code === HALF_MOVED;
  if (!isHalfMoved) return finished;
  const moved = new Set(await paths());
  const amongMoved = async (...command: string[]) => (await git.list(...command)).filter((path) => moved.has(path));
  const [tracked, untracked] = await Promise.all([
    amongMoved("diff-files", "--name-only", "-z", "--ignore-submodules=all"),
    amongMoved("ls-files", "--others", "--exclude-standard", "-z"),
  ]);
  await deleteFiles(git, [...tracked, ...untracked]);
  if (tracked.length > 0) await onUnwritten(tracked);
  return finished;
}

export function pathsBetween(git: Git, from: string, to: string): Promise<string[]> {
  return git.list("diff-tree", "-r", "--name-only", "-z", "--no-renames", from, to);
}

const nulSeparated = (paths: readonly string[]) => paths.map((path) => `${path}\0`).join("");

/** In sorted order, so that a link that has replaced a folder is gone before a path leads through it. */
export async function deleteFiles(git: Git, paths: string[]): Promise<void> {
  const script = `xargs -0 sh -ec 'for path; do [ -d "$path" ] && [ ! -L "$path" ] || rm -f -- "$path"; done' sh`;
  await git.script(script, [], { input: nulSeparated(paths.toSorted()) });
}

/**
 * Writes the paths on stdin from the index. What cannot be written whole is deleted again. One that has been made since,
 * or is no longer tracked, is left alone. Empty folders in a file's place are what the failed move has left.
 */
export const WRITE_MISSING = `xargs -0 sh -c 'for path; do
  [ -n "$(git --literal-pathspecs ls-files -- "$path")" ] || continue
  [ ! -d "$path" ] || find "./$path" -depth -type d -empty -delete
  if [ -e "$path" ] || [ -L "$path" ]; then continue; fi
  git checkout-index -- "$path" || { rm -f -- "$path"; exit 1; }
done' sh`;

export async function writeMissing(git: Git, paths: readonly string[]): Promise<void> {
  await git.script(WRITE_MISSING, [], { input: nulSeparated(paths) });
}
