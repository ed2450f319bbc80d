/** The keeper's process: `keeper.js SOCKET LOG`. It writes a line to descriptor 3 when it listens. */
import { closeSync, existsSync, type FSWatcher, rmSync, watch, writeSync } from "node:fs";
import { createServer } from "node:net";
import { dirname } from "node:path";
import { log } from "../system/log.js";
import { startOrphan } from "../system/programs.js";
import { listenPrivately } from "../system/sockets.js";
import { Keeper } from "./keeper.js";

/** Long enough for a supervisor to restart the daemon itself. */
const REVIVE_AFTER_MS = 3000;
const FIRST_DAEMON_MS = 10_000;

const [socketPath = "", logPath = ""] = process.argv.slice(2);
const keeper = new Keeper();
let timer = setTimeout(leave, FIRST_DAEMON_MS);
let homeWatcher: FSWatcher | undefined;

async function leave(): Promise<void> {
  await keeper.endAll();
  rmSync(socketPath, { force: true });
  // `process.exit` can wait for ever on one of Node's compiler threads, and nobody reads this process's status.
  process.kill(process.pid, "SIGKILL");
}

/** With its home or its socket deleted, no daemon can ever come for the agents. */
function leaveIfAbandoned(): boolean {
  const abandoned = keeper.empty || !existsSync(socketPath) || !existsSync(dirname(logPath));
  if (abandoned) void leave();
  return abandoned;
}

keeper.on("attended", () => {
  clearTimeout(timer);
  homeWatcher?.close();
});

keeper.on("alone", (revive) => {
  if (leaveIfAbandoned()) return;
  homeWatcher = watch(dirname(logPath), leaveIfAbandoned);
  if (!revive) return;
  // Unattended agents need a daemon to answer their requests, and no client may be there to start one.
  timer = setTimeout(() => startOrphan(revive, process.env, logPath).resume(), REVIVE_AFTER_MS);
});

process.on("SIGTERM", leave);
process.on("uncaughtException", (error) => log("keeper: unexpected error", error));
await listenPrivately(
  createServer((socket) => keeper.accept(socket)),
  socketPath,
);
writeSync(3, "ready\n");
closeSync(3);
