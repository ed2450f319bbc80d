/** Files that a clean filter covers, such as git-crypt's. None may reach the target as it is in the checkout. */

import { AcpmuxError, someOf } from "../protocol/errors.js";
import type { Checkout } from "./checkout.js";
import type { Git } from "./git.js";

/** A filter with such a name guards secrets. Where it is not set up, git would store the file unfiltered. */
const GUARDS_SECRETS = /crypt|secret|sops|vault|^(git-)?r?age/i;

const FILTERS_IN = `scratch=$(mktemp -d); trap 'rm -rf "$scratch"' EXIT; export GIT_INDEX_FILE="$scratch/index"
git read-tree "$1"; git check-attr --cached -z --stdin filter`;

/** The filter that a commit's attributes give to each of the paths that has one. Git LFS hides nothing, and is left out. */
async function filtersIn(store: Git, commit: string, paths: string[]): Promise<Map<string, string>> {
  const listed = await store.script(FILTERS_IN, [commit], { input: paths.map((path) => `${path}\0`).join("") });
  const found = [...listed.matchAll(/([^\0]+)\0filter\0([^\0]*)\0/g)].map(
    ([, path = "", name = ""]) => [path, name] as const,
  );
  return new Map(found.filter(([, name]) => !["unspecified", "unset", "set", "lfs"].includes(name)));
}

async function newBlobs(store: Git, commit: string, known: string): Promise<Map<string, string>> {
  const blobsOnly = ["--filter=object:type=blob", "--filter-provided-objects", "--missing=allow-any"];
  const listed = await store.run("rev-list", "--objects", ...blobsOnly, commit, `^${known}`, "--");
  return new Map([...listed.matchAll(/^(\w+) (.+)$/gm)].map(([, id = "", path = ""]) => [id, path]));
}

/**
 * Throws if one of the `changed` files of `work` has not been through the filter that the target gives it. Resolves with
 * whether the history holds other versions of filtered files, of which that cannot be known.
 */
export async function vetFilteredFiles(
  checkout: Checkout,
  tip: string,
  work: string,
  changed: string[],
): Promise<boolean> {
  const { store } = checkout;
  const { filters } = await checkout.setup();
  const names = [
    "grep",
    "--quiet",
    "-i",
    "-E",
    "filter=[^ ]*(crypt|secret|sops|vault|age)",
    tip,
    work,
    "--",
    "*.gitattributes",
  ];
  if (filters.length === 0 && (await store.ask(...names)) === undefined) return false;
  const [all, kept] = await Promise.all([
    newBlobs(store, work, tip),
    newBlobs(store, `${work}^{tree}`, `${tip}^{tree}`),
  ]);
  const earlier = [...all].flatMap(([id, path]) => (kept.has(id) ? [] : path));
  const [wanted, applied] = await Promise.all([
    filtersIn(store, tip, [...changed, ...earlier]),
    filtersIn(store, work, [...changed, ...earlier]),
  ]);
  const unfiltered = changed.filter((path) => {
    const name = wanted.get(path) ?? applied.get(path) ?? "";
    return filters.includes(name) ? applied.get(path) !== name : GUARDS_SECRETS.test(name);
  });
  if (unfiltered.length > 0) {
    const name = wanted.get(unfiltered[0] ?? "") ?? applied.get(unfiltered[0] ?? "") ?? "";
    const way = filters.includes(name)
      ? "Give the checkout the target's .gitattributes"
      : "Set that filter up, as by unlocking the repository";
    throw new AcpmuxError(
      "land.failed",
      `${someOf(unfiltered)} would land without the filter ${name}, so nothing was landed. ${way}, and land again.`,
    );
  }
  // An earlier version may have been committed while the attributes or the settings were different.
  return earlier.some((path) => wanted.has(path) || applied.has(path));
}
