import { spawn } from "node:child_process";
import { once } from "node:events";
import { delimiter, dirname } from "node:path";
import { inheritable } from "../system/environment.js";
import type { Environment } from "../system/home.js";
import { outsideSandboxes } from "../system/writable-places.js";

/** Runs a harness's own program on this terminal, and resolves with its exit code. */
export async function handOverTerminal(command: {
  argv: string[];
  env: Environment;
  cwd?: string;
}): Promise<number | null> {
  const [program = "", ...args] = command.argv;
  const given = outsideSandboxes({ ...inheritable(process.env), ...command.env });
  // Node comes last, for a program whose `#!/usr/bin/env node` would find none.
  const env = { ...given, PATH: [given.PATH, dirname(process.execPath)].join(delimiter) };
  const ignore = () => {};
  // Ctrl-C is the program's to deal with.
  process.on("SIGINT", ignore);
  try {
    return (await once(spawn(program, args, { env, cwd: command.cwd, stdio: "inherit" }), "exit"))[0];
  } finally {
    process.off("SIGINT", ignore);
  }
}
