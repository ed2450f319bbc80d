/**
 * Every Node in a sandbox preloads this, so that `fetch` uses the proxy. Node 20 has no switch for that, and the one in
 * later releases also sends `http` to 127.0.0.1 through it. Nothing is loaded before the first `fetch`.
 */

import { once } from "node:events";
import type { Socket } from "node:net";

interface Target {
  hostname: string;
  protocol: string;
  port: string;
  servername?: string | null;
}

/** Where undici keeps its dispatcher, newest first. */
const DISPATCHERS = ["undici.globalDispatcher.2", "undici.globalDispatcher.1"].map((name) => Symbol.for(name));

async function open({ hostname, protocol, port: written, servername }: Target): Promise<Socket> {
  const net = await import("node:net");
  const isSecure = protocol === "https:";
  const host = hostname.replace(/^\[|\]$/g, "");
  const port = Number(written) || (isSecure ? 443 : 80);
  const proxy = isSecure ? process.env.HTTPS_PROXY : process.env.HTTP_PROXY;
  const isDirect = !proxy || ["127.0.0.1", ...(process.env.NO_PROXY ?? "").split(/[,\s]+/)].includes(host);
  const socket = isDirect
    ? net.connect(port, host)
    : await tunnel(proxy, `${net.isIPv6(host) ? `[${host}]` : host}:${port}`);
  if (isDirect) await once(socket, "connect");
  socket.setNoDelay();
  if (!isSecure) return socket;
  const tls = await import("node:tls");
  const secure = tls.connect({ socket, host, servername: servername || (net.isIP(host) ? undefined : host) });
  await once(secure, "secureConnect");
  return secure;
}

async function tunnel(proxy: string, path: string): Promise<Socket> {
  const { request } = await import("node:http");
  const asked = request(proxy, { method: "CONNECT", path, headers: { host: path }, agent: false }).end();
  const [{ statusCode, statusMessage }, socket] = await once(asked, "connect");
  if (statusCode === 200) return socket;
  socket.destroy();
  throw new Error(statusMessage);
}

function connect(target: Target, done: (error: unknown, socket: Socket | null) => void): void {
  open(target).then(
    (socket) => done(null, socket),
    (error) => done(error, null),
  );
}

/** A dispatcher that the program has set up itself, such as a mock or a proxy's, stays. */
function replaceDispatcher(): void {
  // Node makes its dispatcher when one of fetch's classes is first used.
  new Headers();
  const key = DISPATCHERS.find((each) => each in globalThis);
  const agent = key && Reflect.get(globalThis, key);
  if (!key || agent?.constructor.name !== "Agent") return;
  const optionsKey = Object.getOwnPropertySymbols(agent).find(({ description }) => description === "options");
  const options = optionsKey && agent[optionsKey];
  if (!options?.connect) Reflect.set(globalThis, key, new agent.constructor({ ...options, connect }));
}

const builtIn = globalThis.fetch;
let isReplaced = false;
if (typeof builtIn === "function")
  globalThis.fetch = function fetch(input, init) {
    if (!isReplaced) replaceDispatcher();
    isReplaced = true;
    return builtIn(input, init);
  };
