import type { LookupAddress } from "node:dns";
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import type { Duplex } from "node:stream";

const BUFFER_BYTES = 512 * 1024;

/**
 * A connection straight to a granted host. What it receives is copied through one buffer and never seen as a stream,
 * which makes a large download several times faster.
 */
export class DirectLine {
  readonly socket: Socket;
  private near: Duplex | undefined;

  private constructor(addresses: LookupAddress[], port: number) {
    const buffer = Buffer.allocUnsafeSlow(BUFFER_BYTES);
    this.socket = connect({
      ...{ host: "granted", port, autoSelectFamily: true, allowHalfOpen: true, noDelay: true },
      lookup: (_host, _options, done) => done(null, addresses),
      onread: { buffer, callback: (size) => this.pass(buffer.subarray(0, size)) },
    }).pause();
  }

  static async open(addresses: LookupAddress[], port: number): Promise<DirectLine> {
    const line = new DirectLine(addresses, port);
    await once(line.socket, "connect");
    return line;
  }

  /** From now on, all that arrives goes there. */
  pourInto(near: Duplex): void {
    this.near = near;
    this.socket.on("end", () => near.end()).on("error", () => near.destroy());
    this.socket.on("close", () => near.end(() => near.destroy())).resume();
  }

  /** Reading stops until the bytes have left, because the next read overwrites them. */
  private pass(bytes: Buffer): boolean {
    let isWaiting = false;
    this.near?.write(bytes, () => isWaiting && this.socket.resume());
    isWaiting = Boolean(this.near?.writableLength);
    return !isWaiting;
  }
}
