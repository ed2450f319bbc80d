/**
 * What the daemon and the keeper say to each other. A keeper outlives upgrades of the daemon, so this only ever gains
 * optional fields. A frame is two 32-bit lengths, a JSON header and a body of raw bytes.
 */
import type { Socket } from "node:net";
import { writeSoon } from "../system/sockets.js";

export interface Spawn {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  /** Kept in memory and handed to the next daemon. */
  note: string;
}

/** A command with a `number` is applied once, however often it is sent. */
export type Command =
  | { type: "hello"; committed: number; revive: string[] }
  | ({ type: "spawn"; agent: string } & Spawn)
  | { type: "write"; agent: string; number?: number }
  | { type: "end"; agent: string; number?: number }
  | { type: "ack"; committed: number }
  | { type: "goodbye" };

export interface Exit {
  code: number | null;
  signal: string | null;
  /** Why it could not be started. */
  error?: string;
  stderr: string;
}

export type Output = { agent: string } & ({ type: "lines" } | { type: "overflow" } | ({ type: "exit" } & Exit));

export interface Welcome {
  type: "welcome";
  pid: number;
  /** Every agent that runs, or whose exit is not committed yet, with its note. */
  agents: Record<string, string>;
  applied: number;
  /** The number of the last output that a daemon acknowledged, and that the keeper therefore no longer has. */
  released?: number;
}

/** `applied` is the number of the last command carried out. */
export type Report = Welcome | (Output & { number: number; applied: number });

const PREFIX_BYTES = 8;
const EMPTY = Buffer.alloc(0);

export function sendFrame(socket: Socket, header: Command | Report, body: Buffer | string = EMPTY): void {
  const json = JSON.stringify(header);
  const head = Buffer.allocUnsafe(PREFIX_BYTES + Buffer.byteLength(json));
  head.writeUInt32BE(head.write(json, PREFIX_BYTES), 0);
  head.writeUInt32BE(Buffer.byteLength(body), 4);
  writeSoon(socket, head);
  if (body.length > 0) writeSoon(socket, body);
}

export function readFrames<Header>(socket: Socket, onFrame: (header: Header, body: Buffer) => void): void {
  let pieces: Buffer[] = [];
  let size = 0;
  let needed = PREFIX_BYTES;
  socket.on("data", (chunk: Buffer) => {
    pieces.push(chunk);
    size += chunk.length;
    if (size < needed) return;
    let rest = pieces.length === 1 ? chunk : Buffer.concat(pieces);
    for (needed = PREFIX_BYTES; rest.length >= PREFIX_BYTES; needed = PREFIX_BYTES) {
      const bodyStart = PREFIX_BYTES + rest.readUInt32BE(0);
      needed = bodyStart + rest.readUInt32BE(4);
      if (rest.length < needed) break;
      const header = parseHeader<Header>(rest.toString("utf8", PREFIX_BYTES, bodyStart));
      if (!header) return void socket.destroy();
      onFrame(header, rest.subarray(bodyStart, needed));
      rest = rest.subarray(needed);
    }
    pieces = rest.length > 0 ? [rest] : [];
    size = rest.length;
  });
}

function parseHeader<Header>(json: string): Header | undefined {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
