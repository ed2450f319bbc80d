import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../client/client.js";
import { connect } from "../client/connect.js";
import { hasReason } from "../protocol/errors.js";
import { resolveHome } from "../system/home.js";
import { pidOf, unresponsive } from "../system/liveness.js";

const TAKE_OVER_MS = 20_000;

const REOPEN_MS = 3000;

/** A daemon whose socket was deleted puts it back in a moment, so one whose process still runs is waited for. */
export async function connectIfRunning(): Promise<Client | undefined> {
  for (const deadline = Date.now() + REOPEN_MS; ; await sleep(50)) {
    try {
      return await connect({ start: false });
    } catch (error) {
      if (!hasReason(error, "daemon.unavailable")) throw error;
      const pid = pidOf(resolveHome(), "daemon");
      if (pid === undefined) return undefined;
      if (Date.now() > deadline) throw unresponsive("daemon", pid);
    }
  }
}

/** No daemon can start beside a keeper that does not answer. Without that keeper one can, and ends its agents. */
export function connectToEndAgents(): Promise<Client> {
  return connect().catch((error) => {
    const keeper = hasReason(error, "keeper.unresponsive") && pidOf(resolveHome(), "keeper");
    if (!keeper) throw error;
    process.kill(keeper, "SIGKILL");
    return connect();
  });
}

/** Returns once the process has let go of the home, so that the next command can start another. */
export async function stopDaemon(client: Client, endAgents?: boolean): Promise<void> {
  const gone = new Promise((resolve) => {
    client.onStatus = resolve;
  });
  await client.call("_acpmux/shutdown", { endAgents }).catch((error) => {
    // A daemon that died has stopped, but has not ended its agents.
    if (endAgents || !hasReason(error, "daemon.disconnected")) throw error;
  });
  await gone;
  // The system closes a dying process's socket a moment before it releases the lock.
  await sleep(20);
}

/** Starts the daemon, stopping one that only stands in. The holder of the lock may itself be starting or leaving. */
export async function inPlaceOfStandIn<Ready>(start: () => Promise<Ready>): Promise<Ready> {
  for (const deadline = Date.now() + TAKE_OVER_MS; ; await sleep(25)) {
    try {
      return await start();
    } catch (error) {
      if (!hasReason(error, "daemon.already_running") || Date.now() > deadline) throw error;
      const client = await connect({ start: false }).catch((refusal) => {
        if (!hasReason(refusal, "daemon.unavailable")) throw refusal;
      });
      const status = await client?.call("_acpmux/status", {}).catch(() => undefined);
      if (status && !status.standIn) throw error;
      if (client && status) await stopDaemon(client);
      client?.close();
    }
  }
}
