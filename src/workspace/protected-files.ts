/** Finds the protected files of a folder in which a sandbox works in place, at any depth. */

import { lstatSync } from "node:fs";
import { join, relative } from "node:path";
import type { Git } from "./git.js";

export interface ProtectedFiles {
  /** The outermost paths to mount read-only. */
  readOnly: string[];
  /** For each file in them, by its path from the folder: a text that changes when the file does. */
  stamps: Record<string, string>;
}

/** Installed packages bring many such names, which no tool of the person's reads from there. */
const NOT_SEARCHED = ["node_modules", "site-packages"];

/** `names` are protected wherever they are. `more` are absolute paths. `git` runs only `find`, which follows no link. */
export async function protectedFilesIn(git: Git, names: readonly string[], more: string[]): Promise<ProtectedFiles> {
  const root = git.folder;
  const anyOf = (test: string, patterns: string[]) => [
    "(",
    ...patterns.flatMap((each) => ["-o", test, each]).slice(1),
    ")",
  ];
  const find = async (...args: string[]) =>
    (await git.exec(["find", ...args])).stdout.toString().split("\0").filter(Boolean);
  // `.vscode/tasks.json` protects all of `.vscode`, or the folder could be swapped for another.
  const folders = [
    ...new Set(names.map((name) => (name.startsWith(".config/") ? name : (name.split("/", 1)[0] ?? name)))),
  ];
  const found = await find(
    ".",
    ...anyOf("-name", NOT_SEARCHED),
    "-prune",
    "-o",
    ...anyOf(
      "-path",
      folders.map((name) => `*/${name}`),
    ),
    "-prune",
    "-print0",
  );
  const readOnly = [...new Set([...found.map((path) => join(root, path)), ...more])];
  // Of a repository, only what makes git run a program is followed. Its own `worktrees` are whole projects.
  const watched = readOnly.flatMap((path) =>
    path.endsWith("/.git") && stampOf(path)?.startsWith("folder") ? [`${path}/config`, `${path}/hooks`] : path,
  );
  const files =
    watched.length > 0
      ? await find(
          ...watched,
          ...anyOf("-name", [...NOT_SEARCHED, "worktrees", ".git"]),
          "-type",
          "d",
          "-prune",
          "-o",
          "!",
          "-type",
          "d",
          "-print0",
        )
      : [];
  const stamps = [...readOnly, ...files].flatMap((path) => {
    const stamp = stampOf(path);
    return stamp ? [[relative(root, path), stamp]] : [];
  });
  return { readOnly, stamps: Object.fromEntries(stamps) };
}

/** The files that are new, changed or gone. */
export function changedBetween(before: Record<string, string>, after: Record<string, string>): string[] {
  const paths = [...new Set([...Object.keys(before), ...Object.keys(after)])];
  const isFile = (stamp: string | undefined) => stamp !== undefined && !stamp.startsWith("folder");
  return paths.filter((path) => before[path] !== after[path] && (isFile(before[path]) || isFile(after[path]))).sort();
}

function stampOf(path: string): string | undefined {
  try {
    const stat = lstatSync(path);
    return stat.isDirectory() ? `folder ${stat.ino} ${stat.birthtimeMs}` : `${stat.ino} ${stat.ctimeMs}`;
  } catch {
    return undefined;
  }
}
