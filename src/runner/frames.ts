import type { Duplex } from "node:stream";

const HEAD_BYTES = 4;
const MOST_FRAME_BYTES = 16 << 20;

/** One call to a job, as frames that each begin with their length. A run of bytes ends with an empty frame. */
export class Frames {
  private readonly chunks: AsyncIterator<Buffer>;
  private unread: Buffer = Buffer.alloc(0);

  constructor(readonly stream: Duplex) {
    this.chunks = stream.on("error", () => {})[Symbol.asyncIterator]();
  }

  /** A caller that does not trust the other end checks what it gets. */
  async receive<Value = unknown>(): Promise<Value> {
    const value = JSON.parse((await this.frame()).toString());
    if (typeof value?.failure === "string") throw new Error(value.failure.slice(0, 500));
    return value;
  }

  async *receiveBytes(): AsyncGenerator<Buffer> {
    for (let piece = await this.frame(); piece.length > 0; piece = await this.frame()) yield piece;
  }

  /** Yields values until a null. */
  async *receiveList<Value = unknown>(): AsyncGenerator<Value> {
    for (let value = await this.receive<Value>(); value !== null; value = await this.receive<Value>()) yield value;
  }

  send(value: unknown): Promise<void> {
    return this.write(Buffer.from(JSON.stringify(value ?? null)));
  }

  async sendBytes(pieces: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<void> {
    for await (const piece of pieces) if (piece.length > 0) await this.write(piece);
    await this.write(Buffer.alloc(0));
  }

  private async write(frame: Buffer): Promise<void> {
    const { stream } = this;
    const head = Buffer.alloc(HEAD_BYTES);
    head.writeUInt32BE(frame.length);
    if (!stream.writable) throw new Error("the line was cut");
    const whole = Buffer.concat([head, frame]);
    if (stream.writableLength + whole.length < stream.writableHighWaterMark) stream.write(whole);
    else await new Promise((resolve) => stream.write(whole, resolve));
  }

  private async frame(): Promise<Buffer> {
    const size = (await this.take(HEAD_BYTES)).readUInt32BE();
    if (size > MOST_FRAME_BYTES) throw new Error(`it sent a frame of ${size} bytes`);
    return this.take(size);
  }

  private async take(size: number): Promise<Buffer> {
    const pieces = [this.unread];
    for (let have = this.unread.length; have < size; ) {
      const { value, done } = await this.chunks.next();
      if (done) throw new Error("the line was cut");
      pieces.push(value);
      have += value.length;
    }
    const all = pieces.length > 1 ? Buffer.concat(pieces) : this.unread;
    this.unread = all.subarray(size);
    return all.subarray(0, size);
  }
}
