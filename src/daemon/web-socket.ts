import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { type WebSocket, WebSocketServer } from "ws";
import { LIMITS } from "../protocol/limits.js";
import { clock } from "../system/clock.js";
import type { Connect } from "./connection.js";
import { IncomingMessages } from "./incoming-messages.js";
import { backPressureOf } from "./socket-server.js";

const UNPAIRED_MS = 30_000;

const handshakes = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: LIMITS.requestBytes });

export function acceptWebSocket(request: IncomingMessage, stream: Duplex, head: Buffer, connect: Connect): void {
  handshakes.handleUpgrade(request, stream, head, (socket) => serve(socket, stream, connect));
}

function serve(socket: WebSocket, stream: Duplex, connect: Connect): void {
  const connection = connect("web", {
    ...backPressureOf(stream),
    send: (text) => socket.send(text),
    close: () => socket.terminate(),
  });
  const incoming = new IncomingMessages(connection, socket);
  // Any user of the machine can reach the port, but holds nothing of ours for long.
  const deadline = clock.after(UNPAIRED_MS, () => connection.actor.kind === "unpaired" && socket.terminate());
  socket.on("message", (data) => incoming.push([data.toString()]));
  socket.on("error", () => socket.terminate());
  socket.on("close", () => {
    deadline.cancel();
    connection.close();
  });
}
