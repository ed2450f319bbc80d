import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { type ClientRequest, request } from "node:http";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import type { Duplex } from "node:stream";
import { isGranted, mayResolveTo } from "../authority/network.js";
import type { Endpoint } from "../protocol/hosts-and-ports.js";
import { writeEndpoint } from "../protocol/hosts-and-ports.js";
import { type GatewayOrders, SHUT_FILE } from "../sandbox/gateway-orders.js";
import { splice } from "../system/sockets.js";
import { usersProxyFor } from "../system/users-proxy.js";
import { DirectLine } from "./direct-line.js";

/** A refusal whose message is for the agent. */
export class Refusal extends Error {}

/** Asks the daemon, which may ask the person. With `refused` it only records that. Resolves with why not, if not. */
export type Consult = (endpoint: Required<Endpoint>, refused?: string) => Promise<string | undefined>;

/** The far end of a connection. `via` is the user's own proxy, if that is what it leads to. */
export interface Far {
  socket: Duplex;
  via?: URL;
  line?: DirectLine;
}

/** Copies bytes both ways, until either side has gone. */
export function connectEnds(near: Duplex, { socket, line }: Far): void {
  if (!line) return void splice(near, socket);
  line.pourInto(near);
  near.on("error", () => socket.destroy()).on("close", () => socket.end(() => socket.destroy()));
  near.pipe(socket);
  if (near.destroyed) socket.destroy();
}

/** Decides where each connection out of the sandbox may go, and makes it. */
export class Routes {
  /** The sandbox has connected to a host at which it could refresh its sign-in. */
  hasCalledProvider = false;
  private grants: string[] = [];
  private isShut = false;
  private readonly open = new Map<Duplex, Required<Endpoint>>();

  constructor(
    private readonly orders: GatewayOrders,
    private readonly consult: Consult,
  ) {}

  get allowed(): string[] {
    return [...(this.isShut ? [] : this.orders.endpoints), ...this.grants];
  }

  /** Reads the grants again, and cuts the connections that they no longer cover. */
  reload(): void {
    const { grantsFile } = this.orders;
    this.grants = existsSync(grantsFile) ? JSON.parse(readFileSync(grantsFile, "utf8")) : [];
    this.isShut = existsSync(join(dirname(grantsFile), SHUT_FILE));
    for (const [socket, endpoint] of this.open) if (!this.allows(endpoint)) socket.destroy();
  }

  allows(endpoint: Required<Endpoint>): boolean {
    return isGranted(endpoint, this.allowed);
  }

  /** `plain` is for a request that is not a tunnel. The user's own proxy is then given the request itself. */
  async connect(endpoint: Required<Endpoint>, plain = false): Promise<Far> {
    await this.admit(endpoint);
    const via = usersProxyFor(endpoint.host, plain, process.env);
    if (via && via.protocol !== "http:")
      throw new Error(`the user's proxy speaks ${via.protocol.slice(0, -1)}, and only http is supported`);
    if (isGranted(endpoint, this.orders.endpoints)) this.hasCalledProvider = true;
    // Behind a proxy, this machine may be unable to look names up at all.
    const addresses = await this.addressesOf(endpoint).catch((error) =>
      via && !(error instanceof Refusal) ? [] : Promise.reject(error),
    );
    const far: Far = via
      ? { via, socket: await throughProxy(via, endpoint, plain) }
      : await DirectLine.open(addresses, endpoint.port).then((line) => ({ line, socket: line.socket }));
    const { socket } = far;
    this.open.set(socket, endpoint);
    socket.on("error", () => {}).on("close", () => this.open.delete(socket));
    if (!this.allows(endpoint)) socket.destroy();
    return far;
  }

  private async admit(endpoint: Required<Endpoint>): Promise<void> {
    this.reload();
    if (this.allows(endpoint)) return;
    const refusal = await this.consult(endpoint, this.whyNotToAsk(endpoint));
    this.reload();
    if (!this.allows(endpoint)) throw new Refusal(refusal ?? "it is not granted");
  }

  private whyNotToAsk(endpoint: Required<Endpoint>): string | undefined {
    const { endpoints, meter, quiet } = this.orders;
    if (isGranted(endpoint, endpoints)) return "a budget is used up";
    if (isGranted(endpoint, quiet)) return "the harness works without it";
    return isGranted(endpoint, meter?.endpoints ?? []) ? "the model is reached only through the meter" : undefined;
  }

  /** The connection is made to these very addresses, so the name cannot lead elsewhere a moment later. */
  private async addressesOf(endpoint: Required<Endpoint>): Promise<LookupAddress[]> {
    const addresses = await lookup(endpoint.host.replace(/^\[|\]$/g, ""), { all: true });
    const isModel = isGranted(endpoint, this.orders.endpoints);
    const barred = addresses.find(({ address }) => !isModel && !mayResolveTo(address, endpoint.port, this.grants));
    if (!barred) return addresses;
    const why = `it leads to the private address ${barred.address}, which the user has not granted`;
    await this.consult(endpoint, why);
    throw new Refusal(why);
  }
}

export function proxyHeaders({ username, password }: URL): Record<string, string> {
  const credentials = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString("base64");
  return username ? { "proxy-authorization": `Basic ${credentials}` } : {};
}

async function throughProxy(proxy: URL, endpoint: Endpoint, plain: boolean): Promise<Duplex> {
  const socket = connect(Number(proxy.port) || 80, proxy.hostname.replace(/^\[|\]$/g, ""));
  await once(socket, "connect");
  if (plain) return socket;
  const path = writeEndpoint(endpoint);
  const tunnel: ClientRequest = request({
    method: "CONNECT",
    path,
    headers: { host: path, ...proxyHeaders(proxy) },
    createConnection: () => socket,
  }).end();
  const [{ statusCode }, , head] = await once(tunnel, "connect");
  socket.unshift(head);
  if (statusCode === 200) return socket;
  socket.destroy();
  throw new Error(`the user's proxy answered ${statusCode}`);
}
