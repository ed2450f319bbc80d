/**
 * Saves all that a checkout holds, and puts it back. A snapshot says what the work comes to. A checkpoint also says what
 * was staged, where HEAD was and which merge or rebase was under way.
 *
 * A checkpoint is one pack, which needs nothing but the worktree's base. Only git in the checkout ever opens it, so what a
 * sandbox made is read in that sandbox alone.
 */

import { createReadStream, createWriteStream, existsSync, rmSync } from "node:fs";
import { Transform } from "node:stream";
import { pipeline } from "node:stream/promises";
import { LIMITS, mebibytes } from "../protocol/limits.js";
import { asCommitId, type Checkout } from "./checkout.js";
import { type Git, GitError, outputOf, shellScript } from "./git.js";
import { ON_SCRATCH_INDEX } from "./snapshot.js";
import { deleteFiles, HALF_MOVED, MOVING, type OnUnwritten, WRITE_MISSING } from "./unwritten-files.js";

/** A stored format. */
export interface SavedFiles {
  /** The blob in the pack that describes the rest. The same state gives the same id. */
  id: string;
  head: string;
  /** The pack's name among its checkout's checkpoints. */
  pack: string;
  bytes: number;
}

const TOO_LARGE = `its work is larger than the ${mebibytes(LIMITS.checkpointBytes)} that a checkpoint may hold`;

/** What git keeps in its own folder while a merge, a rebase or the like is unfinished. */
const OPERATION_HEADS = "MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD REBASE_HEAD";
const OPERATION_FILES = `${OPERATION_HEADS} MERGE_MSG MERGE_MODE rebase-merge rebase-apply sequencer`;

/** New objects go to the scratch folder. With `$TO`, stdin is that checkpoint's pack, and the `to_` variables describe it. */
const PREPARE = `${ON_SCRATCH_INDEX}mkdir -p "$scratch/objects/info" "$scratch/objects/pack"
git rev-parse --path-format=absolute --git-path objects >"$scratch/objects/info/alternates"
export GIT_OBJECT_DIRECTORY="$scratch/objects"
pack() { git pack-objects --quiet --revs --missing=allow-any --window=0 --compression=1 --stdout "$@"; }
add() { [ ! -s "$1" ] || git update-index --add --remove --replace -z --stdin <"$1"; }
if [ -n "$TO" ]; then
  git index-pack --stdin >/dev/null; git cat-file blob "$TO" >"$scratch/to"
  read -r to_tree to_staged to_head to_tip to_conflicts to_operation to_branch <"$scratch/to"
fi
`;

/** No tree can hold a file that is in conflict, so those entries of the index are kept as a list. */
const READ_INDEX = `conflicts=- needed=
if ! staged=$(git write-tree 2>/dev/null); then
  git ls-files --unmerged >"$scratch/conflicts"; conflicts=$(git hash-object -w --no-filters "$scratch/conflicts")
  needed=$(grep -v ^160000 "$scratch/conflicts" | cut -d' ' -f2); cp -p "$GIT_INDEX_FILE" "$scratch/settled"
  cut -f2 "$scratch/conflicts" | GIT_INDEX_FILE="$scratch/settled" git update-index --force-remove --stdin
  staged=$(GIT_INDEX_FILE="$scratch/settled" git write-tree)
fi
`;

const READ_OPERATION = `operation=- unfinished=
for name in ${OPERATION_FILES}; do [ ! -e "$own/$name" ] || unfinished="$unfinished $name"; done
if [ -n "$unfinished" ]; then
  tar -cf "$scratch/operation" -C "$own" $unfinished; operation=$(git hash-object -w --no-filters "$scratch/operation")
  for name in ${OPERATION_HEADS}; do needed="$needed $(git rev-parse --quiet --verify "$name^{commit}" || :)"; done
fi
`;

/** New files are measured first, so that no turn waits while git reads what could not be kept anyway. */
const READ_FILES = `git ls-files --others --exclude-standard -z >"$scratch/new"
if [ -s "$scratch/new" ]; then
  bytes=$(xargs -0 ls -ldnq -- <"$scratch/new" | { sum=0; while read -r _ _ _ _ size _; do sum=$((sum + size)); done; echo $sum; })
  [ "$bytes" -le ${LIMITS.checkpointBytes} ] || { echo "fatal: ${TOO_LARGE}" >&2; exit 1; }
fi
git add --update --sparse; add "$scratch/new"; tree=$(git write-tree)
`;

