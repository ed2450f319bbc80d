/** Turns all that a checkout holds into one commit in acpmux's store. The diff and the land both come from that commit. */

import { rmSync } from "node:fs";
import { asCommitId, type Checkout } from "./checkout.js";
import { pipe, shellScript } from "./git.js";
import { untrackedPreparations } from "./prepared.js";
import { OWN_IDENTITY } from "./repository.js";
import { cloneSettings } from "./repository-setup.js";

export interface Snapshot {
  /** The same work gives the same commit, so a caller can say which work it has seen. */
  commit: string;
  tree: string;
  /** The worker's HEAD, and the commit that it is in the middle of merging. */
  parents: [head: string, merging?: string];
  /** What the work is measured from: the last commit of its target that it holds. */
  base: string;
  /** The pack that holds what the worker has not committed. */
  pack: string;
}

/** Makes `$scratch`, with a copy of the index that `$GIT_INDEX_FILE` names, so that the worker's own is not touched. */
export const ON_SCRATCH_INDEX = `own=$(git rev-parse --absolute-git-dir); scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT; trap 'exit 1' TERM
[ ! -e "$own/index" ] || cp -p "$own/index" "$scratch/index"; export GIT_INDEX_FILE="$scratch/index"
`;

/** A clone's own settings and attributes are its agent's to change, so git is given the real repository's instead. */
const WITHOUT_CLONES_SETTINGS = `sparse=$(git config --bool core.sparseCheckout || echo false)
printf '[core]\\nrepositoryFormatVersion=1\\nsparseCheckout=%s\\n[extensions]\\nobjectFormat=%s\\n' "$sparse" "$FORMAT" >"$scratch/config"
mkdir "$scratch/refs" "$scratch/info"; echo "$head" >"$scratch/HEAD"; printf %s "$ATTRIBUTES" >"$scratch/info/attributes"
for name in info/exclude info/sparse-checkout lfs shallow $FILTERS $(cd "$own" && echo sharedindex.*); do
  [ ! -e "$own/$name" ] || ln -s "$own/$name" "$scratch/$name"
done
mkdir -p "$own/lfs"; [ -e "$scratch/lfs" ] || ln -s "$own/lfs" "$scratch/lfs"
export GIT_DIR="$scratch" GIT_WORK_TREE="$PWD"
`;

/** A file that the agent staged may not have been through its filter. One that it merged from its target is not its own. */
const FILTER_AGAIN = `[ -z "$FILTERS" ] || base=$(git merge-base "\${merging:-$head}" $HISTORY 2>/dev/null || echo "$BASE")
for name in $FILTERS; do
  git diff-index --cached --name-only -z --diff-filter=d "$base" -- ":(attr:filter=$name)" >"$scratch/filtered"
  [ ! -s "$scratch/filtered" ] ||
    git --literal-pathspecs add --renormalize --sparse --pathspec-from-file="$scratch/filtered" --pathspec-file-nul
done
`;

/** A submodule that is still where acpmux left it is no change, even if a merge has moved the pointer to it since. */
const KEEP_UNTOUCHED_SUBMODULES = `[ ! -e .gitmodules ] ||
git config --file .gitmodules --get-regexp '^submodule\\..*\\.path$' | sed 's/^submodule\\..*\\.path //' | while IFS= read -r path; do
  places=$(unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY
    git --git-dir="$path/.git" rev-parse HEAD refs/remotes/acpmux/start 2>/dev/null | uniq | wc -l)
  [ $places != 1 ] || GIT_INDEX_FILE="$own/index" git --literal-pathspecs ls-files -s -z -- "$path" | git update-index -z --index-info
done
`;

