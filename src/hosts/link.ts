import { EventEmitter, once, setMaxListeners } from "node:events";
import { Client, type Dial } from "../client/client.js";
import { AcpmuxError, hasReason, messageOf, type Reason } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";
import type { MethodName, Params, Result } from "../protocol/methods/index.js";
import { VERSION } from "../protocol/version.js";
import { clock } from "../system/clock.js";
import type { Environment } from "../system/home.js";
import type { Mirror } from "./mirror.js";
import { dialOverSsh, type Route } from "./ssh.js";

const FIRST_RETRY_MS = 250;
const SLOWEST_RETRY_MS = 30_000;

/** The one connection to a host. It dials for as long as it lives, and keeps the host's mirror up to date. */
export class Link extends EventEmitter<{ changed: []; hurry: [] }> {
  state: "connecting" | "connected" | "unreachable" | "unpaired" = "connecting";
  problem: string | undefined;
  readonly client: Client;
  private readonly closing = new AbortController();
  private retryMs = 0;

  constructor(
    private readonly host: string,
    private readonly route: Route,
    key: string,
    private readonly mirror: Mirror,
    private readonly env: () => Environment,
  ) {
    super();
    setMaxListeners(0, this, this.closed);
    this.client = new Client((listener) => this.dial(listener), { personKey: key, version: VERSION });
    this.client.onStatus = (connected) =>
      connected || this.report("unreachable", "The link dropped; it is dialled again.");
    const watch = this.client.watch({ deltas: true }, (changes, whole) => {
      try {
        mirror.apply(changes, whole);
      } catch {
        return this.giveUp("It sends rows that this acpmux cannot read.");
      }
      if (whole) this.report("connected");
    });
    watch.failed.catch((error) =>
      this.giveUp(hasReason(error, "pairing.required") ? "It has revoked this machine's key." : messageOf(error)),
    );
  }

  /** Aborts when the link is over for good. */
  get closed(): AbortSignal {
    return this.closing.signal;
  }

  /** Resolves when the link is up. If it is down, one more attempt is made at once, and its failure is thrown. */
  async ready(): Promise<void> {
    if (this.state !== "connected" && !this.closed.aborted) {
      this.emit("hurry");
      await once(this, "changed");
    }
    if (this.state !== "connected") throw this.unreachable();
  }

  /** A `repeatable` call that is cut short is made again when the link is back. */
  call<Name extends MethodName>(method: Name, params: Params<Name>, repeatable = false): Promise<Result<Name>> {
    return this.callWith(method, () => params, repeatable);
  }

  /** Like `call`, for params that may change while the call waits for the link. */
  async callWith<Name extends MethodName>(
    method: Name,
    paramsNow: () => Params<Name>,
    repeatable: boolean,
  ): Promise<Result<Name>> {
    await this.ready();
    for (;;) {
      const params = paramsNow();
      try {
        return await this.client.call(method, params);
      } catch (error) {
        if (!hasReason(error, "daemon.disconnected")) throw refusalOf(this.host, error);
        if (repeatable && (await this.comesBack())) continue;
        throw this.unreachable(
          " The call may have been carried out: check before you repeat it, or repeat it with its key.",
        );
      }
    }
  }

  close(): void {
    this.giveUp("It was removed.");
  }

  private async comesBack(): Promise<boolean> {
    const late = new AbortController();
    const timer = clock.after(LIMITS.relinkSeconds * 1000, () => late.abort());
    const signal = AbortSignal.any([this.closed, late.signal]);
    while (this.state !== "connected" && !signal.aborted) await once(this, "changed", { signal }).catch(() => {});
    timer.cancel();
    return this.state === "connected";
  }

  private async dial(listener: Parameters<Dial>[0]): ReturnType<Dial> {
    for (;;) {
      if (this.retryMs > 0) await this.pause();
      this.closed.throwIfAborted();
      this.retryMs = Math.min(2 * this.retryMs || FIRST_RETRY_MS, SLOWEST_RETRY_MS);
      try {
        return await dialOverSsh(this.route, this.env(), listener, this.closed);
      } catch (error) {
        this.report("unreachable", messageOf(error));
      }
    }
  }

  private async pause(): Promise<void> {
    const over = new AbortController();
    const timer = clock.after(this.retryMs, () => over.abort());
    await once(this, "hurry", { signal: over.signal }).catch(() => {});
    timer.cancel();
  }

  private giveUp(problem: string): void {
    this.report("unpaired", `${problem} Pair again with \`acpmux host add\`.`);
    this.closing.abort();
    this.emit("hurry");
    this.client.close();
  }

  private report(state: Link["state"], problem?: string): void {
    if (this.closed.aborted) return;
    this.state = state;
    this.problem = problem;
    if (state === "connected") this.retryMs = FIRST_RETRY_MS;
    else this.mirror.goStale();
    this.emit("changed");
  }

  private unreachable(more = ""): AcpmuxError {
    return new AcpmuxError("host.unreachable", `Host ${this.host} is unreachable. ${this.problem ?? ""}${more}`);
  }
}

/** `permission.person_required` always means this machine's person, so that a client knows when to ask for them. */
const REASONS_HERE: Partial<Record<Reason, Reason>> = {
  "permission.person_required": "remote.person_required",
  "remote.capped": "permission.person_required",
};

/** A host's refusal names commands to run there. */
export function refusalOf(host: string, error: unknown): unknown {
  if (!(error instanceof AcpmuxError)) return error;
  return new AcpmuxError(REASONS_HERE[error.reason] ?? error.reason, `On ${host}: ${error.message}`);
}
