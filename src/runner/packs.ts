/** Git's objects cross a job's line as packs of what the other end lacks, with no history before the session's start. */

import { PassThrough, Readable } from "node:stream";
import { type Git, outputOf, shellScript } from "../workspace/git.js";
import { asText } from "./file-tree.js";
import type { Frames } from "./frames.js";

export const COMMIT_ID = /^([0-9a-f]{40}|[0-9a-f]{64})$/;

/** `commits` has the annotated tags too. `roots` are those among the commits whose parents do not come along. */
export interface Cargo {
  commits: string[];
  roots: string[];
}

/** The trees of this many of the latest commits are left out of a pack. Each costs a walk of its files. */
const TREES_COMPARED = 4;

/** Defines `only TYPE`, which passes on those objects on stdin that are here and of that type. */
const ONLY = `only() { git cat-file --batch-check='%(objecttype) %(objectname)' | sed -nE "s/^($1) //p"; }`;

/** A clone began at the first commit in its log. A check's checkout has no branch, and needs only the commit that it is at. */
const START = `first=$(git symbolic-ref -q HEAD >/dev/null || [ -n "$(git for-each-ref --count=1 refs/heads refs/remotes/acpmux)" ] &&
  git rev-list --walk-reflogs HEAD 2>/dev/null | tail -1 || :)
git rev-parse --verify --quiet "\${first:-HEAD}^{commit}" || :`;

/**
 * Prints the tags that are not on the clone's own commits. It takes them out of packed-refs, since that file goes to the
 * job whole, and a ref without its commit breaks git there.
 */
const WITHHOLD_TAGS = `own=$(git for-each-ref --format='%(refname)' --contains "$1" --merged HEAD \\
  $(git for-each-ref --format='--merged %(objectname)' refs/heads) refs/tags)
git for-each-ref --format='%(objectname) %(refname)' refs/tags | while read -r id name; do
  case "$NL$own$NL" in *"$NL$name$NL"*) continue; esac
  echo "$name"; [ -e ".git/$name" ] || { mkdir -p ".git/\${name%/*}"; echo "$id" >".git/$name"; }
done
if grep -qs ' refs/tags/' .git/packed-refs; then
  OWN="$NL$own$NL" awk '!/^\\^/ { goes = $2 ~ /^refs\\/tags\\// && !index(ENVIRON["OWN"], "\\n" $2 "\\n") } !goes' .git/packed-refs >.git/packed-refs.lock
  mv .git/packed-refs.lock .git/packed-refs
fi`;

/**
 * Stdin has a line of shared commits, and then the refs to pass over. Prints a line of annotated tags, a line of tips, and
 * the commits that those have beyond the shared ones, with a minus before each boundary.
 */
const LIST = `${ONLY}; read -r shared; shared=$(printf '%s\\n' $shared | only commit)
named=$({ cat; git for-each-ref --format='%(refname) %(objectname)'; } | awk 'NF == 1 { over[$1] } NF == 2 && !($1 in over) { print $2 }')
tips=$({ printf '%s^{}\\n' $named HEAD MERGE_HEAD ORIG_HEAD REBASE_HEAD CHERRY_PICK_HEAD REVERT_HEAD
  git rev-list --no-walk --reflog 2>/dev/null || :; } | only commit)
echo $(printf '%s\\n' $named | only tag); echo $tips; printf '%s\\n' $tips $(printf '%s\\n' $shared | sed 's/^./^&/') | git rev-list --reverse --boundary --stdin`;

/** The commits are on stdin, and the arguments are those whose trees the other end has. A partial clone lacks some files. */
const PACK = `${ONLY}; sent=$(cat); had=$(printf '%s\\n' "$@" | only commit)
objects=$({ for each in $(printf '%s\\n' $sent | only commit); do echo "$each^{tree}"; done; for each in $had; do echo "^$each^{tree}"; done; } |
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

/** The tags that stay on this machine, as latin1: those of the project's history, which the job does not get. */
export async function withholdTags(git: Git, start: string): Promise<string[]> {
  const finished = await git.with({ NL: "\n" }).exec(shellScript(WITHHOLD_TAGS, [start]));
  outputOf(finished);
  return finished.stdout.toString("latin1").split("\n").filter(Boolean);
}

/** Those of the commits and tags that the repository still has. */
export async function stillIn(git: Git, objects: string[]): Promise<string[]> {
  const found = await git.script(`${ONLY}; only 'commit|tag'`, [], { input: `${objects.join("\n")}\n` });
  return found.split("\n").filter(Boolean);
}

/** What the repository has beyond the `shared` commits. History is cut at `start`, if the other end is to have none. */
export async function cargoOf(git: Git, shared: string[], start?: string, withheld: string[] = []): Promise<Cargo> {
  const cuts = start ? [start, ...shared] : shared;
  const input = `${[cuts.join(" "), ...withheld.map(asText)].join("\n")}\n`;
  const [tags = "", tips = "", ...listed] = (await git.script(LIST, [], { input })).split("\n");
  const fresh = new Set(listed.filter((line) => COMMIT_ID.test(line)));
  const had = new Set(shared);
  const needed = new Set([...tips.split(" "), ...listed.map((line) => line.slice(1))]);
  const roots = [...needed].filter((commit) => COMMIT_ID.test(commit) && !fresh.has(commit) && !had.has(commit));
  const newTags = tags.split(" ").filter((tag) => COMMIT_ID.test(tag) && !had.has(tag));
  return { commits: [...newTags, ...roots, ...fresh], roots };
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
