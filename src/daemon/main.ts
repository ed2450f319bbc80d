import { rmSync } from "node:fs";
import type { Server } from "node:net";
import { Hosts } from "../hosts/hosts.js";
import { Placement } from "../hosts/placement.js";
import { type Hub, openHub } from "../hub/hub.js";
import { Keys } from "../identity/keys.js";
import { KeeperLink } from "../keeper/link.js";
import { AcpmuxError, messageOf } from "../protocol/errors.js";
import { VERSION } from "../protocol/version.js";
import { tryLock } from "../store/lock.js";
import { Store } from "../store/store.js";
import { clock } from "../system/clock.js";
import { createHome, type Home } from "../system/home.js";
import { log } from "../system/log.js";
import { ownProgram } from "../system/programs.js";
import { tryConnect } from "../system/sockets.js";
import { type Connect, Connection } from "./connection.js";
import { dispatch } from "./dispatch.js";
import type { Daemon } from "./handlers/handler.js";
import { listenOnSocket } from "./socket-server.js";
import { type Address, listenOnWeb } from "./web-server.js";

export interface DaemonOptions {
  personKey?: string;
  /** Where to serve the dashboard, in place of the loopback port that it had before. */
  listen?: Address;
  /** It replaces a daemon that died, and yields to one that is launched on purpose. */
  standIn?: boolean;
}

/** Takes the home's lock and opens its store. The lock is what makes one daemon of any number that race. */
function claim(home: Home): Store {
  createHome(home);
  if (tryLock(home.lock)) return new Store(home.database);
  throw new AcpmuxError(
    "daemon.already_running",
    `A daemon already runs for ${home.dir}. \`acpmux daemon stop\` stops it.`,
  );
}

/** Makes this process the daemon. Resolves once it is ready; it exits the process when it is shut down. */
export async function startDaemon(
  home: Home,
  options: DaemonOptions,
): Promise<{ pid: number; socket: string; webUrl: string }> {
  const store = claim(home);
  const other = await tryConnect(home.socket);
  other?.destroy();
  if (other) {
    throw new AcpmuxError(
      "daemon.unavailable",
      `Another home's daemon listens on ${home.socket}. Unset or change ACPMUX_SOCKET.`,
    );
  }
  const revive = [process.execPath, ownProgram("acpmux"), "daemon", "run", "--stand-in"];
  const daemon = new RunningDaemon(await openHub(home, store, revive), options.standIn ?? false);
  if (options.personKey) daemon.hub.keys.setLaunchKey(options.personKey);
  await daemon.listen(options);
  // Whoever is told that it is ready may count on the key and the address outlasting it.
  store.committer.commit();
  log(`acpmux ${VERSION} serves ${home.socket}`);
  return { pid: process.pid, socket: home.socket, webUrl: daemon.webUrl };
}

/** Forgets the passphrase and every key, unless a daemon or an agent runs: that could enrol in the person's place. */
export async function resetPerson(home: Home): Promise<void> {
  const running = new AcpmuxError(
    "person.agents_alive",
    "The passphrase is reset with the daemon and its agents stopped. Run `acpmux daemon stop --end-agents` first.",
  );
  createHome(home);
  if (!tryLock(home.lock)) throw running;
  const store = new Store(home.database);
  if (await new KeeperLink(store, home, []).isKeeperRunning()) throw running;
  new Keys(store).reset();
  store.close();
}

class RunningDaemon implements Daemon {
  readonly startedAt = clock.now();
  readonly hosts: Hosts;
  readonly placement: Placement;
  webUrl = "";
  private server: Server | undefined;
  private webServer: Server | undefined;
  private stopping: Promise<void> | undefined;

  constructor(
    readonly hub: Hub,
    readonly standIn: boolean,
  ) {
    this.hosts = new Hosts(hub);
    this.placement = new Placement(hub, this.hosts);
  }

  async listen(options: DaemonOptions): Promise<void> {
    const { hub } = this;
    const connect: Connect = (transport, outlet) =>
      new Connection(hub, transport, outlet, (connection, method, params) =>
        dispatch({ hub, daemon: this, connection }, method, params),
      );
    const web = await listenOnWeb(hub, options, connect);
    this.webServer = web.server;
    this.webUrl = web.url;
    this.server = await listenOnSocket(hub.home.socket, connect).catch((error) => {
      const message = `Cannot listen on ${hub.home.socket} (${messageOf(error)}). Check ACPMUX_SOCKET and its folder.`;
      throw new AcpmuxError("daemon.unavailable", message);
    });
    for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => void this.shutdown(false));
    process.on("unhandledRejection", (error) => log("unexpected error", error));
  }

  shutdown(endAgents: boolean): Promise<void> {
    this.stopping ??= this.stop(endAgents);
    return this.stopping;
  }

  private async stop(endAgents: boolean): Promise<void> {
    const { hub } = this;
    await hub.drain(endAgents);
    this.server?.close();
    this.webServer?.close();
    rmSync(hub.home.socket, { force: true });
    await hub.close();
    // Two turns of the event loop later, the response to the request that asked for this has left.
    setImmediate(() =>
      setImmediate(() => {
        this.hosts.close();
        hub.store.close();
        process.exit(0);
      }),
    );
  }
}
