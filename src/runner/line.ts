/** A job's line is HTTP/2, which bounds its frames and keeps a stream that nobody reads from holding up the others. */

import type { Http2Session } from "node:http2";
import { Duplex, type Readable, type Writable } from "node:stream";

/** The gateway opens every stream. A job says on `knocks` that a connection waits, and the gateway then takes it. */
export type StreamKind = "agent" | "call" | "knocks" | "listen" | "take" | "connect";

const STREAM_WINDOW_BYTES = 1 << 20;
const LINE_WINDOW_BYTES = 64 << 20;

export const LINE_OPTIONS = {
  settings: { initialWindowSize: STREAM_WINDOW_BYTES, enablePush: false },
  maxSessionMemory: 128,
};

export function widen(line: Http2Session): void {
  line.setLocalWindowSize(LINE_WINDOW_BYTES);
}

export function lineOver(readable: Readable, writable: Writable): Duplex {
  const line = new Duplex({
    read: () => readable.resume(),
    write: (chunk, _encoding, done) => writable.write(chunk, done),
    writev: (pieces, done) => writable.write(Buffer.concat(pieces.map(({ chunk }) => chunk)), done),
  });
  readable.on("data", (chunk) => line.push(chunk) || readable.pause());
  readable.on("close", () => line.destroy()).on("end", () => line.destroy());
  for (const stream of [readable, writable, line]) stream.on("error", () => line.destroy());
  return line;
}

/** Reads up to the first match of `pattern` and no further, and resolves with its first group. */
export function readUntil(stream: Readable, pattern: RegExp, mostBytes: number): Promise<string> {
  return new Promise((resolve, reject) => {
    let read = Buffer.alloc(0);
    const stop = () => stream.off("readable", look).off("close", fail).off("end", fail);
    const refuse = (error: Error) => {
      stop();
      reject(error);
    };
    const fail = () => refuse(new Error("the line was cut"));
    function look(): void {
      for (let chunk = stream.read(); chunk; chunk = stream.read()) {
        read = Buffer.concat([read, chunk]);
        const found = pattern.exec(read.toString("latin1"));
        if (!found && read.length > mostBytes) return void refuse(new RangeError(`it sent over ${mostBytes} bytes`));
        if (!found) continue;
        stop();
        const rest = read.subarray(found.index + found[0].length);
        if (rest.length > 0) stream.unshift(rest);
        return void resolve(Buffer.from(found[1] ?? "", "latin1").toString());
      }
    }
    if (stream.destroyed) return fail();
    stream.on("readable", look).on("close", fail).on("end", fail);
    look();
  });
}
