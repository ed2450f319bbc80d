/** A repository for a benchmark's workers. */
import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";

const SETTINGS = ["-c", "user.name=Bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0"];

export const pathOf = (number) => `part${number % 500}/file${number}.txt`;

export function git({ env }, cwd, ...args) {
  return promisify(execFile)("git", [...SETTINGS, ...args], { cwd, env, maxBuffer: 1 << 28 });
}

/** With `count` numbered files, besides those in `files`. */
export async function makeProject(acpmux, name, count, files = {}) {
  const project = join(acpmux.root, name);
  const numbered = Array.from({ length: count }, (_, number) => [pathOf(number), `line ${number}\n`.repeat(20)]);
  for (const [path, text] of [...numbered, ...Object.entries(files)]) {
    mkdirSync(dirname(join(project, path)), { recursive: true });
    writeFileSync(join(project, path), text);
  }
  await git(acpmux, project, "init", "-qb", "main");
  await git(acpmux, project, "add", ".");
  await git(acpmux, project, "commit", "-qm", "Start");
  return project;
}
