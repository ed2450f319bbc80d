import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { mayServePage } from "../authority/web.js";
import type { Hub } from "../hub/hub.js";
import { AcpmuxError, messageOf } from "../protocol/errors.js";
import { allowedHostNames } from "../protocol/settings.js";
import { log } from "../system/log.js";
import { ownProgram } from "../system/programs.js";
import type { Connect } from "./connection.js";

export interface Address {
  host: string;
  port: number;
}

const LOOPBACK = "127.0.0.1";

const FILES = new Map([
  ["/", { name: "index.html", type: "text/html; charset=utf-8" }],
  ["/main.js", { name: "main.js", type: "text/javascript; charset=utf-8" }],
  ["/main.css", { name: "main.css", type: "text/css; charset=utf-8" }],
  ["/icon.svg", { name: "icon.svg", type: "image/svg+xml" }],
]);

const SAFETY_HEADERS = {
  "Content-Security-Policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  "X-Frame-Options": "DENY",
  "X-Content-Type-Options": "nosniff",
  "X-DNS-Prefetch-Control": "off",
  "Referrer-Policy": "no-referrer",
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Resource-Policy": "same-origin",
  "Cache-Control": "no-cache",
};

/** Serves the dashboard's files, which hold no data, and its WebSocket. Resolves with the page's address. */
export async function listenOnWeb(
  hub: Hub,
  { listen, standIn }: { listen?: Address; standIn?: boolean },
  connect: Connect,
) {
  // A stand-in serves where the daemon that it replaces was told to.
  const addresses = hub.store.table<Address | null>("meta");
  const wanted = standIn ? addresses.get("webAddress") : listen;
  const allowed = ({ headers }: IncomingMessage) =>
    mayServePage(headers, [...(wanted ? [wanted.host] : []), ...allowedHostNames(hub.settings.current)]);
  const server = createServer((request, response) => {
    if (allowed(request)) void sendFile(request, response);
    else
      sendText(
        response,
        403,
        "acpmux does not answer to this host name or origin. Run `acpmux web`, or `acpmux device pair --url` with this address.",
      );
  });
  server.on("upgrade", async (request, socket, head) => {
    socket.on("error", () => socket.destroy());
    if (!allowed(request)) return void socket.end("HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\n");
    const { acceptWebSocket } = await import("./web-socket.js");
    acceptWebSocket(request, socket, head, connect);
  });
  const { host, port } = listen ? await listenAt(server, listen) : await listenAsBefore(server, hub, wanted);
  if (!standIn) addresses.put("webAddress", listen ? { host, port } : null);
  server.on("error", (error) => log("the dashboard's server failed", error));
  const name = host === "0.0.0.0" || host === "::" ? LOOPBACK : host.includes(":") ? `[${host}]` : host;
  return { server, url: `http://${name}:${port}/` };
}

async function listenAt(server: Server, { host, port }: Address): Promise<Address> {
  await once(server.listen(port, host), "listening").catch((error) => {
    const message = `Cannot serve the dashboard on ${host}:${port} (${messageOf(error)}). Choose another with --listen.`;
    throw new AcpmuxError("daemon.unavailable", message);
  });
  return { host, port: (server.address() as AddressInfo).port };
}

/** A browser keeps its key under the page's origin, so a pairing lasts only as long as the port does. */
async function listenAsBefore(server: Server, hub: Hub, inherited?: Address | null): Promise<Address> {
  const ports = hub.store.table<number>("meta");
  const address = await listenAt(server, inherited ?? { host: LOOPBACK, port: ports.get("webPort") ?? 0 }).catch(
    (error) => {
      log(`${messageOf(error)} It moves to a free port, where browsers must pair again.`);
      return listenAt(server, { host: LOOPBACK, port: 0 });
    },
  );
  if (!inherited) ports.put("webPort", address.port);
  return address;
}

async function sendFile({ url = "", method }: IncomingMessage, response: ServerResponse): Promise<void> {
  const file = FILES.get(url.split("?", 1)[0] ?? "");
  if (!file) return sendText(response, 404, "There is no such page.");
  if (method !== "GET" && method !== "HEAD") return sendText(response, 405, "The dashboard's files can only be read.");
  try {
    const body = await readFile(join(ownProgram("web"), file.name));
    response.writeHead(200, { ...SAFETY_HEADERS, "Content-Type": file.type }).end(body);
  } catch (error) {
    log("cannot read the dashboard", error);
    sendText(response, 500, "The dashboard's files are missing. Install acpmux again, then run `acpmux daemon stop`.");
  }
}

function sendText(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { ...SAFETY_HEADERS, "Content-Type": "text/plain; charset=utf-8" }).end(`${text}\n`);
}
