/** A repository of its own that borrows the real one's objects, and is set up as the real one is. */

import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { someOf } from "../protocol/errors.js";
import { ensureFile } from "../system/files.js";
import type { Checkout } from "./checkout.js";
import { type Git, outputOf } from "./git.js";
import { cloneSettings, type RepositorySetup } from "./repository-setup.js";

export const TEAM_REMOTE = "team";

/**
 * The settings by which a plain `git fetch` brings an agent its team's branches. The remote is not called origin,
 * because builds take the project's address from that one.
 */
export const FETCHES_FROM_TEAM = {
  [`remote.${TEAM_REMOTE}.url`]: "ext::acpmux git-remote %s",
  [`remote.${TEAM_REMOTE}.fetch`]: `+refs/heads/*:refs/remotes/${TEAM_REMOTE}/*`,
  [`remote.${TEAM_REMOTE}.prune`]: "true",
  // With `user`, the address of a submodule still cannot name a command.
  "protocol.ext.allow": "user",
  "fetch.recurseSubmodules": "false",
};

/** `git` is in an empty folder, in which no agent has run yet. `source` is any checkout of the real repository. */
export async function initClone(git: Git, source: Checkout, more: Record<string, string> = {}): Promise<void> {
  const { gitDir } = source.worktree;
  const setup = await source.setup();
  const own = join(git.folder, ".git");
  await git.run("init", "--quiet", "--template=", `--object-format=${setup.objectFormat}`);
  const files = {
    "objects/info/alternates": `${gitDir}/objects\n`,
    "info/exclude": setup.ignored,
    "info/attributes": setup.attributes,
    ...(setup.sparse && { "info/sparse-checkout": setup.sparse.patterns }),
  };
  for (const [path, text] of Object.entries(files)) ensureFile(join(own, path), text, 0o644);
  for (const name of ["shallow", ...filterFolders(setup, gitDir)])
    if (existsSync(join(gitDir, name))) cpSync(join(gitDir, name), join(own, name), { recursive: true });
  const sparse = setup.sparse && { "core.sparseCheckout": "true", "core.sparseCheckoutCone": `${setup.sparse.isCone}` };
  const settings = Object.entries({ ...cloneSettings(setup), ...sparse, ...more }).flat();
  // Many builds take their version from a tag.
  const input = await source.repository.run("for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags");
  const script = 'while [ $# -gt 0 ]; do git config -- "$1" "$2"; shift 2; done; git update-ref --stdin || :';
  await git.script(script, settings, { input: input && `${input}\n` });
}

/** The folders of `.git` in which filters keep their keys, as git-crypt and transcrypt do. */
export function filterFolders({ filters }: RepositorySetup, gitDir: string): string[] {
  return filters.filter((name) => /^[\w-]+$/.test(name) && existsSync(join(gitDir, name)));
}

/** Lists the blobs of a commit that the patterns on stdin may select, and that are not here. */
const MISSING_BLOBS = `scratch=$(mktemp -d); trap 'rm -rf "$scratch"' EXIT; export GIT_INDEX_FILE="$scratch/index"
cat >"$scratch/patterns"; git read-tree "$1"
git rev-list --objects --missing=print "$1^{tree}" | sed -n 's/^?//p' | sort >"$scratch/missing"
git ls-files --stage --cached --ignored --exclude-from="$scratch/patterns" | cut -d' ' -f2 | sort -u | comm -12 - "$scratch/missing"`;

/** A clone cannot fetch, so a partial repository is first made to fetch the files that the clone will check out. */
export async function fetchWhatIsMissing(source: Checkout, commit: string, patterns?: string): Promise<void> {
  const { promisor } = await source.setup();
  const input = promisor && (await source.store.script(MISSING_BLOBS, [commit], { input: patterns ?? "*\n" }));
  if (!promisor || !input) return;
  const quietly = ["--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none"];
  const argv = ["git", "-c", "fetch.negotiationAlgorithm=noop", "fetch", ...quietly, "--stdin", promisor];
  outputOf(await source.repository.exec(argv, { input: `${input}\n` }));
}

/** Git can leave a file out and still succeed. A land would then take that file for deleted. */
export async function assertWhole(git: Git): Promise<void> {
  const lacking = await git.script("git ls-files --deleted; git diff-index --cached --name-only HEAD --");
  if (lacking) throw new Error(`git could not check out ${someOf(lacking.split("\n"))}`);
}