/** Writes a pack of what is not committed, which is empty if the tree is `$KNOWN`. The last line of stderr says what it is. */
const script = (isClone: boolean) => `${ON_SCRATCH_INDEX}
head=$(git rev-parse --verify 'HEAD^{commit}'); merging=$(git rev-parse --quiet --verify MERGE_HEAD || :)
mkdir -p "$scratch/objects/info"; cat >"$scratch/prepared"
{ git rev-parse --path-format=absolute --git-path objects; echo "$STORE"; } >"$scratch/objects/info/alternates"
${isClone ? WITHOUT_CLONES_SETTINGS : ""}export GIT_OBJECT_DIRECTORY="$scratch/objects"
git ls-files --others --exclude-standard -z >"$scratch/new" & listing=$!
git add --update --sparse; wait $listing
[ ! -s "$scratch/new" ] || git update-index --add --remove --replace -z --stdin <"$scratch/new"
[ ! -s "$scratch/prepared" ] || git update-index --force-remove -z --stdin <"$scratch/prepared"
${FILTER_AGAIN}${KEEP_UNTOUCHED_SUBMODULES}tree=$(git write-tree)
{ [ "$tree $head" = "$KNOWN" ] || printf '%s\\n^%s^{tree}\\n' "$tree" "$head"; } |
  git pack-objects --quiet --revs --window=0 --compression=1 --stdout
printf '\\n%s %s %s\\n' "$tree" "$head" "$merging" >&2`;

/** Prints the snapshot's commit, dated as its parent is, and then its base. */
const COMMIT = `tree=$1 head=$2 merging=$3; shift 3
if [ -z "$merging" ] && [ "$tree" = "$(git rev-parse "$head^{tree}")" ]; then commit=$head; else
  at=$(git rev-list -1 --timestamp "$head" --); export GIT_AUTHOR_DATE="@\${at% *} +0000" GIT_COMMITTER_DATE="@\${at% *} +0000"
  commit=$(git commit-tree --no-gpg-sign -p "$head" \${merging:+-p "$merging"} -m Snapshot "$tree")
fi
echo "$commit"; [ $# = 0 ] || git merge-base "$commit" "$@" || :`;

/** `earlier` is the checkout's last snapshot, whose pack is used again if nothing has changed. */
export async function takeSnapshot(checkout: Checkout, earlier?: Snapshot): Promise<Snapshot> {
  const { worktree, git, store, objects } = checkout;
  const [setup, input, history] = await Promise.all([
    checkout.setup(),
    untrackedPreparations(git, checkout.prepared),
    checkout.targetHistory(),
  ]);
  const variables = {
    KNOWN: earlier ? `${earlier.tree} ${earlier.parents[0]}` : "",
    // Git then writes no object again that an earlier snapshot has. A sandbox is not shown the store.
    STORE: worktree.clone ? "" : objects.objects,
    ...{
      BASE: worktree.base ?? "HEAD",
      HISTORY: history.join(" "),
      FILTERS: setup.filters.join(" "),
      FORMAT: setup.objectFormat,
      ATTRIBUTES: setup.attributes,
    },
  };
  const settings = {
    ...(worktree.clone ? cloneSettings(setup) : setup.conversions),
    "core.looseCompression": "0",
    "core.splitIndex": "false",
  };
  const fresh = objects.newPack(checkout.name);
  const { first } = await pipe(
    { git: git.with(variables, settings), argv: shellScript(script(worktree.clone ?? false)), input },
    { git: store, argv: ["git", "index-pack", "--stdin", "--fsck-objects", fresh] },
  );
  const [tree = "", head = "", merging] = (first.stderr.trimEnd().split("\n").at(-1) ?? "").split(" ").map(asCommitId);
  const pack = earlier && variables.KNOWN === `${tree} ${head}` ? earlier.pack : fresh;
  if (pack !== fresh)
    for (const ending of ["idx", "rev", "pack"]) rmSync(fresh.replace(/pack$/, ending), { force: true });
  await checkout.publishBranch(asCommitId(head));
  if (merging) await checkout.publish(merging);
  const made = await store.with(OWN_IDENTITY).script(COMMIT, [tree, head, merging ?? "", ...history]);
  const [commit = "", base = history.at(-1) ?? head] = made.split("\n");
  return { commit, tree, parents: merging ? [head, merging] : [head], base, pack };
}
