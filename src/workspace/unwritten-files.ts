/** On a full disk, `git checkout` leaves files empty or cut short, and succeeds. A land would take that for work. */

import type { Git } from "./git.js";

const nulSeparated = (paths: readonly string[]) => ({ input: paths.map((path) => `${path}\0`).join("") });

/** Deletes those of the files that a move from one commit to another has not written whole, and returns the tracked ones. */
export async function clearHalfWritten(git: Git, from: string, to: string): Promise<string[]> {
  const [tracked, untracked] = await Promise.all([
    git.list("diff-files", "--name-only", "-z", "--ignore-submodules=all"),
    git.list("ls-files", "--others", "--exclude-standard", "-z"),
  ]);
  if (tracked.length + untracked.length === 0) return [];
  const moved = new Set(await git.list("diff-tree", "-r", "--name-only", "-z", "--no-renames", from, to));
  const halfWritten = [...tracked, ...untracked].filter((path) => moved.has(path));
  if (halfWritten.length > 0) await git.script("xargs -0 rm -f --", [], nulSeparated(halfWritten));
  return tracked.filter((path) => moved.has(path));
}

/** What cannot be written whole is deleted again. One that has been made since, or is no longer tracked, is left alone. */
const WRITE_MISSING = `xargs -0 sh -c 'for path; do
  if [ -e "$path" ] || [ -L "$path" ] || [ -z "$(git --literal-pathspecs ls-files -- "$path")" ]; then continue; fi
  git checkout-index -- "$path" || { rm -f -- "$path"; exit 1; }
done' sh`;

export async function writeMissing(git: Git, paths: readonly string[]): Promise<void> {
  await git.script(WRITE_MISSING, [], nulSeparated(paths));
}
