import type * as DaemonProgram from "../daemon/main.js";
import { ownProgram } from "../system/programs.js";

/** The daemon is built as one file, so that it needs nothing more from a folder that an upgrade has replaced. */
export function loadDaemon(): Promise<typeof DaemonProgram> {
  return import(process.getBuiltinModule("node:url").pathToFileURL(ownProgram("daemon")).href);
}
