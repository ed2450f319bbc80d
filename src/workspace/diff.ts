/** A checkout's work against its base: committed, uncommitted and untracked alike. */

import { LIMITS } from "../protocol/limits.js";
import type { ChangedFile } from "../protocol/rows.js";
import { run } from "../system/run.js";
import type { Checkout } from "./checkout.js";
import { ON_SCRATCH_INDEX } from "./checkout.js";
import type { Git } from "./git.js";
import { GitError } from "./git.js";

const STATUSES: Record<string, ChangedFile["status"]> = { A: "added", C: "added", D: "deleted", R: "renamed" };

const DIFF = `${ON_SCRATCH_INDEX}
git add --intent-to-add --ignore-errors . 2>/dev/null || true
git update-index -z --force-remove --stdin
git --literal-pathspecs diff "$@"`;

const FLAGS = [
  ...["--raw", "--numstat", "-z", "--find-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative"],
  ...["--src-prefix=a/", "--dst-prefix=b/", "--submodule=short", "--ignore-submodules=none"],
];

export interface Difference {
  base: string;
  files: ChangedFile[];
  patch: string;
  truncated: boolean;
}

export async function differenceOf(
  checkout: Checkout,
  { paths = [] as string[], withPatch = true } = {},
): Promise<Difference> {
  const [base, input] = await Promise.all([checkout.base(), checkout.untrackedPreparations()]);
  const args = [...FLAGS, ...(withPatch ? ["--patch"] : []), base, "--", ...paths];
  const finished = await run(checkout.git.invocation(["/bin/sh", "-c", DIFF, "sh", ...args]), {
    input,
    maxBytes: LIMITS.diffBytes,
  });
  const { truncated, stdout } = finished;
  if (finished.code !== 0 && !truncated) throw new GitError(finished);
  const listEnd = stdout.indexOf("\0\0");
  const files = readFiles(stdout.toString("utf8", 0, listEnd < 0 ? undefined : listEnd));
  const patchEnd = truncated ? stdout.lastIndexOf("\n") + 1 : undefined;
  return { base, files, patch: listEnd < 0 ? "" : stdout.toString("utf8", listEnd + 2, patchEnd), truncated };
}

export async function filesBetween(git: Git, from: string, to: string): Promise<ChangedFile[]> {
  return readFiles(await git.run("diff-tree", "-r", ...FLAGS, from, to));
}

/** Reads `--raw --numstat -z`, which lists every file twice: with its status, and then with its counts. */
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
