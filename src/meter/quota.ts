import type { IncomingHttpHeaders } from "node:http";
import type { Quota } from "./wire.js";

/** What a reply's headers say of the account's limits, if anything. */
export function quotaIn(status: number, headers: IncomingHttpHeaders, now: number): Quota | undefined {
  const seconds = Number(headers["retry-after"]);
  return status === 429 && seconds > 0 ? { windows: [], refusedUntil: now + seconds * 1000 } : undefined;
}
