/** Git's objects cross a job's line as packs of what the other end lacks, with no history before the session's start. */

import { PassThrough, Readable } from "node:stream";
import { type Git, outputOf, shellScript } from "../workspace/git.js";
import type { Frames } from "./frames.js";

export const COMMIT_ID = /^([0-9a-f]{40}|[0-9a-f]{64})$/;

/** `roots` are those among the commits whose parents do not come along. */
export interface Cargo {
  commits: string[];
  roots: string[];
}

/** The trees of this many of the latest commits are left out of a pack. Each costs a walk of its files. */
const TREES_COMPARED = 4;

const ONLY_COMMITS = `commits() { git cat-file --batch-check='%(objecttype) %(objectname)' | sed -n 's/^commit //p'; }`;

/** A clone began at the first commit in its log. A check's checkout has no branch, and needs only the commit that it is at. */
const START = `first=$(git symbolic-ref -q HEAD >/dev/null || [ -n "$(git for-each-ref --count=1 refs/heads refs/remotes/acpmux)" ] &&
  git rev-list --walk-reflogs HEAD 2>/dev/null | tail -1 || :)
git rev-parse --verify --quiet "\${first:-HEAD}^{commit}" || :`;

/** Prints the tips, an empty line, and the commits that they have beyond those on stdin, with a minus before each boundary. */
const LIST = `${ONLY_COMMITS}; shared=$(commits)
tips=$({ git for-each-ref --format='%(refname) %(objectname)' | sed '/^refs\\/tags\\//d; s/.* //'
  printf '%s\\n' HEAD MERGE_HEAD ORIG_HEAD REBASE_HEAD CHERRY_PICK_HEAD REVERT_HEAD
  git rev-list --walk-reflogs refs/stash -- 2>/dev/null || :; } | commits)
echo $tips; printf '%s\\n' $tips $(printf '%s\\n' $shared | sed 's/^./^&/') | git rev-list --reverse --boundary --stdin`;

/** The commits are on stdin, and the arguments are those whose trees the other end has. A partial clone lacks some files. */
const PACK = `${ONLY_COMMITS}; sent=$(cat); had=$(printf '%s\\n' "$@" | commits)
objects=$({ for each in $sent; do echo "$each^{tree}"; done; for each in $had; do echo "^$each^{tree}"; done; } |
  git rev-list --objects --no-object-names --missing=allow-any $WITH_INDEX --stdin)
[ -z "$sent$objects" ] || printf '%s\\n' $sent $objects | git pack-objects --quiet --window=0 --compression=1 --stdout`;

/** Works in a repository of its own, since the one that the objects are for may not be whole yet. */
export const IN_SCRATCH_REPOSITORY = `scratch=$(mktemp -d); trap 'rm -rf "$scratch"' EXIT; mkdir -p "$1/pack"
git init --quiet --bare --template= --object-format="$2" "$scratch"; export GIT_DIR="$scratch" GIT_OBJECT_DIRECTORY="$1"`;

export const formatOf = (commit = "") => (commit.length === 64 ? "sha256" : "sha1");

/** Undefined in a repository that has no commit. */
export async function startOf(git: Git): Promise<string | undefined> {
  return (await git.script(START)).match(COMMIT_ID)?.[0];
}

/** What the repository has beyond the `shared` commits. History is cut at `start`, if the other end is to have none. */
export async function cargoOf(git: Git, shared: string[], start?: string): Promise<Cargo> {
  const cuts = start ? [start, ...shared] : shared;
  const [tips = "", ...listed] = (await git.script(LIST, [], { input: `${cuts.join("\n")}\n` })).split("\n");
  const fresh = new Set(listed.filter((line) => COMMIT_ID.test(line)));
  const had = new Set(shared);
  const needed = new Set([...tips.split(" "), ...listed.map((line) => line.slice(1))]);
  const roots = [...needed].filter((commit) => COMMIT_ID.test(commit) && !fresh.has(commit) && !had.has(commit));
  return { commits: [...roots, ...fresh], roots };
}

export async function sendPack(frames: Frames, git: Git, commits: string[], had: string[], withIndex = true) {
  const output = new PassThrough();
  const packing = git
    .with({ WITH_INDEX: withIndex ? "--indexed-objects" : "" })
    .exec(shellScript(PACK, had.slice(-TREES_COMPARED)), { input: commits.join("\n"), output })
    .finally(() => output.end());
  const [finished] = await Promise.all([packing, frames.sendBytes(output).finally(() => output.destroy())]);
  return finished;
}

/** Git checks each object against its name. `git` may be in any folder. */
export async function receivePack(pieces: AsyncGenerator<Buffer>, git: Git, objects: string, format: string) {
  const first = await pieces.next();
  if (first.done) return;
  const input = new PassThrough();
  const script = `${IN_SCRATCH_REPOSITORY}; git index-pack --stdin || { cat >/dev/null; exit 1; }`;
  const indexing = git.exec(shellScript(script, [objects, format]), { input });
  input.write(first.value);
  const arriving = Readable.from(pieces).on("error", () => input.end());
  arriving.pipe(input);
  outputOf(await indexing);
  if (arriving.errored) throw arriving.errored;
}
