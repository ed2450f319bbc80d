/**
 * Runs for a moment inside a sandbox, as `door.js listen PLACE…` or `door.js connect HOST PORT`, and hands the sockets
 * to the gateway. A socket stays in the network that it was made in, so nothing has to stay inside to copy bytes.
 */
import { once } from "node:events";
import type { Server, Socket } from "node:net";
import { connect, createServer } from "node:net";

const [verb, ...places] = process.argv.slice(2);

/** Waits for the gateway's word, so as to leave nothing unread for the next socket maker. */
async function handOver(socket: Server | Socket, ready: string): Promise<void> {
  const isMade = await once(socket, ready).catch(() => false);
  process.send?.("here", isMade ? socket : undefined);
  await once(process, "message");
}

if (verb === "connect") await handOver(connect(Number(places[1]), places[0]).pause(), "connect");
for (const place of verb === "listen" ? places : []) {
  const address = place.startsWith("/") ? { path: place } : { port: Number(place), host: "127.0.0.1" };
  await handOver(createServer().listen(address), "listening");
}
process.exit(0);
