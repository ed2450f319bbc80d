// Builds the released version into a cache, for the tests that run it beside this one. Its source is kept here so that
// they need no git history. It was made with:
//   git archive 71d0c77 src scripts package.json tsconfig.json | gzip -9n
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";

export const RELEASED = resolve(import.meta.dirname, "../../.cache/released-0.1.0");
export const RELEASED_BIN = join(RELEASED, "dist/acpmux.js");

export function setup() {
  if (existsSync(RELEASED)) return;
  const draft = `${RELEASED}.new`;
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, { recursive: true });
  execFileSync("tar", ["-xzf", join(import.meta.dirname, "0.1.0.tar.gz"), "-C", draft]);
  execFileSync(process.execPath, ["scripts/build.mjs"], { cwd: draft });
  renameSync(draft, RELEASED);
}
