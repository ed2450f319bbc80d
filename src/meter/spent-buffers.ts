import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const MOST_BYTES = 2 * 1024 * 1024;

let bytesSinceSweep = 0;
let collect: ((options: { type: "minor" }) => void) | undefined;

/**
 * Frees the buffers that have been passed on. V8 by itself lets some 30 MB of them pile up, which is as much as a copy
 * of the largest request would take.
 */
export function sweepAfter(bytes: number): void {
  bytesSinceSweep += bytes;
  if (bytesSinceSweep < MOST_BYTES) return;
  bytesSinceSweep = 0;
  if (!collect) {
    setFlagsFromString("--expose-gc");
    collect = runInNewContext("globalThis.gc");
  }
  collect?.({ type: "minor" });
}
