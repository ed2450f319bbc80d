import { EventEmitter } from "node:events";
import { hostname } from "node:os";
import { Client } from "../client/client.js";
import type { Hub } from "../hub/hub.js";
import { AcpmuxError, hasReason } from "../protocol/errors.js";
import type { Parsed } from "../protocol/methods/index.js";
import { didYouMean } from "../protocol/validate.js";
import type { Table } from "../store/table.js";
import type { Environment } from "../system/home.js";
import { Host, type HostRecord } from "./host.js";
import { refusalOf } from "./link.js";
import { splitName } from "./names.js";
import { dialOverSsh } from "./ssh.js";

/** The machines that this one has been paired with. */
export class Hosts extends EventEmitter<{ changed: [host: Host, ids: string[], board: boolean] }> {
  /** For ssh: that of the person's latest command, whose ssh agent is more likely to be alive than the daemon's. */
  private env: Environment = process.env;
  private readonly table: Table<HostRecord>;
  private readonly byName = new Map<string, Host>();

  constructor(private readonly hub: Hub) {
    super();
    this.setMaxListeners(0);
    this.table = hub.store.table("hosts");
    for (const record of this.table.load()) this.register(record);
  }

  all(): Host[] {
    return [...this.byName.values()];
  }

  get(name: string): Host {
    const host = this.byName.get(name);
    if (host) return host;
    const hint = didYouMean(name, [...this.byName.keys()]) || " `acpmux host ls` lists the hosts.";
    throw new AcpmuxError("host.not_found", `There is no host "${name}".${hint}`);
  }

  /** The host that owns `HOST/name`, if there is one. */
  ownerOf(idOrName: string): Host | undefined {
    const split = splitName(idOrName);
    return split && this.byName.get(split.host);
  }

  problems(): string[] {
    return this.all().flatMap(({ name, state, problem }) => (problem ? `Host ${name} is ${state}. ${problem}` : []));
  }

  /** The person has given the passphrase, so the links can be dialled. */
  unlocked(env: Environment | undefined): void {
    this.env = env ?? this.env;
    for (const host of this.all()) this.open(host);
  }

  async add(
    { name, passphrase, fullAccess, ...route }: Parsed<"_acpmux/host/add">,
    env: Environment | undefined,
  ): Promise<Host> {
    const vault = this.hub.keys.passphrase;
    vault.assertOpen();
    this.unlocked(env);
    this.assertFree(name);
    const client = new Client((listener, again) => {
      if (again) throw new AcpmuxError("host.failed", `${route.target} closed the link. Run \`acpmux doctor\` there.`);
      return dialOverSsh(route, this.env, listener);
    });
    try {
      // First, so that a host that cannot be reached is reported before its passphrase is asked for.
      await client.greeting();
      if (passphrase === undefined) throw passphraseRequired(name);
      const { key } = await client.call("_acpmux/link/pair", { name: hostname().slice(0, 64), passphrase, fullAccess });
      this.assertFree(name);
      this.byName.get(name)?.close();
      const record = { name, ...route, sealedKey: vault.seal(key) };
      this.table.put(name, record);
      return this.open(this.register(record));
    } catch (error) {
      throw hasReason(error, "person.not_enrolled", "person.wrong_passphrase", "person.rate_limited")
        ? refusalOf(name, error)
        : error;
    } finally {
      client.close();
    }
  }

  /** Resolves with whether the host has revoked the key too. */
  async remove(host: Host): Promise<boolean> {
    const revoked = (await host.ask("_acpmux/link/unpair", {})) !== undefined;
    this.byName.delete(host.name);
    this.table.delete(host.name);
    host.close();
    return revoked;
  }

  close(): void {
    for (const host of this.all()) host.close();
  }

  private assertFree(name: string): void {
    const host = this.byName.get(name);
    if (!host || host.state === "unpaired") return;
    throw new AcpmuxError(
      "name.taken",
      `A host is already called "${name}". Choose another name, or run \`acpmux host rm ${name}\`.`,
    );
  }

  private register(record: HostRecord): Host {
    const host = new Host(record);
    const { mirror } = host;
    this.byName.set(host.name, host);
    mirror.on("changed", (ids, board) => this.emit("changed", host, ids, board));
    mirror.on("asked", (request) => {
      const forParent = request.answerable && mirror.row(request.sessionId)?.parent !== null;
      this.hub.notifier.requestWaits(
        request,
        forParent,
        () => mirror.request(request.sessionId, request.permissionId) !== undefined,
      );
    });
    return host;
  }

  private open(host: Host): Host {
    host.open(this.hub.keys.passphrase.unseal(host.record.sealedKey), () => this.env);
    return host;
  }
}

export function passphraseRequired(host: string): AcpmuxError {
  return new AcpmuxError(
    "host.passphrase_required",
    `This needs the person on ${host} too. Give that machine's acpmux passphrase.`,
  );
}
