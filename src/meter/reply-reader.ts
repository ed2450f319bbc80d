import type { Transform } from "node:stream";
import { createBrotliDecompress, createInflateRaw, createUnzip } from "node:zlib";
import { createParser } from "eventsource-parser";
import { JsonObjects } from "./json-objects.js";

const ZLIB_METHOD = 8;
const DECOMPRESSORS = new Map<string, (firstByte: number) => Transform>([
  ["gzip", () => createUnzip()],
  // Some servers leave out the zlib header that `deflate` calls for, and clients put up with that.
  ["deflate", (firstByte) => (firstByte % 16 === ZLIB_METHOD ? createUnzip() : createInflateRaw())],
  ["br", () => createBrotliDecompress()],
]);

/** What a reader gives for the `[DONE]` that ends a stream of Chat Completions. */
export const DONE = Symbol("[DONE]");

/** What a request may accept, less the encodings that the meter could not read. */
export function readableEncodings(accepted: string): string {
  const isReadable = (entry: string) => DECOMPRESSORS.has(entry.replace(/;.*/, "").trim().toLowerCase());
  return accepted.split(",").filter(isReadable).join(",").trim() || "identity";
}

/** Turns a reply's bytes into its events, or its one body. Whatever it cannot read, it passes over. */
export class ReplyReader {
  private readonly decoder = new TextDecoder();
  private decompressor: Transform | undefined;
  private parser: { feed(text: string): void } | undefined;

  constructor(
    private readonly encoding: string | undefined,
    private readonly onEvent: (event: unknown) => void,
  ) {}

  /** Resolves once every event that these bytes complete has been given out. One write at a time. */
  async write(bytes: Buffer): Promise<void> {
    this.decompressor ??= DECOMPRESSORS.get(this.encoding?.toLowerCase() ?? "")?.(bytes[0] ?? 0)
      .on("data", (plain) => this.takeBytes(plain))
      .on("error", () => {});
    const { decompressor } = this;
    if (!decompressor) return this.takeBytes(bytes);
    if (decompressor.destroyed || decompressor.readableEnded) return;
    await new Promise<void>((resolve) => {
      // Corrupt bytes close a decompressor, and their write is never called back.
      const done = () => {
        decompressor.off("close", done);
        resolve();
      };
      decompressor.on("close", done).write(bytes, done);
    });
  }

  end(): void {
    this.decompressor?.destroy();
    this.parser?.feed("\n\n");
  }

  private takeBytes(bytes: Buffer): void {
    const text = this.decoder.decode(bytes, { stream: true });
    this.parser ??= this.parserFor(text.trimStart());
    this.parser?.feed(text);
  }

  /** The reply's first character tells its format, since gateways leave the content type out or get it wrong. */
  private parserFor(opening: string) {
    if (!opening) return undefined;
    if (/^[[{]/.test(opening)) return new JsonObjects((json) => this.takeJson(json));
    return createParser({ onEvent: ({ data }) => this.takeJson(data) });
  }

  private takeJson(text: string): void {
    try {
      this.onEvent(text === "[DONE]" ? DONE : JSON.parse(text));
    } catch {
      // Such as a keep-alive.
    }
  }
}
