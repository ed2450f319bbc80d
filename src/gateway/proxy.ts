import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import { messageOf } from "../protocol/errors.js";
import type { Endpoint } from "../protocol/hosts-and-ports.js";
import { endpointOfUrl } from "../protocol/hosts-and-ports.js";
import { OWN_HOSTS } from "../sandbox/plan.js";
import type { Enclosure } from "./inside.js";
import { listenerOn } from "./inside.js";
import type { Far, Routes } from "./routes.js";
import { connectEnds, proxyHeaders, Refusal } from "./routes.js";

/** The HTTP proxy that a sandbox is given. Returns the function that serves one connection to it. */
export function proxyFor(routes: Routes, inside: Enclosure): (socket: Duplex) => void {
  /** 127.0.0.1 is the sandbox itself wherever something there listens. Undefined if nothing listens on either side. */
  async function reach(endpoint: Required<Endpoint> | undefined, plain: boolean): Promise<Far | undefined> {
    if (!endpoint) throw new Refusal("that is no host and port");
    // Not every program heeds NO_PROXY.
    if (OWN_HOSTS.includes(endpoint.host)) return inside.connect(endpoint.port).then((socket) => socket && { socket });
    if (endpoint.host !== "127.0.0.1" || routes.allows(endpoint)) return routes.connect(endpoint, plain);
    const socket = await inside.connect(endpoint.port);
    return socket ? { socket } : listenerOn(endpoint.port) ? routes.connect(endpoint, plain) : undefined;
  }

  async function tunnel({ url = "" }: IncomingMessage, near: Duplex, head: Buffer): Promise<void> {
    try {
      const far = await reach(endpointOfUrl(`https://${url}`), false);
      if (!far) return void near.destroy();
      near.write("HTTP/1.1 200 Connection Established\r\n\r\n");
      far.socket.write(head);
      connectEnds(near, far);
    } catch (error) {
      const { status, text } = explain(url, error);
      near.end(`HTTP/1.1 ${status} ${text}\r\nConnection: close\r\n\r\n${text}\n`);
    }
  }

  async function forward(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url = "", method } = incoming;
    try {
      const far = await reach(url.startsWith("http://") ? endpointOfUrl(url) : undefined, true);
      if (!far) return void response.destroy();
      const { host, pathname, search } = new URL(url);
      const { "proxy-connection": _hop, "proxy-authorization": _ours, ...given } = incoming.headers;
      const headers = { ...given, host, connection: "close", ...(far.via && proxyHeaders(far.via)) };
      const path = `${far.via ? `http://${host}` : ""}${pathname}${search}`;
      const outgoing = request({ method, path, headers, createConnection: () => far.socket });
      response.on("close", () => far.socket.destroy());
      // On a direct line the answer goes back unread, and so the request never sees one.
      far.line?.pourInto(incoming.socket);
      outgoing.on("error", () => far.line ?? response.destroy());
      outgoing.on("response", (answer) => {
        response.writeHead(answer.statusCode ?? 502, answer.statusMessage, answer.rawHeaders).flushHeaders();
        answer.on("error", () => response.destroy()).pipe(response);
      });
      incoming.pipe(outgoing);
    } catch (error) {
      const { status, text } = explain(URL.canParse(url) ? new URL(url).host : url, error);
      response.writeHead(status, text, { connection: "close" }).end(`${text}\n`);
    }
  }

  const server = createServer({ requestTimeout: 0 }, forward).on("connect", tunnel);
  return (socket) => server.emit("connection", socket);
}

/** The explanation is the status line's text too, since many programs show nothing else of a refusal. */
function explain(host: string, error: unknown): { status: number; text: string } {
  const isRefusal = error instanceof Refusal;
  const text = `The acpmux sandbox ${isRefusal ? "refused" : "could not reach"} ${host.slice(0, 300)}: ${messageOf(error)}`;
  return { status: isRefusal ? 403 : 502, text: text.replace(/[^ -~]/g, "?") };
}
