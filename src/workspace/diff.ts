/** What differs between two commits, or between a commit and a checkout. */

import { LIMITS } from "../protocol/limits.js";
import type { ChangedFile } from "../protocol/rows.js";
import { type Git, GitError, shellScript } from "./git.js";
import { ON_SCRATCH_INDEX } from "./snapshot.js";

const STATUSES: Record<string, ChangedFile["status"]> = { A: "added", C: "added", D: "deleted", R: "renamed" };

const FLAGS = [
  ...["--raw", "-z", "--find-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative"],
  ...["--src-prefix=a/", "--dst-prefix=b/", "--submodule=short", "--ignore-submodules=none"],
];

export interface Difference {
  files: ChangedFile[];
  patch: string;
  truncated: boolean;
}

interface Wanted {
  paths?: string[];
  withPatch?: boolean;
}

/** New files are made known to a copy of the index, so that neither the person's index nor their objects change. */
const WITH_NEW_FILES = `${ON_SCRATCH_INDEX}mkdir -p "$scratch/objects/info"
git rev-parse --path-format=absolute --git-path objects >"$scratch/objects/info/alternates"
export GIT_OBJECT_DIRECTORY="$scratch/objects"; cd "$(git rev-parse --show-toplevel)"
git ls-files --others --exclude-standard -z >"$scratch/new"
[ ! -s "$scratch/new" ] ||
  git -c core.splitIndex=false --literal-pathspecs add -N --sparse --ignore-errors --pathspec-from-file="$scratch/new" --pathspec-file-nul >&2 || :
"$@"`;

export function differenceOf(git: Git, from: string, to: string, wanted: Wanted = {}): Promise<Difference> {
  return compare(git, [from, to], wanted);
}

/** Between a commit and the checkout's files as they are, untracked ones included. */
export function differenceOfFiles(git: Git, from: string, wanted: Wanted): Promise<Difference> {
  return compare(git, [from], wanted, (argv) => shellScript(WITH_NEW_FILES, argv));
}

/**
 * The tracked files that differ from HEAD. `git diff` locks the index to refresh it, even with optional locks off, and
 * the git of an agent or a person at work there would fail meanwhile. So it is given a copy.
 */
export async function uncommittedPaths(git: Git, ...flags: string[]): Promise<string[]> {
  const script = `${ON_SCRATCH_INDEX}git -c core.splitIndex=false diff --name-only -z "$@" HEAD --`;
  return (await git.script(script, flags)).split("\0").filter(Boolean);
}

async function compare(
  git: Git,
  commits: string[],
  { paths = [], withPatch = true }: Wanted,
  wrap = (argv: string[]) => argv,
): Promise<Difference> {
  async function diff(format: "--patch" | "--numstat") {
    const argv = wrap(["git", "--literal-pathspecs", "diff", ...FLAGS, format, ...commits, "--", ...paths]);
    const finished = await git.exec(argv, { maxBytes: format === "--patch" ? LIMITS.diffBytes : undefined });
    const { truncated, stdout } = finished;
    if (finished.code !== 0 && !truncated) throw new GitError(finished);
    const listEnd = stdout.indexOf("\0\0");
    const files = readFiles(stdout.toString("utf8", 0, listEnd < 0 ? undefined : listEnd));
    const patchEnd = truncated ? stdout.lastIndexOf("\n") + 1 : undefined;
    return { files, patch: listEnd < 0 ? "" : stdout.toString("utf8", listEnd + 2, patchEnd), truncated };
  }
  if (!withPatch) return diff("--numstat");
  // Git would compare every file a second time to count its lines, so they are counted in the patch where that is whole.
  const difference = await diff("--patch");
  const parts = `\n${difference.patch}`.split("\ndiff --git ").slice(1);
  const isWhole = !difference.truncated && parts.length === difference.files.length;
  const files = isWhole
    ? difference.files.map((file, index) => ({ ...file, ...countsIn(parts[index] ?? "") }))
    : (await diff("--numstat")).files;
  return { ...difference, files };
}

function countsIn(patchOfFile: string): Partial<ChangedFile> {
  const firstHunk = patchOfFile.indexOf("\n@@ ");
  if (firstHunk < 0) return patchOfFile.includes("\nBinary files ") ? { binary: true } : {};
  const linesWith = (sign: string) => patchOfFile.slice(firstHunk).split(`\n${sign}`).length - 1;
  return { added: linesWith("+"), removed: linesWith("-") };
}

export async function filesBetween(git: Git, from: string, to: string): Promise<ChangedFile[]> {
  return (await differenceOf(git, from, to, { withPatch: false })).files;
}

/** Reads `--raw -z`, which lists every file with its status. With `--numstat` it then lists each again, with its counts. */
function readFiles(listing: string): ChangedFile[] {
  const fields = listing.split("\0").reverse();
  const files: ChangedFile[] = [];
  while (fields.at(-1)?.startsWith(":")) {
    const [, mode, , , letters = ""] = fields.pop()?.split(" ") ?? [];
    const from = /^[RC]/.test(letters) ? fields.pop() : undefined;
    const path = fields.pop() ?? "";
    const runsCode = ["100755", "120000", "160000"].includes(mode ?? "") || undefined;
    files.push({ path, status: STATUSES[letters.charAt(0)] ?? "modified", added: 0, removed: 0, from, runsCode });
  }
  for (const file of files) {
    const [added, removed] = fields.pop()?.split("\t") ?? [];
    if (file.from !== undefined) fields.splice(-2);
    Object.assign(
      file,
      added === "-" ? { binary: true } : { added: Number(added) || 0, removed: Number(removed) || 0 },
    );
  }
  return files;
}

/** Every path that the files had or have. */
export function pathsOf(files: ChangedFile[]): string[] {
  return files.flatMap(({ path, from }) => (from === undefined ? [path] : [from, path]));
}
