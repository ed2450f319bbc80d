import { dirname } from "node:path";
import type { Sandbox } from "../../authority/order.js";
import { assertMayBeWritable } from "../../authority/sandbox.js";
import type { Environment, Home } from "../../system/home.js";
import { userHomeOf } from "../../system/home.js";
import { ownProgram } from "../../system/programs.js";
import { existingFolder, realLocation } from "../../workspace/folders.js";

/** The real paths of folders that a sandbox is to write. Those that `held` has already are taken as they are. */
export function grantedPaths(home: Home, paths: readonly string[], env: Environment, held?: Sandbox): string[] {
  const real = paths.map((path) =>
    held?.write.includes(path) ? path : writableFolder(home, path.replace(/^~(?=\/)/, userHomeOf(env)), env),
  );
  return [...new Set(real)];
}

export function writableFolder(home: Home, path: string, env: Environment): string {
  const folder = existingFolder(path);
  const real = (each: string) => realLocation(each, "/") ?? each;
  assertMayBeWritable(folder, {
    acpmux: real(home.dir),
    socket: real(home.socket),
    user: real(userHomeOf(env)),
    program: dirname(ownProgram("acpmux")),
  });
  return folder;
}
