import type { IncomingHttpHeaders } from "node:http";
import type { Transform } from "node:stream";
import { finished } from "node:stream/promises";
import { constants, createBrotliDecompress, createUnzip } from "node:zlib";
import { createParser } from "eventsource-parser";
import { ReplyUsage } from "./reply-usage.js";

/** A stream that was cut off still gives up all that has arrived. */
const unzip = () => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
const DECOMPRESSORS: Record<string, () => Transform> = {
  gzip: unzip,
  deflate: unzip,
  br: () => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH }),
};
const MOST_BODY_CHARS = 32 * 1024 * 1024;

/** What a request may accept, less the encodings that the meter could not read. */
export function readableEncodings(accepted: string): string {
  const isReadable = (entry: string) => Object.hasOwn(DECOMPRESSORS, entry.replace(/;.*/, "").trim().toLowerCase());
  return accepted.split(",").filter(isReadable).join(",").trim() || "identity";
}

/** Reads a copy of a reply's bytes. Whatever it cannot read, it passes over. */
export class ReplyReader {
  readonly usage = new ReplyUsage();
  private readonly decoder = new TextDecoder();
  private readonly decompressor: Transform | undefined;
  private readonly events = createParser({ onEvent: ({ data }) => this.takeJson(data) });
  private readonly isStream: boolean;
  private body = "";

  constructor(headers: IncomingHttpHeaders) {
    this.isStream = !headers["content-type"]?.includes("json");
    this.decompressor = DECOMPRESSORS[headers["content-encoding"]?.toLowerCase() ?? ""]?.();
    this.decompressor?.on("data", (bytes) => this.takeBytes(bytes)).on("error", () => {});
  }

  write(bytes: Buffer): void {
    if (this.decompressor) this.decompressor.write(bytes);
    else this.takeBytes(bytes);
  }

  async end(): Promise<void> {
    if (this.decompressor) await finished(this.decompressor.end()).catch(() => {});
    if (this.isStream) this.events.feed("\n\n");
    else this.takeJson(this.body);
  }

  private takeBytes(bytes: Buffer): void {
    const text = this.decoder.decode(bytes, { stream: true });
    if (this.isStream) this.events.feed(text);
    else if (this.body.length < MOST_BODY_CHARS) this.body += text;
  }

  private takeJson(text: string): void {
    if (text === "[DONE]") this.usage.isComplete = true;
    try {
      for (const event of [JSON.parse(text)].flat()) this.usage.take(event);
    } catch {
      // Such as a keep-alive.
    }
  }
}
