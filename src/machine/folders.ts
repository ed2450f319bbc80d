import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import { AcpmuxError } from "../protocol/errors.js";
import type { Machine } from "./machine.js";

/** The real path of a folder that must exist. A relative one is taken from `base`. */
export async function existingFolder(machine: Machine, written: string, base?: string): Promise<string> {
  // No shell has expanded what was typed in the dashboard.
  const path = written.replace(/^~(?=\/|$)/, homedir);
  if (!isAbsolute(path) && !base) {
    throw new AcpmuxError("cwd.invalid", `The folder "${path}" is relative. Give its absolute path.`);
  }
  const found = await machine.resolve(path, base ?? "/");
  if (found?.kind === "folder") return found.real;
  const problem = found?.kind === "file" ? "is a file, not a folder" : "does not exist or cannot be read";
  throw new AcpmuxError("cwd.invalid", `${path} ${problem}. Create the folder, or choose another.`);
}

/** The real path, or the path as it is where that cannot be told. */
export async function realPath(machine: Machine, path: string): Promise<string> {
  return (await machine.resolve(path, "/"))?.real ?? path;
}
