import type { ChildProcess } from "node:child_process";
import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { Server, Socket } from "node:net";
import type { Duplex } from "node:stream";
import { closeInheritedDescriptors } from "../sandbox/descriptors.js";
import type { GatewayOrders } from "../sandbox/gateway-orders.js";
import { ownProgram } from "../system/programs.js";

/** Runs the socket maker for each line on descriptor 4. The command waits for the first, so that its proxy is there. */
const ENTRY = `node=$1 maker=$2; shift 2
read -r words <&4 && "$node" "$maker" $words </dev/null || exit 1
while read -r words; do "$node" "$maker" $words; done <&4 >/dev/null 2>&1 &
unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE; exec "$@" 3>&- 4>&-`;

/** A port or a socket's path in the sandbox, and what serves a connection to it. */
export type Listener = [place: string | number, serve: (socket: Duplex) => void];

/** The sockets of a running sandbox, wherever that is. */
export interface Enclosure {
  /** A place that is taken is passed over. */
  listen(places: Listener[]): void;
  /** Undefined if nothing inside listens on that port. */
  connect(port: number): Promise<Duplex | undefined>;
}

/** The running sandbox, and the way to make sockets in it. What comes back from it is trusted with nothing. */
export class Inside implements Enclosure {
  readonly process: ChildProcess;
  private readonly requests: Socket;
  private readonly waiting: ((handle: unknown) => void)[] = [];

  constructor({ prefix: [program = "", ...args], argv, env }: GatewayOrders) {
    const command = ["/bin/sh", "-c", ENTRY, "sh", process.execPath, ownProgram("door"), ...argv];
    closeInheritedDescriptors();
    this.process = spawn(program, [...args, ...command], {
      env,
      stdio: ["inherit", "inherit", "inherit", "ipc", "pipe"],
    });
    this.process.on("message", (_message, handle) => {
      this.waiting.shift()?.(handle);
      this.process.send("taken", () => {});
    });
    this.requests = this.process.stdio[4] as Socket;
    this.requests.on("error", () => {}).resume();
    this.requests.on("close", () => this.waiting.splice(0).map((answer) => answer(undefined)));
  }

  listen(places: Listener[]): void {
    if (places.length === 0) return;
    for (const [, serve] of places)
      this.waiting.push(
        (server) => server instanceof Server && server.on("connection", (socket) => serve(keptHalfOpen(socket))),
      );
    this.requests.write(`listen ${places.map(([place]) => place).join(" ")}\n`);
  }

  async connect(port: number): Promise<Socket | undefined> {
    const host = listenerOn(port, `${this.innerPid()}`);
    if (!host || !this.requests.writable) return undefined;
    this.requests.write(`connect ${host} ${port}\n`);
    const socket = await new Promise((resolve) => this.waiting.push(resolve));
    return socket instanceof Socket ? keptHalfOpen(socket) : undefined;
  }

  private innerPid(): number {
    const { pid } = this.process;
    return Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8"), 10);
  }
}

function keptHalfOpen(socket: Socket): Socket {
  socket.allowHalfOpen = true;
  return socket.setNoDelay().on("error", () => {});
}

/** The loopback address at which something listens on the port, in the network of that process. */
export function listenerOn(port: number, pid = "self"): string | undefined {
  const listening = new RegExp(`:${port.toString(16).toUpperCase().padStart(4, "0")} 0+:0000 0A `);
  const has = (table: string) =>
    existsSync(`/proc/${pid}/net/${table}`) && listening.test(readFileSync(`/proc/${pid}/net/${table}`, "utf8"));
  return has("tcp") ? "127.0.0.1" : has("tcp6") ? "::1" : undefined;
}
