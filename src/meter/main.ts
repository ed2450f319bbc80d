/**
 * The reverse proxy between agents and their models. There is one for a home, while any agent is metered. It is the
 * keeper's child, so a restart of the daemon cuts no stream and loses no count.
 */

import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, createServer as createSocketServer, type Socket } from "node:net";
import { createInterface } from "node:readline";
import { messageOf } from "../protocol/errors.js";
import { log } from "../system/log.js";
import { listenPrivately } from "../system/sockets.js";
import { Meter } from "./meter.js";
import { priceTable } from "./prices.js";
import { refuse } from "./refusal.js";
import type { Order, Report } from "./wire.js";

const [gatewaySocket = ""] = process.argv.slice(2);
const report = (line: Report) => process.stdout.write(`${JSON.stringify(line)}\n`);
const meter = new Meter(report);
const gatewayTokens = new WeakMap<Socket, string>();

// A harness that meets a closing connection would count that as a failed request, so an idle one is left open.
const server = createServer({ requestTimeout: 0, keepAliveTimeout: 0, noDelay: true }, (incoming, response) =>
  meter
    .serve(incoming, response, gatewayTokens.get(incoming.socket))
    .catch((error) => refuse(response, 502, `acpmux's meter failed: ${messageOf(error)}`)),
);

/** A gateway writes its agent's token and a newline, and waits for one byte. All that follows is the sandbox's. */
function fromGateway(socket: Socket): void {
  socket
    .on("error", () => {})
    .once("data", (first) => {
      gatewayTokens.set(socket, first.toString().trim());
      socket.write("\n");
      server.emit("connection", socket);
    });
}

async function retire(): Promise<void> {
  rmSync(gatewaySocket, { force: true });
  server.close().closeAllConnections();
  await meter.settled();
  process.stdout.write("", () => process.exit(0));
}

// A server can answer in ways that Node throws on. That fails one request, and must not end every agent.
process.on("uncaughtException", (error) => log("the meter dropped a request", error));
process.stdout.on("error", () => process.exit(1));
process.on("SIGTERM", retire);

await listenPrivately(createSocketServer(fromGateway), gatewaySocket);
await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
createInterface({ input: process.stdin })
  .on("line", (text) => {
    const order: Order = JSON.parse(text);
    if (order.type === "retire") void retire();
    else meter.obey(order);
  })
  .on("close", retire);
report({ type: "listening", port: (server.address() as AddressInfo).port });
// While the first harness starts, and not in the middle of its first reply.
setImmediate(priceTable);
