// Builds each released version into a cache, for the tests that run it beside this one. The sources are kept here so
// that those tests need no git history. Each archive was made from its release's commit with:
//   git archive COMMIT src scripts package.json tsconfig.json | gzip -9n
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";

const COMMITS = { "0.1.0": "71d0c77", "0.2.0": "6bd7dec" };
export const RELEASES = Object.keys(COMMITS);

export const releasedFolder = (version) => resolve(import.meta.dirname, `../../.cache/released-${version}`);
export const releasedBin = (version) => join(releasedFolder(version), "dist/acpmux.js");

export function setup() {
  for (const version of RELEASES.filter((each) => !existsSync(releasedFolder(each)))) {
    const draft = `${releasedFolder(version)}.new`;
    rmSync(draft, { recursive: true, force: true });
    mkdirSync(draft, { recursive: true });
    execFileSync("tar", ["-xzf", join(import.meta.dirname, `${version}.tar.gz`), "-C", draft]);
    execFileSync(process.execPath, ["scripts/build.mjs"], { cwd: draft });
    renameSync(draft, releasedFolder(version));
  }
}