/** Git overwrites an ignored file without a word, so those that are in the way of `$TO` are saved too. */
const READ_FILES_IN_THE_WAY = `if [ -n "$TO" ]; then
  git diff-tree -r -z --name-only --diff-filter=A "$tree" "$to_tree" >"$scratch/coming"
  GIT_INDEX_FILE="$scratch/then" git read-tree "$to_tree"
  GIT_INDEX_FILE="$scratch/then" git ls-files --killed -z >"$scratch/in-the-way"
  [ ! -s "$scratch/coming" ] || xargs -0 git --literal-pathspecs ls-files --others -z -- <"$scratch/coming" >>"$scratch/in-the-way"
  add "$scratch/in-the-way"; tree=$(git write-tree)
fi
`;

/** Sets `$id`. The description's first line is the state, and the others name what the repository needs for it. */
const DESCRIBE = `${PREPARE}head=$(git rev-parse --verify 'HEAD^{commit}'); branch=$(git symbolic-ref --quiet HEAD || echo -)
tip=$head; [ "$branch" = "refs/heads/$OWN" ] || tip=$(git rev-parse --quiet --verify "refs/heads/$OWN" || echo "$head")
${READ_INDEX}${READ_OPERATION}${READ_FILES}${READ_FILES_IN_THE_WAY}base=\${BASE:-$head}
printf '%s\\n' "$tree $staged $head $tip $conflicts $operation $branch" $head $tip $staged $needed "^$base" "^$base^{tree}" >"$scratch/now"
id=$(git hash-object -w --no-filters "$scratch/now")
`;

/** Writes the pack, unless the state is `$KNOWN`. The last line of stderr says what it is. */
const SAVE = `${DESCRIBE}if [ "$id" != "$KNOWN" ]; then
  { printf '%s\\n' $id $tree \${conflicts#-} \${operation#-}; sed 1d "$scratch/now"; } | pack
fi
printf '\\n%s %s\\n' "$id" "$head" >&2`;

/** All that can be known to fail does so before the first file changes. */
const MAKE_SURE = `[ "$id" = "$SAVED" ] || { echo "fatal: something else is changing its files" >&2; exit 1; }
[ ! -e "$own/index.lock" ] || { echo "fatal: another git is at work there, or has left $own/index.lock behind" >&2; exit 1; }
sed 1d "$scratch/to" | pack --local >"$scratch/needed"
in_checkout() { (unset GIT_INDEX_FILE GIT_OBJECT_DIRECTORY; git "$@"); }
in_checkout unpack-objects -q <"$scratch/needed"
`;

/**
 * A file that was ignored then is in no checkpoint, though it may well have been there. So it stays. If git gets
 * only halfway, stdout lists the files that it may have touched.
 */
const PUT_FILES_BACK = `${MOVING}stop_if_half_moved() {
  [ $1 = ${HALF_MOVED} ] || return 0
  git diff-tree -r -z --name-only --ignore-submodules=all "$tree" "$to_tree"; exit $1
}
cp -p "$GIT_INDEX_FILE" "$scratch/before"; git update-index -q --refresh || :
moving git read-tree -m -u "$tree" "$to_tree" || { stop_if_half_moved $?; exit 1; }
git diff-tree -r -z --name-only --diff-filter=D "$tree" "$to_tree" | git check-ignore --no-index -z --stdin |
  moving env GIT_INDEX_FILE="$scratch/before" git checkout-index -z --stdin || stop_if_half_moved $?
`;

/** Only the session's own branch moves. Any other may be the person's, so HEAD is left detached if that one has moved. */
const PUT_GIT_BACK = `for name in ${OPERATION_FILES}; do rm -rf "$own/$name"; done
in_checkout update-ref -m "acpmux: rewind" --no-deref HEAD "$to_head"
in_checkout reset --quiet "$to_staged" -- .
[ "$to_conflicts" = - ] || git cat-file blob "$to_conflicts" | in_checkout update-index --index-info
in_checkout branch --quiet --force "$OWN" "$to_tip" || :
if [ "$(git rev-parse --quiet --verify --end-of-options "$to_branch" || :)" = "$to_head" ] &&
  ! git worktree list --porcelain | grep -qxF "branch $to_branch"; then in_checkout symbolic-ref HEAD "$to_branch"; fi
[ "$to_operation" = - ] || git cat-file blob "$to_operation" | tar -xf - -C "$own"
mkdir -p "$FOLDER"`;

