import { createServer, type Server, type Socket } from "node:net";
import { AcpmuxError } from "../protocol/errors.js";
import { LIMITS, mebibytes } from "../protocol/limits.js";
import { LineBuffer, splitLines } from "../system/lines.js";
import { log } from "../system/log.js";
import { listenPrivately, writeSoon } from "../system/sockets.js";
import { type Connection, leadingId, type Outlet } from "./connection.js";
import { Inbox } from "./inbox.js";

export async function listenOnSocket(path: string, connect: (outlet: Outlet) => Connection): Promise<Server> {
  const server = createServer((socket) => serve(socket, connect));
  await listenPrivately(server, path);
  return server.on("error", (error) => log("the socket failed", error));
}

function serve(socket: Socket, connect: (outlet: Outlet) => Connection): void {
  const outlet: Outlet = {
    send: (text) => socket.writable && writeSoon(socket, `${text}\n`),
    get congested() {
      return socket.writableLength > LIMITS.clientBacklogBytes;
    },
    whenDrained: (callback) =>
      socket.writableNeedDrain ? socket.once("drain", () => setImmediate(callback)) : setImmediate(callback),
  };
  const connection = connect(outlet);
  const inbox = new Inbox(connection, socket);
  const lines = new LineBuffer(
    LIMITS.requestBytes,
    (bytes) => inbox.push(splitLines(bytes)),
    (start) => {
      const message = `The request is larger than ${mebibytes(LIMITS.requestBytes)}. Send less, or name a file in the prompt.`;
      connection.peer.refuse(leadingId(start.toString("utf8", 0, 300)), new AcpmuxError("request.too_large", message));
    },
  );
  socket.setMaxListeners(0);
  socket.on("data", (chunk: Buffer) => lines.push(chunk));
  socket.on("error", () => socket.destroy());
  socket.on("close", () => connection.close());
}
