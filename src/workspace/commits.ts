/** The commits that acpmux makes in its store. None of them changes a checkout or a branch. */

import type { Checkout } from "./checkout.js";
import type { Git } from "./git.js";
import { authorIn, OWN_IDENTITY } from "./repository.js";

export type CommitTree = (tree: string, parents: string[], message: string) => Promise<string>;

/** Makes commits that may land: they are the person's, dated now, and signed if theirs are. */
export async function asThePerson(checkout: Checkout): Promise<CommitTree> {
  const [author, { signs }] = await Promise.all([authorIn(checkout.repository), checkout.setup()]);
  return (tree, parents, message) => {
    const args = [signs ? "--gpg-sign" : "--no-gpg-sign", ...parents.flatMap((parent) => ["-p", parent]), tree];
    return checkout.store.with(author).run("commit-tree", "-m", message.replace(/[^\P{Cc}\n\t]/gu, ""), ...args);
  };
}

const WITH_ENTRIES = `scratch=$(mktemp -d); trap 'rm -rf "$scratch"' EXIT; export GIT_INDEX_FILE="$scratch/index"
git read-tree "$1"; git update-index -z --index-info
git commit-tree --no-gpg-sign -p "$1" -m "$2" "$(git write-tree --missing-ok)"`;

/** A commit on top of `commit`, in which the chosen files are as `source` has them. It is `commit` if none differs. */
export async function withFilesOf(
  store: Git,
  { commit, source, message }: { commit: string; source: string; message: string },
  isChosen: (path: string) => boolean,
): Promise<string> {
  const listed = await store.run("diff-tree", "-r", "-z", "--no-renames", commit, source);
  const entries = [...listed.matchAll(/:\d+ (\d+) \w+ (\w+) \w\0([^\0]+)\0/g)].flatMap(([, mode, id, path = ""]) =>
    isChosen(path) ? `${mode} ${id}\t${path}\0` : [],
  );
  if (entries.length === 0) return commit;
  return store.with(OWN_IDENTITY).script(WITH_ENTRIES, [commit, message], { input: entries.join("") });
}
