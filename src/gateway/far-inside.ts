import { once } from "node:events";
import { createReadStream } from "node:fs";
import type { ClientHttp2Session, ClientHttp2Stream } from "node:http2";
import { createServer } from "node:net";
import type { Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import { dig, textAt } from "../protocol/json.js";
import { GREETING, JOB_LOST, type JobOrders } from "../runner/job.js";
import { LINE_OPTIONS, lineOver, readUntil, type StreamKind, widen } from "../runner/line.js";
import type { Invocation } from "../system/run.js";
import { listenPrivately, splice } from "../system/sockets.js";
import { TURN_MARKS } from "../transcript/turn-marks.js";
import { EngineClient } from "./engine-client.js";
import type { Enclosure, Listener } from "./inside.js";

/** A login script may print this much before the job's own first line. */
const MOST_NOISE_BYTES = 65_536;
const MOST_CONNECTIONS = 256;
const PINGS_IN_A_SILENCE = 4;
/** A job that hears nothing for five minutes ends itself, however patient this end is. */
const MOST_PING_GAP_MS = 60_000;

/** Resolves once both ends have the same files. It never does if the daemon gives the job up instead. */
export type Exchange = (isTurnOver: boolean) => Promise<void>;

/** A sandbox that is a job on a runner. What comes back from it is trusted with nothing. */
export class FarInside implements Enclosure {
  private readonly client: EngineClient;
  private readonly line: Promise<ClientHttp2Session>;
  private readonly listeners = new Map<string, Listener[1]>();
  private connections = 0;
  private isLost = false;

  constructor(private readonly orders: JobOrders) {
    this.client = new EngineClient(orders, () => void this.lose("it flooded its standard error"));
    this.line = this.dial().catch((error) => this.lose(error.message));
    void this.open("knocks").then((knocks) => this.answer(knocks));
    const calls = createServer({ allowHalfOpen: true }, async (near) => {
      near.on("error", () => {});
      const far = await this.open("call");
      if (near.destroyed) return far.close();
      near.on("close", () => far.close());
      splice(near, far);
    });
    void listenPrivately(calls, orders.socket).catch((error) => this.lose(error.message));
  }

  listen(places: Listener[]): void {
    for (const [place, serve] of places) {
      this.listeners.set(`${place}`, serve);
      void this.open("listen", place).then((stream) => stream.end().resume());
    }
  }

  async connect(port: number): Promise<Duplex | undefined> {
    const stream = await this.open("connect", port);
    return new Promise((resolve) => stream.on("response", () => resolve(stream)).on("close", () => resolve(undefined)));
  }

  /**
   * The agent starts at the daemon's first word to it. A prompt is held back until the job has the files that it is about,
   * and a turn's result until its files are home, so that no turn counts as done whose work could still be lost.
   */
  async runAgent({ argv, env, cwd }: Invocation, exchange: Exchange): Promise<void> {
    await once(process.stdin, "readable");
    const stream = await this.open("agent");
    const ending = new Promise<unknown>((resolve) => stream.on("trailers", ({ exit }) => resolve(exit)));
    stream.write(`${JSON.stringify({ argv, env, cwd })}\n`);
    pipeline(
      process.stdin,
      holdingAt(TURN_MARKS.begins, () => exchange(false)),
      stream,
    ).catch(() => {});
    for await (const chunk of holdingAt(TURN_MARKS.ends, () => exchange(true))(stream))
      if (!process.stdout.write(chunk)) await once(process.stdout, "drain");
    const exit: unknown = JSON.parse(Buffer.from(`${await ending}`, "base64").toString());
    const code = dig(exit, "code");
    await exchange(true);
    // An engine that cancels or pre-empts a job signals every process in it.
    if (typeof code !== "number" || code === JOB_LOST) return this.lose("its agent was killed");
    process.stderr.write(textAt(exit, "stderr") ?? "", () => process.exit(code));
  }

  /** Ends the gateway, and so the job. */
  async lose(why: string): Promise<never> {
    if (this.isLost) return new Promise(() => {});
    this.isLost = true;
    const said = await this.client.lastWords();
    await new Promise((resolve) => process.stderr.write(`\n${why}${said && ` (${said})`}\n`, resolve));
    process.exit(JOB_LOST);
  }

  /** Until its greeting the job may be in a queue, for any length of time. */
  private async dial(): Promise<ClientHttp2Session> {
    const { input, output } = this.client;
    const { parcel, silenceMs } = this.orders;
    input.write("\n");
    const hasPrograms = await readUntil(output, new RegExp(`${GREETING}([01])\n`), MOST_NOISE_BYTES).catch((error) =>
      Promise.reject(
        new Error(error instanceof RangeError ? `${error.message} without a greeting` : "the job did not start"),
      ),
    );
    const silence = setTimeout(() => void this.lose(`it did not answer for ${silenceMs / 1000} s`), silenceMs);
    const socket = lineOver(output, input).on("close", () => void this.lose("its line was closed"));
    for await (const piece of hasPrograms === "1" ? [] : createReadStream(parcel)) {
      await new Promise((resolve) => socket.write(piece, resolve));
      silence.refresh();
    }
    // Loaded here, since it would cost the gateway of every local sandbox memory.
    const { connect } = process.getBuiltinModule("node:http2");
    const line = connect("http://job", { ...LINE_OPTIONS, createConnection: () => socket });
    line.on("error", (error) => void this.lose(`it sent what acpmux cannot read: ${error.message}`));
    line.on("close", () => void this.lose("its line was closed"));
    await once(line, "remoteSettings");
    widen(line);
    setInterval(
      () => line.ping((error) => error || silence.refresh()),
      Math.min(silenceMs / PINGS_IN_A_SILENCE, MOST_PING_GAP_MS),
    );
    return line;
  }

  private async open(kind: StreamKind, about: string | number = ""): Promise<ClientHttp2Stream> {
    const line = await this.line;
    if (line.closed || line.destroyed) return this.lose("its line was closed");
    return line.request({ ":method": "POST", kind, about }).on("error", () => {});
  }

  private async answer(knocks: ClientHttp2Stream): Promise<void> {
    for (;;) {
      const knock = await readUntil(knocks, /^(.*)\n/, 200).catch(() => this.lose("its line was closed"));
      const [id = "", place = ""] = knock.split(" ");
      const serve = this.listeners.get(place);
      if (!serve || !/^\d+$/.test(id)) return this.lose("it sent what acpmux cannot read");
      const stream = await this.open("take", id);
      this.connections++;
      const closed = once(stream, "close")
        .catch(() => {})
        .then(() => this.connections--);
      serve(stream);
      if (this.connections > MOST_CONNECTIONS) {
        stream.destroy();
        await closed;
      }
    }
  }
}

/** Passes bytes on, but waits for `before` ahead of each chunk in which `mark` ends. */
function holdingAt(mark: string, before: () => Promise<void>) {
  return async function* (chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let tail = Buffer.alloc(0);
    for await (const chunk of chunks) {
      const seam = Buffer.concat([tail, chunk.subarray(0, mark.length - 1)]);
      if (seam.includes(mark) || chunk.includes(mark)) await before();
      tail = Buffer.concat([tail, chunk.subarray(1 - mark.length)]).subarray(1 - mark.length);
      yield chunk;
    }
  };
}
