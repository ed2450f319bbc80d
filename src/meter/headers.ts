/** The headers that the meter passes on, each way. */

import type { IncomingHttpHeaders } from "node:http";
import { readableEncodings } from "./reply-reader.js";
import { withKeys } from "./stand-ins.js";

/** A key goes nowhere else, since a provider may echo any other part of a request. */
const AUTH_HEADERS = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];
const HOP_HEADERS = /^(host|connection|keep-alive|upgrade|expect|te|trailer|proxy-.*)$/;

export function requestHeaders(
  given: IncomingHttpHeaders,
  keys: string[],
  keyHeaders: string[] = [],
): IncomingHttpHeaders {
  const headers = withoutHops(given);
  for (const name of [...AUTH_HEADERS, ...keyHeaders])
    if (headers[name]) headers[name] = withKeys(String(headers[name]), keys);
  if (headers["accept-encoding"]) headers["accept-encoding"] = readableEncodings(String(headers["accept-encoding"]));
  return headers;
}

/** Node frames the reply as the agent's connection needs. */
export function replyHeaders({ "transfer-encoding": _, ...given }: IncomingHttpHeaders): IncomingHttpHeaders {
  return withoutHops(given);
}

function withoutHops(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_HEADERS.test(name)));
}
