import { existsSync } from "node:fs";
import type { Server } from "node:net";
import { Hosts } from "../hosts/hosts.js";
import { Placement } from "../hosts/placement.js";
import { type Hub, openHub } from "../hub/hub.js";
import { AcpmuxError, messageOf } from "../protocol/errors.js";
import { VERSION } from "../protocol/version.js";
import { tryLock } from "../store/lock.js";
import { Store } from "../store/store.js";
import { clock } from "../system/clock.js";
import { createHome, type Home } from "../system/home.js";
import { writePidFile } from "../system/liveness.js";
import { log } from "../system/log.js";
import { ownProgram } from "../system/programs.js";
import { tryConnect } from "../system/sockets.js";
import { type Connect, Connection } from "./connection.js";
import { dispatch } from "./dispatch.js";
import type { Daemon } from "./handlers/handler.js";
import { OwnFile, watchHome } from "./home-watch.js";
import { listenOnSocket } from "./socket-server.js";
import { type Address, listenOnWeb } from "./web-server.js";

export { resetPerson, salvage } from "./offline.js";

export interface DaemonOptions {
  personKey?: string;
  /** Where to serve the dashboard, in place of the loopback port that it had before. */
  listen?: Address;
  /** It replaces a daemon that died, and yields to one that is launched on purpose. */
  standIn?: boolean;
  /** A command started it, so a command of a newer version may replace it. */
  onDemand?: boolean;
}

/** Takes the home's lock and opens its store. The lock is what makes one daemon of any number that race. */
function claim(home: Home): Store {
  createHome(home);
  if (tryLock(home.lock)) {
    const store = new Store(home.database);
    writePidFile(home, "daemon");
    return store;
  }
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
  const daemon = new RunningDaemon(await openHub(home, store, revive), options);
  if (options.personKey) daemon.hub.keys.setLaunchKey(options.personKey);
  await daemon.listen(options);
  // Whoever is told that it is ready may count on the key and the address outlasting it.
  store.committer.commit();
  log(`acpmux ${VERSION} serves ${home.socket}`);
  return { pid: process.pid, socket: home.socket, webUrl: daemon.webUrl };
}

class RunningDaemon implements Daemon {
  readonly startedAt = clock.now();
  readonly hosts: Hosts;
  readonly placement: Placement;
  webUrl = "";
  readonly standIn: boolean;
  readonly isOnDemand: boolean;
  private server: Server | undefined;
  private webServer: Server | undefined;
  private stopping: { endsAgents: boolean; done: Promise<void> } | undefined;
  private readonly files: Record<"socket" | "lock" | "database" | "log" | "index", OwnFile>;
  private readonly connect: Connect = (transport, outlet) =>
    new Connection(this.hub, transport, outlet, (connection, method, params) =>
      dispatch({ hub: this.hub, daemon: this, connection }, method, params),
    );

  constructor(
    readonly hub: Hub,
    { standIn = false, onDemand = false }: DaemonOptions,
  ) {
    const { socket, lock, database } = hub.home;
    this.standIn = standIn;
    this.isOnDemand = onDemand || standIn;
    this.hosts = new Hosts(hub);
    this.placement = new Placement(hub, this.hosts);
    this.files = {
      socket: new OwnFile(socket),
      lock: new OwnFile(lock),
      database: new OwnFile(database),
      log: new OwnFile(`${database}-wal`),
      index: new OwnFile(`${database}-shm`),
    };
  }

  async listen(options: DaemonOptions): Promise<void> {
    const { hub } = this;
    const web = await listenOnWeb(hub, options, this.connect);
    this.webServer = web.server;
    this.webUrl = web.url;
    await this.openSocket();
    for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => void this.shutdown(false));
    process.on("unhandledRejection", (error) => log("unexpected error", error));
    watchHome(hub.home, () => this.stopping || this.checkFiles());
  }

  async shutdown(endAgents: boolean): Promise<void> {
    this.stopping ??= { endsAgents: endAgents, done: this.stop(endAgents) };
    await this.stopping.done;
    if (endAgents && !this.stopping.endsAgents) {
      throw new AcpmuxError(
        "daemon.disconnected",
        "The daemon was stopping already, and left its agents running. Try again.",
      );
    }
  }

  private async openSocket(): Promise<void> {
    const { socket } = this.hub.home;
    this.server = await listenOnSocket(socket, this.connect).catch((error) => {
      const message = `Cannot listen on ${socket} (${messageOf(error)}). Check ACPMUX_SOCKET and its folder.`;
      throw new AcpmuxError("daemon.unavailable", message);
    });
    this.files.socket.adopt();
  }

  /** Nobody could reach or trust a daemon whose files have been deleted, so it puts them back or leaves. */
  private checkFiles(): void {
    const { home } = this.hub;
    const { database, log: wal, index, lock, socket } = this.files;
    const leave = (why: string, endAgents: boolean) => {
      log(`the daemon stops${endAgents ? " with its agents" : ""}, because ${why}`);
      void this.shutdown(endAgents);
    };
    if (database.state !== "own") return void leave("its database was deleted or replaced", true);
    if (wal.state !== "own" || index.state !== "own") return void leave("a part of its database was deleted", false);
    if (lock.state !== "own" && !tryLock(home.lock)) return void leave("another has taken its lock", false);
    lock.adopt();
    if (!existsSync(home.pids.daemon)) writePidFile(home, "daemon");
    if (socket.state !== "missing") return;
    this.server?.close();
    this.openSocket().catch((error) => leave(messageOf(error), false));
  }

  private async stop(endAgents: boolean): Promise<void> {
    const { hub, files } = this;
    await hub.drain(endAgents);
    // Closing a server deletes whatever is at its path, which may be the next daemon's socket by now.
    if (files.socket.state === "own") this.server?.close();
    this.webServer?.close();
    const isWhole = [files.database, files.log, files.index].every(({ state }) => state === "own");
    // One that was not asked to stop leaves the keeper to start another.
    await hub.close({ forGood: isWhole || endAgents });
    // Two turns of the event loop later, the response to the request that asked for this has left.
    setImmediate(() =>
      setImmediate(() => {
        this.hosts.close();
        // Closing a database likewise deletes the log at its path. A deleted log can still be moved into the file.
        if (isWhole) hub.store.close();
        else hub.store.database.emptyLog();
        process.exit(0);
      }),
    );
  }
}
