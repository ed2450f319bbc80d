import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { messageOf } from "../protocol/errors.js";
import { clock } from "../system/clock.js";
import { quotaIn } from "./quota.js";
import { ReplyReader, readableEncodings } from "./reply-reader.js";
import { ReplyUsage } from "./reply-usage.js";
import { withKeys } from "./stand-ins.js";
import { requestTo } from "./upstream.js";
import type { Quota, Route } from "./wire.js";

/** A key goes nowhere else, since a provider may echo any other part of a request. */
const AUTH_HEADERS = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];
const HOP_HEADERS = /^(host|connection|keep-alive|upgrade|expect|te|proxy-.*)$/;
/** Once the agent has left, how long the meter waits for the reply to begin, and then for its last counts. */
const FIRST_BYTE_MS = 30_000;
const LAST_BYTES_MS = 1000;

export interface Exchange {
  incoming: IncomingMessage;
  response: ServerResponse;
  route: Route;
  /** What follows the base URL, with its query. */
  target: string;
  network: Record<string, string>;
  onQuota(quota: Quota): void;
  /** Called at most once, and before the agent has the reply's end. Absent for a request that costs nothing. */
  onUsage?(usage: ReplyUsage, requestBytes: number, wasCutOff: boolean): void;
}

/** Passes one request on, and its reply back, untouched and as they come. Resolves when the reply has been counted. */
export function relay({ incoming, response, route, target, network, onQuota, onUsage }: Exchange): Promise<void> {
  const base = new URL(route.upstream);
  const url = new URL(base.origin + base.pathname.replace(/\/+$/, "") + target);
  for (const [name, value] of base.searchParams) url.searchParams.set(name, value);
  const auth = base.username ? decodeURIComponent(`${base.username}:${base.password}`) : undefined;
  const headers = headersFor(incoming.headers, route);
  const outgoing = requestTo(url, { method: incoming.method, headers, auth }, network);
  let requestBytes = 0;
  let isCounted = false;
  let hasBegun = false;
  let hasLeft = false;
  let hasWaitedInVain = false;
  const count = (usage: ReplyUsage, wasCutOff: boolean) => {
    if (!isCounted) onUsage?.(usage, requestBytes, wasCutOff);
    isCounted = true;
  };
  const hangUpAfter = (ms: number) => {
    const timer = clock.after(ms, () => {
      hasWaitedInVain = true;
      outgoing.destroy();
    });
    outgoing.once("close", () => timer.cancel());
  };

  incoming.on("data", (bytes: Buffer) => (requestBytes += bytes.length)).pipe(outgoing);
  response.on("close", () => {
    hasLeft = !response.writableFinished;
    if (!incoming.complete) outgoing.destroy();
    else if (hasLeft) hangUpAfter(hasBegun ? LAST_BYTES_MS : FIRST_BYTE_MS);
  });

  return new Promise((resolve) => {
    outgoing.on("error", (error) => {
      if (hasBegun) return;
      if (hasWaitedInVain) count(new ReplyUsage(), true);
      // A dropped connection is passed on as one, so that the harness treats it as it would without a meter.
      if (dropped(error)) response.destroy();
      else refuse(response, 502, `acpmux could not reach ${base.host}: ${messageOf(error)}`);
      resolve();
    });
    outgoing.on("response", (answer) => {
      hasBegun = true;
      const status = answer.statusCode ?? 502;
      const reader = onUsage && status < 300 ? new ReplyReader(answer.headers) : undefined;
      const quota = quotaIn(status, answer.headers, clock.now());
      if (quota) onQuota(quota);
      if (hasLeft) hangUpAfter(LAST_BYTES_MS);
      else response.writeHead(status, answer.statusMessage, withoutHops(answer.headers)).flushHeaders();
      answer.on("data", (bytes: Buffer) => {
        reader?.write(bytes);
        // A harness sends its next request as soon as it has seen the last event.
        if (reader?.usage.isComplete) count(reader.usage, false);
        if (!hasLeft && !response.write(bytes)) answer.pause();
      });
      response.on("drain", () => answer.resume()).on("close", () => answer.resume());
      answer
        .on("error", () => {})
        .on("close", async () => {
          await reader?.end();
          if (reader) count(reader.usage, !answer.complete && !reader.usage.isComplete);
          if (answer.complete) response.end();
          else response.socket?.destroySoon();
          resolve();
        });
    });
  });
}

/** In a shape that the clients of all three providers show the message of. */
export function refuse(response: ServerResponse, status: number, message: string): void {
  const body = JSON.stringify({ type: "error", error: { type: "acpmux_meter", code: status, message } });
  response.req.resume();
  response.writeHead(status, { "content-type": "application/json" }).end(body);
}

function dropped({ code }: NodeJS.ErrnoException): boolean {
  return code === "ECONNRESET" || code === "EPIPE";
}

function withoutHops(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_HEADERS.test(name)));
}

function headersFor(given: IncomingHttpHeaders, { keys, keyHeaders = [] }: Route): IncomingHttpHeaders {
  const headers = withoutHops(given);
  for (const name of [...AUTH_HEADERS, ...keyHeaders])
    if (headers[name]) headers[name] = withKeys(String(headers[name]), keys);
  if (headers["accept-encoding"]) headers["accept-encoding"] = readableEncodings(String(headers["accept-encoding"]));
  return headers;
}
