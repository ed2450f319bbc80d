import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../client/client.js";
import { connect } from "../client/connect.js";
import { hasReason } from "../protocol/errors.js";

const TAKE_OVER_MS = 20_000;

export function connectIfRunning(): Promise<Client | undefined> {
  return connect({ start: false }).catch((error) => {
    if (hasReason(error, "daemon.unavailable")) return undefined;
    throw error;
  });
}

/** Returns once the process has let go of the home, so that the next command can start another. */
export async function stopDaemon(client: Client, endAgents?: boolean): Promise<void> {
  const gone = new Promise((resolve) => {
    client.onStatus = resolve;
  });
  await client.call("_acpmux/shutdown", { endAgents }).catch((error) => {
    if (!hasReason(error, "daemon.disconnected")) throw error;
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
      const client = await connectIfRunning();
      const status = await client?.call("_acpmux/status", {}).catch(() => undefined);
      if (status && !status.standIn) throw error;
      if (client && status) await stopDaemon(client);
      client?.close();
    }
  }
}
