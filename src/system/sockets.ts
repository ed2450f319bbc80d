import { once } from "node:events";
import { rmSync } from "node:fs";
import { connect, type Server, type Socket } from "node:net";
import type { Duplex } from "node:stream";

/** Undefined when nobody listens there. */
export function tryConnect(path: string): Promise<Socket | undefined> {
  return new Promise((resolve) => {
    const socket = connect(path, () => resolve(socket));
    // The listener stays: a later error is always followed by "close", which is what users of the socket act on.
    socket.on("error", () => resolve(undefined));
  });
}

/** Listens on a socket that only its owner can open, replacing a stale one. */
export async function listenPrivately(server: Server, path: string): Promise<void> {
  rmSync(path, { force: true });
  const umask = process.umask(0o177);
  try {
    server.listen({ path, backlog: 4096 });
  } finally {
    process.umask(umask);
  }
  await once(server, "listening");
}

/** Lets the writes made until the current task and its promises finish leave in one system call. */
export function writeSoon(socket: Socket, data: string | Uint8Array): void {
  if (!socket.writableCorked) {
    socket.cork();
    // A tick that is queued from a microtask runs after all the others.
    queueMicrotask(() => process.nextTick(() => socket.uncork()));
  }
  socket.write(data);
}

/** Copies bytes both ways, until either side has gone. */
export function splice(near: Duplex, far: Duplex): void {
  for (const [from, to] of [
    [near, far],
    [far, near],
  ] as const) {
    from.pipe(to);
    from.on("error", () => to.destroy()).on("close", () => to.end(() => to.destroy()));
  }
  if (near.destroyed) far.destroy();
}
