import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { AcpmuxError, type Reason } from "../protocol/errors.js";
import { textAt } from "../protocol/json.js";
import { inheritable } from "../system/environment.js";
import { createHome, type Environment, type Home } from "../system/home.js";
import { firstLine, ownProgram, startOrphan } from "../system/programs.js";
import { tryConnect } from "../system/sockets.js";

/** After a lost connection, whoever stopped the daemon gets this long to start the next one. */
const RESTART_GRACE_MS = 1500;
const START_TIMEOUT_MS = 30_000;

/** A socket to the home's daemon, which is started if there is none. */
export async function reachDaemon(home: Home, env: Environment, again: boolean): Promise<Socket> {
  const deadline = Date.now() + START_TIMEOUT_MS;
  let socket = await connectWithin(home, again ? RESTART_GRACE_MS : 0);
  while (!socket && Date.now() < deadline) {
    await launchDaemon(home, env, again);
    // If another command's daemon won the lock, it may not be listening yet.
    socket = await connectWithin(home, 2000);
  }
  if (socket) return socket;
  throw new AcpmuxError(
    "daemon.unavailable",
    `A daemon holds ${home.dir} but does not answer on ${home.socket}. Check ACPMUX_SOCKET, or end that daemon's process.`,
  );
}

async function connectWithin(home: Home, ms: number): Promise<Socket | undefined> {
  for (const deadline = Date.now() + ms; ; await sleep(25)) {
    const socket = await tryConnect(home.socket);
    if (socket || Date.now() >= deadline) return socket;
  }
}

async function launchDaemon(home: Home, env: Environment, standIn: boolean): Promise<void> {
  createHome(home);
  const argv = [
    process.execPath,
    ownProgram("acpmux"),
    "daemon",
    "run",
    "--on-demand",
    ...(standIn ? ["--stand-in"] : []),
  ];
  const line = await firstLine(
    startOrphan(argv, { ...inheritable(env), ACPMUX_HOME: home.dir, ACPMUX_SOCKET: home.socket }, home.log),
  );
  if (!line) throw new AcpmuxError("daemon.unavailable", `The daemon did not start. ${home.log} says why.`);
  const report: unknown = JSON.parse(line);
  const reason = textAt(report, "error", "reason") as Reason | undefined;
  if (reason && reason !== "daemon.already_running")
    throw new AcpmuxError(reason, textAt(report, "error", "message") ?? reason);
}
