/**
 * Learns which of a checkout's tracked files and folders a setup reads, from their times of access. A later commit that
 * changes none of them can use what that setup made.
 */

import { basename, dirname } from "node:path";
import { runsCode } from "../authority/paths.js";
import type { Git } from "./git.js";

const EACH_TRACKED = `{ git ls-files -z --recurse-submodules; git ls-tree -r -d -z --name-only HEAD; printf '.\\0'; } | xargs -0 sh -c`;
const LONG_AGO = "200001010000";

/** Fails on a file system that keeps no times of access. */
const FORGET_READS = `touch -t 200101010000 ../unread; echo probe >../probe; touch -a -t ${LONG_AGO} ../probe; cat ../probe >/dev/null
[ -n "$(find ../probe -anewer ../unread)" ]
${EACH_TRACKED} 'touch -a -c -h -t ${LONG_AGO} -- "$@" 2>/dev/null; :' sh`;

const LIST_READS = `${EACH_TRACKED} 'for path; do shift; set -- "$@" "./$path"; done; find "$@" -prune -anewer ../unread -print0 2>/dev/null; :' sh`;

/** A setup may look for such a file and do without it, which leaves no time of access. */
const MANIFEST =
  /^\.|lock|^(requirements|constraints|pom\.|go\.|setup\.|settings\.gradle|binding\.gyp)|\.(toml|patch|csproj)$|workspace/i;

/** Resolves with the paths that were read. Undefined where the file system cannot tell. */
export async function readsOf(git: Git, runSetup: () => Promise<void>): Promise<Set<string> | undefined> {
  const canTell = await git.script(FORGET_READS).then(
    () => true,
    () => false,
  );
  await runSetup();
  return canTell
    ? new Set((await git.script(LIST_READS)).split("\0").map((path) => path.slice("./".length)))
    : undefined;
}

/** Whether a setup that read those paths could now do otherwise. `isNewOrGone` is false for a file that is only edited. */
export function affectsSetup(
  setup: string,
  reads: Set<string> | undefined,
  path: string,
  isNewOrGone: boolean,
): boolean {
  if (!reads || reads.has(path) || setup.includes(basename(path))) return true;
  return isNewOrGone && (reads.has(dirname(path)) || MANIFEST.test(basename(path)) || runsCode(path, []));
}
