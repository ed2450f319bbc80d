import { chmodSync, lstatSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { AcpmuxError, messageOf } from "../protocol/errors.js";

export type Environment = Record<string, string | undefined>;

export interface Home {
  dir: string;
  socket: string;
  config: string;
  database: string;
  lock: string;
  /** The files in which the daemon and the keeper name their processes. */
  pids: { daemon: string; keeper: string };
  log: string;
}

/** macOS allows a socket's path 104 bytes, Linux 108. */
const MAX_SOCKET_PATH_BYTES = 100;

export function resolveHome(env: Environment = process.env): Home {
  const state = env.XDG_STATE_HOME || join(env.HOME || homedir(), ".local", "state");
  const dir = resolve(env.ACPMUX_HOME || join(state, "acpmux"));
  if (env.ACPMUX_SOCKET && Buffer.byteLength(resolve(env.ACPMUX_SOCKET)) > MAX_SOCKET_PATH_BYTES) {
    throw new AcpmuxError(
      "config.invalid",
      `ACPMUX_SOCKET is longer than the ${MAX_SOCKET_PATH_BYTES} bytes that a socket's path may have. Shorten or unset it.`,
    );
  }
  return {
    dir,
    socket: env.ACPMUX_SOCKET ? resolve(env.ACPMUX_SOCKET) : socketPath(dir, "daemon.sock"),
    config: join(dir, "config.json"),
    database: join(dir, "acpmux.db"),
    lock: join(dir, "daemon.lock"),
    pids: { daemon: join(dir, "daemon.pid"), keeper: join(dir, "keeper.pid") },
    log: join(dir, "daemon.log"),
  };
}

/** In the home if it fits, else in a private folder of /tmp. Not TMPDIR: every client must arrive at the same path. */
export function socketPath(homeDir: string, name: string): string {
  const direct = join(homeDir, name);
  if (Buffer.byteLength(direct) <= MAX_SOCKET_PATH_BYTES) return direct;
  const folder = `/tmp/acpmux-${process.getuid?.()}`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const found = lstatSync(folder);
  if (!found.isDirectory() || found.uid !== process.getuid?.() || found.mode & 0o077) {
    throw new AcpmuxError(
      "config.invalid",
      `The home's path is too long for a socket, and ${folder} is not private to you. Use a shorter ACPMUX_HOME.`,
    );
  }
  // Loaded here, as every command and every shim would otherwise pay for it.
  const { createHash } = process.getBuiltinModule("node:crypto");
  return join(folder, `${createHash("sha256").update(homeDir).digest("hex").slice(0, 16)}-${name}`);
}

export function createHome(home: Home): void {
  try {
    mkdirSync(home.dir, { recursive: true, mode: 0o700 });
    chmodSync(home.dir, 0o700);
  } catch (error) {
    throw new AcpmuxError(
      "config.invalid",
      `Cannot use ${home.dir} as the home (${messageOf(error)}). Set ACPMUX_HOME to a folder that you can write.`,
    );
  }
}

/** Where `harness install` puts a family's package. */
export function harnessFolder(home: Home, family: string): string {
  return join(home.dir, "harnesses", family);
}

export function userHomeOf(env: Environment): string {
  return resolve(env.HOME || homedir());
}
