import type { ClientRequest, IncomingMessage, ServerResponse } from "node:http";
import { messageOf } from "../protocol/errors.js";
import { clock, type Timer } from "../system/clock.js";
import { addressOf, targetOf } from "./addresses.js";
import { replyHeaders, requestHeaders } from "./headers.js";
import { kindOfRoute } from "./model-routes.js";
import { quotaIn } from "./quota.js";
import { refuse } from "./refusal.js";
import { ReplyReader } from "./reply-reader.js";
import { type Bill, ReplyUsage } from "./reply-usage.js";
import { sweepAfter } from "./spent-buffers.js";
import { requestTo } from "./upstream.js";
import type { Quota, Route } from "./wire.js";

/** Once the agent has left, how long the meter waits for the reply to begin, and then for its last counts. */
const FIRST_BYTE_MS = 30_000;
const LAST_BYTES_MS = 1000;
const REDIRECTS = [301, 302, 303, 307, 308];

export interface Destination {
  route: Route;
  /** What follows the base URL, with its query. */
  target: string;
  network: Record<string, string>;
}

/** Hears what a model's reply says. Each is called at most once, and before the agent's next request can be served. */
export interface Tally {
  quota(quota: Quota): void;
  bill(bill: Bill): void;
}

/** Passes one request on, and its reply back, untouched and as they come. A request that costs nothing has no tally. */
export class Exchange {
  private readonly base: URL;
  private readonly url: URL;
  private readonly outgoing: ClientRequest;
  private readonly usage = new ReplyUsage();
  private requestBytes = 0;
  private hasBegun = false;
  private hasLeft = false;
  private isCounted = false;
  private patience: Timer | undefined;

  constructor(
    private readonly incoming: IncomingMessage,
    private readonly response: ServerResponse,
    private readonly destination: Destination,
    private readonly tally?: Tally,
  ) {
    const { route, target, network } = destination;
    this.base = new URL(route.upstream);
    this.url = addressOf(this.base, target);
    const { username, password } = this.base;
    const auth = username ? decodeURIComponent(`${username}:${password}`) : undefined;
    const headers = requestHeaders(incoming.headers, route.keys, route.keyHeaders);
    this.outgoing = requestTo(this.url, { method: incoming.method, headers, auth }, network);
  }

  /** Resolves when the reply has been counted. */
  async run(): Promise<void> {
    const { incoming, outgoing, response } = this;
    const leave = () => this.leave();
    response.on("close", leave);
    incoming.on("data", ({ length }: Buffer) => {
      this.requestBytes += length;
      sweepAfter(length);
    });
    incoming.pipe(outgoing);
    try {
      const answer = await this.answer();
      if (answer instanceof Error) this.fail(answer);
      else await this.passBack(answer);
    } finally {
      response.off("close", leave);
      this.patience?.cancel();
      // A provider may answer before it has the whole body. An agent may read no answer until it has sent the rest.
      incoming.unpipe(outgoing).resume();
      outgoing.destroy();
    }
  }

  private answer(): Promise<IncomingMessage | Error> {
    return new Promise((resolve) =>
      this.outgoing
        .on("response", resolve)
        .on("error", resolve)
        .on("close", () => resolve(new Error("it closed the connection"))),
    );
  }

  /** A provider bills a request that it has whole, so the meter stays a while to learn how much. */
  private leave(): void {
    this.hasLeft = true;
    if (!this.tally || !this.incoming.readableEnded) this.hangUp();
    else this.hangUpAfter(this.hasBegun ? LAST_BYTES_MS : FIRST_BYTE_MS);
  }

  private hangUpAfter(ms: number): void {
    this.patience?.cancel();
    this.patience = clock.after(ms, () => {
      if (!this.hasBegun && this.outgoing.writableFinished) this.count(true);
      this.hangUp();
    });
  }

  /** A request that still waits for a proxy's tunnel tells nobody that it has been destroyed. */
  private hangUp(): void {
    this.outgoing.destroy().emit("error", new Error("the agent has left"));
  }

  /**
   * A dropped connection is passed on as one, so that the harness treats it as it would without a meter. To send the
   * request again would take a copy of it, and might have it billed twice.
   */
  private fail(error: NodeJS.ErrnoException): void {
    if (error.code === "ECONNRESET" || error.code === "EPIPE") this.response.destroy();
    else refuse(this.response, 502, `acpmux could not reach ${this.base.host}: ${messageOf(error)}`);
  }

  private async passBack(answer: IncomingMessage): Promise<void> {
    const { response } = this;
    const { statusCode: status = 502, headers } = answer;
    this.hasBegun = true;
    answer.on("error", () => {});
    if (this.hasLeft) this.hangUpAfter(LAST_BYTES_MS);
    if (REDIRECTS.includes(status) && headers.location) {
      const address = new URL(headers.location, this.url);
      const location = this.throughMeter(address);
      if (location) headers.location = location;
      else if (this.tally) {
        const advice = "where acpmux could not count it. Set the base URL to match.";
        return refuse(response, 400, `The provider redirects to ${address.origin}${address.pathname}, ${advice}`);
      }
    }
    response.writeHead(status, replyHeaders(headers));
    // Headers that came with the start of the body leave with it, so that the agent is woken once.
    setImmediate(() => answer.readableDidRead || response.writableEnded || response.flushHeaders());
    if (this.tally && status < 300) {
      this.noteQuota(answer);
      await this.read(answer, (event) => this.usage.take(event));
      this.count(!answer.complete && !this.usage.isComplete);
    } else if (this.tally && status === 429) {
      let body: unknown;
      await this.read(answer, (event) => (body ??= event));
      this.noteQuota(answer, body);
    } else await new Promise((resolve) => answer.on("close", resolve).pipe(response, { end: false }));
    if (answer.complete) response.end();
    // A newer Node holds the last piece back until this task is over.
    else setImmediate(() => response.socket?.destroySoon());
  }

  /** The path by which the agent reaches that address, if a request to it would be counted as this one is. */
  private throughMeter(address: URL): string | undefined {
    const { url = "", method = "" } = this.incoming;
    const target = targetOf(this.base, address);
    if (!target || (this.tally && kindOfRoute(method, target.path) !== "generates")) return undefined;
    return url.slice(0, url.length - this.destination.target.length) + target.path + target.query;
  }

  /**
   * Reads each piece before the agent has it, since a harness sends its next request as soon as it sees the last event.
   * It does not wait for a slow agent, which could otherwise put off its own count.
   */
  private async read(answer: IncomingMessage, onEvent: (event: unknown) => void): Promise<void> {
    const reader = new ReplyReader(answer.headers["content-encoding"], onEvent);
    let passed = Promise.resolve();
    answer.on("data", (bytes: Buffer) => {
      passed = passed.then(async () => {
        await reader.write(bytes);
        if (this.usage.isComplete) this.count(false);
        if (!this.hasLeft) this.response.write(bytes);
      });
    });
    await new Promise((resolve) => answer.on("close", resolve));
    await passed;
    reader.end();
  }

  private noteQuota({ statusCode, headers }: IncomingMessage, body?: unknown): void {
    this.tally?.quota(quotaIn({ isRefusal: statusCode === 429, headers, body }, clock.now()));
  }

  private count(wasCutOff: boolean): void {
    if (this.isCounted) return;
    this.isCounted = true;
    const bill = this.usage.bill(this.requestBytes, wasCutOff);
    if (bill) this.tally?.bill(bill);
  }
}