function gitFor({ git, worktree }: Checkout, variables: Record<string, string>): Git {
  return git.with(
    { OWN: worktree.branch, BASE: worktree.base ?? "", ...variables },
    { "core.looseCompression": "0", "core.splitIndex": "false", "core.safecrlf": "false" },
  );
}

function packOf({ objects, name }: Checkout, { pack }: SavedFiles) {
  const path = objects.checkpointPath(name, pack);
  if (!existsSync(path)) throw new Error(`${path} has been deleted`);
  return createReadStream(path);
}

/** `earlier`'s pack is used again if nothing has changed. `makingWayFor` is the checkpoint that is about to be put back. */
export async function saveFiles(
  checkout: Checkout,
  { earlier, makingWayFor }: { earlier?: SavedFiles; makingWayFor?: SavedFiles },
): Promise<SavedFiles> {
  const { objects, name } = checkout;
  const known = earlier && existsSync(objects.checkpointPath(name, earlier.pack)) ? earlier : undefined;
  const git = gitFor(checkout, { KNOWN: known?.id ?? "", TO: makingWayFor?.id ?? "" });
  const input = makingWayFor && packOf(checkout, makingWayFor);
  const pack = objects.newCheckpoint(name);
  const path = objects.checkpointPath(name, pack);
  let bytes = 0;
  const output = new Transform({
    transform(piece: Buffer, _encoding, done) {
      bytes += piece.length;
      done(bytes > LIMITS.checkpointBytes ? new Error(TOO_LARGE) : null, piece);
    },
  });
  const timeoutMs = makingWayFor ? undefined : LIMITS.lookSeconds * 1000;
  const running = git.exec(shellScript(SAVE), { input, output, timeoutMs }).finally(() => output.end());
  try {
    const [finished] = await Promise.all([running, pipeline(output, createWriteStream(path, { mode: 0o600 }))]);
    if (finished.code !== 0) throw new GitError(finished);
    const [id = "", head = ""] = (finished.stderr.trimEnd().split("\n").at(-1) ?? "").split(" ").map(asCommitId);
    if (id !== known?.id) return { id, head, pack, bytes };
    rmSync(path, { force: true });
    return known;
  } catch (error) {
    rmSync(path, { force: true });
    throw error;
  } finally {
    input?.destroy();
  }
}

/**
 * Refuses unless the checkout is still as `saved` has it, so nothing is overwritten that is not kept. `folder` is made to
 * exist. The files that `onUnwritten` is told of are to be written from `saved`.
 */
export async function restoreFiles(
  checkout: Checkout,
  to: SavedFiles,
  saved: SavedFiles,
  folder: string,
  onUnwritten: OnUnwritten,
): Promise<void> {
  const git = gitFor(checkout, { TO: to.id, SAVED: saved.id, FOLDER: folder });
  const input = packOf(checkout, to);
  const script = shellScript(DESCRIBE + MAKE_SURE + PUT_FILES_BACK + PUT_GIT_BACK);
  const finished = await git.exec(script, { input }).finally(() => input.destroy());
  if (finished.code === HALF_MOVED) {
    const touched = finished.stdout.toString().split("\0").filter(Boolean);
    await deleteFiles(git, touched);
    await onUnwritten(touched);
  }
  outputOf(finished);
}

/** The pack takes up stdin, so paths go as arguments, of which a command has room for only so many. */
const PATHS_AT_ONCE = 500;

/** Writes those of the files that are missing as a checkpoint has them. */
export async function writeMissingFrom(checkout: Checkout, from: SavedFiles, paths: readonly string[]): Promise<void> {
  const script = `${PREPARE}git read-tree "$to_tree"; printf '%s\\0' "$@" | ${WRITE_MISSING}`;
  for (let first = 0; first < paths.length; first += PATHS_AT_ONCE) {
    const input = packOf(checkout, from);
    await gitFor(checkout, { TO: from.id })
      .script(script, paths.slice(first, first + PATHS_AT_ONCE), { input })
      .finally(() => input.destroy());
  }
}
