import { createServer, type Server, type Socket } from "node:net";
import type { Writable } from "node:stream";
import { AcpmuxError } from "../protocol/errors.js";
import { LIMITS, mebibytes } from "../protocol/limits.js";
import { LineBuffer, splitLines } from "../system/lines.js";
import { log } from "../system/log.js";
import { listenPrivately, writeSoon } from "../system/sockets.js";
import { type Connect, leadingId, type Outlet } from "./connection.js";
import { IncomingMessages } from "./incoming-messages.js";

export async function listenOnSocket(path: string, connect: Connect): Promise<Server> {
  const server = createServer((socket) => serve(socket, connect));
  await listenPrivately(server, path);
  return server.on("error", (error) => log("the socket failed", error));
}

function serve(socket: Socket, connect: Connect): void {
  const connection = connect("socket", {
    ...backPressureOf(socket),
    send: (text) => socket.writable && writeSoon(socket, `${text}\n`),
    close: () => socket.destroy(),
  });
  const incoming = new IncomingMessages(connection, socket);
  const lines: LineBuffer = new LineBuffer(
    () => (connection.quota ? connection.quota.freeBytes + lines.held : LIMITS.requestBytes),
    (bytes) => incoming.push(splitLines(bytes)),
    (start) => {
      const message = `The request is larger than ${mebibytes(connection.quota ? LIMITS.sandboxRequestBytes : LIMITS.requestBytes)}. Send less, or name a file in the prompt.`;
      connection.peer.refuse(leadingId(start.toString("utf8", 0, 300)), new AcpmuxError("request.too_large", message));
    },
  );
  connection.heldBytes = () => lines.held;
  socket.on("data", (chunk: Buffer) => lines.push(chunk));
  socket.on("error", () => socket.destroy());
  socket.on("close", () => connection.close());
}

export function backPressureOf(stream: Writable): Pick<Outlet, "congested" | "whenDrained"> {
  stream.setMaxListeners(0);
  return {
    congested: () => stream.writableLength > LIMITS.clientBacklogBytes,
    whenDrained: (callback) =>
      stream.writableNeedDrain ? stream.once("drain", () => setImmediate(callback)) : setImmediate(callback),
  };
}
