/** What a change does to the tests and to the check, found by comparing two commits outside the worker's reach. */

import { basename, dirname, extname, relative } from "node:path";
import { LIMITS } from "../protocol/limits.js";
import type { ChangedFile, Weakening } from "../protocol/rows.js";
import { readVersions } from "./file-versions.js";
import type { Git } from "./git.js";
import type { ProjectFile } from "./project-file.js";
import { changedTests } from "./test-files.js";
import { bearingOf, scriptsReached } from "./weakened-check.js";
import { howWeakened } from "./weakened-tests.js";

export interface Change {
  from: string;
  to: string;
  files: ChangedFile[];
}

type Judge = (before: string, after: string) => string | undefined;

const NAMED_AS_TEST = /^tests?[._-]|[._-](test|spec)\.|Tests?\./;

/** `project` is the target's, so that no worker can say which of its files are tests. */
export async function weakenedBy(git: Git, { from, to, files }: Change, project: ProjectFile): Promise<Weakening[]> {
  if (files.length === 0) return [];
  const { check } = project;
  const [changed, [manifest = ""]] = await Promise.all([
    changedTests(git, from, to, project.tests),
    readVersions(git, check ? [`${from}:package.json`] : []),
  ]);
  const tests = new Set(changed);
  const commands = check && [check, ...Object.values(scriptsReached(check, manifest))].join("\n");
  const judged = files.flatMap((file) => {
    const judge = judgeOf(file, tests, commands);
    return judge ? { path: file.from ?? file.path, now: file.path, judge } : [];
  });
  const versions = await readVersions(
    git,
    judged.flatMap(({ path, now, judge }) => (typeof judge === "string" ? [] : [`${from}:${path}`, `${to}:${now}`])),
  );
  versions.reverse();
  const found = judged.flatMap(({ path, judge }) => {
    if (typeof judge === "string") return { path, how: judge };
    const [before, after] = [versions.pop(), versions.pop()];
    const how =
      before === undefined || after === undefined ? "changed, among too much to compare" : judge(before, after);
    return how ? { path, how } : [];
  });
  const rest = found.splice(LIMITS.weakenedFiles - 1);
  return [...found, ...rest.slice(0, 1).map(({ path, how }) => ({ path, how: withRest(how, rest.length - 1) }))];
}

const withRest = (how: string, more: number) => (more > 0 ? `${how}; and ${more} more files` : how);

/** How the file weakens something, or how to find that out from its two versions. */
function judgeOf(file: ChangedFile, tests: Set<string>, commands: string | undefined): string | Judge | undefined {
  const { path, from: earlier = path, status } = file;
  const isTest = tests.has(earlier);
  if (isTest && status === "deleted") return "deleted";
  if (isTest && earlier !== path && !(tests.has(path) && isNamedAlike(earlier, path)))
    return `renamed to ${path}, which may not run as a test`;
  const bearing = commands ? (bearingOf(earlier, commands) ?? bearingOf(path, commands)) : undefined;
  // A test that the check runs by its name may grow. The settings of a test runner are often among the tests.
  if (bearing && !(isTest && NAMED_AS_TEST.test(basename(path)))) {
    if (status === "added" && basename(path) === "package.json") return undefined;
    const differs = (before: string, after: string) =>
      JSON.stringify(bearing(before)) !== JSON.stringify(bearing(after));
    return (before, after) => (earlier !== path || differs(before, after) ? "changes what the check runs" : undefined);
  }
  // A new test weakens nothing, unless it keeps the others from running.
  if (isTest && status === "added")
    return (_before, after) => (/\.only\(/.test(after) ? "runs alone, by .only" : undefined);
  if (isTest && !file.binary) return howWeakened;
  if (extname(earlier) === ".rs" && status !== "added")
    return (before, after) => howWeakened(before, after, { amongCode: true });
  return undefined;
}

function isNamedAlike(one: string, other: string): boolean {
  const isPutAside =
    dirname(other).startsWith(`${dirname(one)}/`) &&
    /(^|\/)[._]|old|skip|disabled|legacy|broken|flaky|archive/i.test(relative(dirname(one), dirname(other)));
  return (
    !isPutAside &&
    extname(one) === extname(other) &&
    NAMED_AS_TEST.test(basename(one)) <= NAMED_AS_TEST.test(basename(other))
  );
}
