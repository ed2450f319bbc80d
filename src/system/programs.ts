import { accessSync, closeSync, constants, openSync, statSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import type { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import type { Environment } from "./home.js";

/** The build puts this package's programs, and every shared chunk, in one folder. */
export function ownFolder(): string {
  return dirname(fileURLToPath(import.meta.url));
}

export function ownProgram(
  name:
    | "acpmux"
    | "daemon"
    | "keeper"
    | "shim"
    | "gateway"
    | "meter"
    | "door"
    | "runner"
    | "claude-hook"
    | "demo-agent"
    | "fetch-proxy"
    | "web",
): string {
  return join(ownFolder(), name === "web" ? name : `${name}.${name === "fetch-proxy" ? "cjs" : "js"}`);
}

/** Where the system's own programs are. The last folder is NixOS's. */
export const SYSTEM_PATH = "/usr/bin:/bin:/run/current-system/sw/bin";

/** For a program that runs once for each agent and only copies bytes: no compiler, no worker threads, a small heap. */
export const SMALL_NODE = ["--jitless", "--max-semi-space-size=1", "--v8-pool-size=1"];
// Node 20 and 22 warn of `--jitless` without this flag, and Node 24 does not know it.
if (Number.parseInt(process.versions.node, 10) <= 22) SMALL_NODE.push("--no-expose-wasm");

export function findProgram(command: string, env: Environment, base: string): string | undefined {
  const folders = command.includes("/") ? [base] : (env.PATH ?? "").split(delimiter).filter(isAbsolute);
  return folders.map((folder) => resolve(folder, command)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/**
 * Starts a program that belongs to nobody: the shell in between exits at once, so ending the caller's process tree
 * does not reach it. Returns the pipe that the program has as descriptor 3.
 */
export function startOrphan(argv: string[], env: Environment, logPath: string): Readable {
  // Loaded here, to keep it out of the start-up of every command that finds a daemon running.
  const { spawn } = process.getBuiltinModule("node:child_process");
  const log = openSync(logPath, "a", 0o600);
  const shell = spawn("/bin/sh", ["-c", '"$@" &', "sh", ...argv], {
    cwd: "/",
    env,
    detached: true,
    stdio: ["ignore", log, log, "pipe"],
  });
  closeSync(log);
  shell.unref();
  return shell.stdio[3] as Readable;
}

/** The first line of a stream, or what there was of it when the stream ended. */
export async function firstLine(stream: Readable): Promise<string> {
  let text = "";
  for await (const piece of stream.setEncoding("utf8")) {
    text += piece;
    if (text.includes("\n")) break;
  }
  return text.split(/\r?\n/, 1)[0] ?? "";
}

export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
