import { once } from "node:events";
import { AcpmuxError } from "../protocol/errors.js";
import type { Cap } from "../protocol/levels.js";
import type { MethodName, Params, Result } from "../protocol/methods/index.js";
import { Plan } from "../protocol/plan.js";
import type { HostRow, Row } from "../protocol/rows.js";
import { isBusy } from "../protocol/states.js";
import { within } from "../system/clock.js";
import type { Environment } from "../system/home.js";
import type { Reader } from "../transcript/cursor.js";
import { Link } from "./link.js";
import { Mirror } from "./mirror.js";
import { qualify } from "./names.js";
import type { Route } from "./ssh.js";

/** A stored format. */
export interface HostRecord extends Route {
  name: string;
  sealedKey: string;
}

/** How long a list waits for one host. A link that has died silently takes half a minute to notice. */
const ANSWER_MS = 5000;

/** Another machine's daemon. It has a link from the moment that its key is unsealed. */
export class Host {
  readonly mirror: Mirror;
  /** As it last said. */
  cores = 1;
  private linked: Link | undefined;
  private keyLost = false;

  constructor(readonly record: HostRecord) {
    this.mirror = new Mirror(record.name);
  }

  get name(): string {
    return this.record.name;
  }

  get state(): HostRow["state"] {
    const state = this.linked?.state ?? (this.keyLost ? "unpaired" : "locked");
    return state === "connecting" ? "unreachable" : state;
  }

  get problem(): string | undefined {
    if (this.linked) return this.linked.problem;
    return this.keyLost
      ? "Its key was lost when the passphrase was reset. Pair again with `acpmux host add`."
      : "Its key is sealed until this daemon is given the passphrase. Run `acpmux unlock`.";
  }

  get link(): Link {
    if (this.linked) return this.linked;
    throw new AcpmuxError(
      this.keyLost ? "host.unreachable" : "host.locked",
      `Host ${this.name} is ${this.state}. ${this.problem}`,
    );
  }

  /** `key` is undefined if it cannot be unsealed. */
  open(key: string | undefined, env: () => Environment): void {
    if (this.linked) return;
    this.keyLost = key === undefined;
    this.mirror.goStale();
    if (key === undefined) return;
    const link = new Link(this.name, this.record, key, this.mirror, env);
    this.linked = link;
    link.on("changed", () => {
      if (link.state !== "connected") return;
      this.mirror.emit("changed", [], true);
      void this.describe();
    });
  }

  close(): void {
    this.linked?.close();
    this.mirror.clear();
  }

  /** The row of `HOST/name` or `HOST/id`. One that was known before the link dropped is found without it. */
  async find(qualified: string): Promise<Row> {
    const sessionId = this.ownName(qualified);
    return this.mirror.find(qualified) ?? qualify(this.name, await this.link.call("_acpmux/info", { sessionId }, true));
  }

  /** What the host itself calls it. */
  ownName(qualified: string): string {
    return qualified.slice(this.name.length + 1);
  }

  /** Calls for one of this daemon's own callers, who may be narrowed while the link is down. */
  async relay<Name extends MethodName>(
    method: Name,
    params: Params<Name>,
    capNow: () => Cap,
    repeatable: boolean,
  ): Promise<Result<Name>> {
    // A caller that has no cap is refused at once, without waiting for the link.
    capNow();
    const relayed = () => ({ method, params, cap: capNow() });
    return (await this.link.callWith("_acpmux/link/relay", relayed, repeatable)) as Result<Name>;
  }

  /** For a list that spans hosts: undefined unless this one answers, and soon. */
  async ask<Name extends MethodName>(method: Name, params: Params<Name>): Promise<Result<Name> | undefined> {
    if (this.state !== "connected") return undefined;
    return within(ANSWER_MS, this.link.call(method, params)).catch(() => undefined);
  }

  follow(qualifiedId: string, afterSeq: number, reader: Reader): () => void {
    const { client, closed } = this.link;
    const subscription = client.follow(this.ownName(qualifiedId), afterSeq, reader.deliver, reader);
    subscription.failed.catch(reader.failed);
    closed.addEventListener("abort", reader.failed);
    return () => {
      closed.removeEventListener("abort", reader.failed);
      subscription.stop();
    };
  }

  /** Waits until it has finished or needs a decision, however often the link drops. Resolves with whether it gave up. */
  async waitFor(id: string, signal: AbortSignal): Promise<boolean> {
    const goesOn = async (row: Row | undefined, all: () => Row[] | Promise<Row[]>) => {
      if (!row || !isBusy(row.state)) return row?.state === "unreachable";
      return row.paused?.reason !== "after" || new Plan(await all()).stuckBehind(row).length === 0;
    };
    const allFresh = async () => (await this.ask("_acpmux/sessions", {}))?.sessions ?? [];
    const { link, mirror } = this;
    for (;;) {
      const changed = once(mirror, "changed", { signal }).catch(() => {});
      // Over a busy link the mirror may not show yet what the caller has just sent, so the host has the last word.
      const fresh = () => this.ask("_acpmux/info", { sessionId: this.ownName(id) });
      if (!(await goesOn(mirror.row(id), () => mirror.rows())) && !(await goesOn(await fresh(), allFresh)))
        return false;
      if (signal.aborted) return true;
      if (link.state === "unpaired") await link.ready();
      await changed;
    }
  }

  async describe(): Promise<HostRow> {
    const status = await this.ask("_acpmux/status", {});
    const { name, target } = this.record;
    const { version, load, cores, agents: liveSessions, fullAccess } = status ?? {};
    this.cores = cores ?? this.cores;
    return { name, target, state: this.state, problem: this.problem, version, load, cores, liveSessions, fullAccess };
  }
}
