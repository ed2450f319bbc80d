/** A job, inside its confinement. It does what the line says, and ends when the line does. */

import { mkdirSync, symlinkSync } from "node:fs";
import { createServer, type ServerHttp2Stream } from "node:http2";
import { connect, createServer as listener, type Socket } from "node:net";
import { dirname, join } from "node:path";
import { messageOf } from "../protocol/errors.js";
import { Frames } from "../runner/frames.js";
import { JOB_BIN, JOB_NODE, JOB_PROGRAMS, JOB_TOOL_SERVER, type JobPlan } from "../runner/job.js";
import { LINE_OPTIONS, lineOver, type StreamKind, widen } from "../runner/line.js";
import { ensureFile } from "../system/files.js";
import { ownFolder, SMALL_NODE } from "../system/programs.js";
import { splice } from "../system/sockets.js";
import { Calls } from "./calls.js";
import { Commands } from "./commands.js";

/** The gateway pings far more often. A machine that has gone to sleep or off the network says no goodbye. */
const ABANDONED_MS = 300_000;

export function serve(plan: JobPlan): void {
  placePrograms();
  const commands = new Commands(plan);
  const calls = new Calls(plan, commands);
  const waiting = new Map<string, Socket>();
  let knocks: ServerHttp2Stream | undefined;
  let lastId = 0;

  const handlers: Record<StreamKind, (stream: ServerHttp2Stream, about: string) => unknown> = {
    agent: (stream) => commands.runAgent(stream),
    call(stream) {
      const frames = new Frames(stream);
      stream.respond();
      return calls
        .answer(frames)
        .catch((error) => frames.send({ failure: messageOf(error) }))
        .finally(() => stream.end());
    },
    knocks(stream) {
      knocks = stream;
      stream.respond();
    },
    listen(stream, place) {
      const server = listener({ allowHalfOpen: true, noDelay: true }, (socket) => {
        waiting.set(
          `${++lastId}`,
          socket.on("error", () => {}),
        );
        knocks?.write(`${lastId} ${place}\n`);
      });
      const answer = () => stream.respond({}, { endStream: true });
      server
        .on("error", answer)
        .listen(place.startsWith("/") ? { path: place } : { port: +place, host: "127.0.0.1" }, answer);
    },
    take(stream, id) {
      const socket = waiting.get(id);
      waiting.delete(id);
      stream.respond();
      if (socket) splice(socket, stream);
      else stream.close();
    },
    connect(stream, port) {
      const lookup = (_name: string, _options: unknown, found: (error: null, all: typeof LOOPBACK) => void) =>
        found(null, LOOPBACK);
      const socket = connect({ host: "loopback", port: +port, lookup, autoSelectFamily: true, allowHalfOpen: true });
      socket
        .on("error", () => stream.close())
        .on("connect", () => {
          if (!stream.destroyed) stream.respond();
          splice(stream, socket);
        });
    },
  };

  const line = lineOver(process.stdin, process.stdout).on("close", () => process.exit(0));
  const abandoned = setTimeout(() => process.exit(1), ABANDONED_MS);
  process.stdin.on("data", () => abandoned.refresh());
  process.on("SIGTERM", () => process.exit(1));
  // A stream that the other end has closed fails one connection, and must not end the job.
  process.on("uncaughtException", (error) => console.error(messageOf(error)));
  createServer(LINE_OPTIONS)
    .on("session", widen)
    .on("sessionError", (error) => console.error(`Error: ${error.message}`))
    .on("stream", (stream, headers) => {
      stream.on("error", () => {});
      handlers[headers.kind as StreamKind](stream, `${headers.about}`);
    })
    .emit("connection", line);
}

const LOOPBACK = [
  { address: "127.0.0.1", family: 4 },
  { address: "::1", family: 6 },
];

function placePrograms(): void {
  const script = (path: string, ...words: string[]) =>
    ensureFile(path, `#!/bin/sh\nexec ${JOB_NODE} ${words.join(" ")} "$@"\n`, 0o755);
  mkdirSync(dirname(JOB_NODE), { recursive: true });
  symlinkSync(process.execPath, JOB_NODE);
  symlinkSync(dirname(ownFolder()), dirname(JOB_PROGRAMS));
  script(join(JOB_BIN, "acpmux"), `${JOB_PROGRAMS}/acpmux.js`);
  script(JOB_TOOL_SERVER, ...SMALL_NODE, `${JOB_PROGRAMS}/shim.js`);
}
