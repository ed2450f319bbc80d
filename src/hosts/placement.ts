import { availableParallelism } from "node:os";
import type { Hub } from "../hub/hub.js";
import { AcpmuxError, hasReason, messageOf } from "../protocol/errors.js";
import type { Table } from "../store/table.js";
import { clock } from "../system/clock.js";
import type { Host } from "./host.js";
import type { Hosts } from "./hosts.js";

/** Starts the session on a host, or here if there is none, and resolves with its id. */
export type Attempt = (host: Host | undefined) => Promise<string>;

const LOCAL = "local";

/** Chooses the machine for a dispatch. The choice is committed before it is acted on, so that a repeat goes there too. */
export class Placement {
  private readonly chosen: Table<{ machine: string; at: number }>;
  private readonly underWay = new Map<string, Promise<string>>();
  /** The machine of each start that is under way, so that a burst spreads before any row shows it. */
  private readonly arriving = new Map<string, string>();

  constructor(
    private readonly hub: Hub,
    private readonly hosts: Hosts,
  ) {
    this.chosen = hub.store.table("placements");
    hub.views.subscribe("placement", { expired: ({ before }) => this.chosen.expire(before) });
  }

  /** `wanted` is a host's name, `local` or `auto`. */
  place(wanted: string, key: string, attempt: Attempt): Promise<string> {
    const placed = this.underWay.get(key) ?? this.choose(wanted, key, attempt).finally(() => this.underWay.delete(key));
    this.underWay.set(key, placed);
    return placed;
  }

  private async choose(wanted: string, key: string, attempt: Attempt): Promise<string> {
    const earlier = this.chosen.get(key);
    if (earlier !== undefined) return attempt(this.hostCalled(earlier.machine));
    if (wanted !== "auto") {
      await this.hostCalled(wanted)?.link.ready();
      return this.tryOn(wanted, key, attempt);
    }
    const refusals: unknown[] = [];
    for (const machine of this.leastLoadedFirst()) {
      try {
        return await this.tryOn(machine, key, attempt);
      } catch (error) {
        if (mayHaveStarted(error)) throw error;
        refusals.push(error);
      }
    }
    const [first] = refusals;
    const reason = first instanceof AcpmuxError ? first.reason : "internal";
    throw new AcpmuxError(
      reason,
      ["No machine will run it.", ...refusals.map(messageOf), ...this.hosts.problems()].join("\n"),
    );
  }

  private async tryOn(machine: string, key: string, attempt: Attempt): Promise<string> {
    this.chosen.put(key, { machine, at: clock.now() });
    this.arriving.set(key, machine);
    try {
      await this.hub.store.committer.committed();
      return await attempt(this.hostCalled(machine));
    } catch (error) {
      if (!mayHaveStarted(error)) this.chosen.delete(key);
      throw error;
    } finally {
      this.arriving.delete(key);
    }
  }

  private hostCalled(machine: string): Host | undefined {
    return machine === LOCAL ? undefined : this.hosts.get(machine);
  }

  /** By live agents for each core. A load average lags a minute behind, and would send a whole burst to one machine. */
  private leastLoadedFirst(): string[] {
    const connected = this.hosts.all().filter(({ state }) => state === "connected");
    const machines = [
      { name: LOCAL, agents: this.hub.views.liveAgents(), cores: availableParallelism() },
      ...connected.map(({ name, mirror, cores }) => ({
        name,
        agents: mirror.rows().filter(({ live }) => live).length,
        cores,
      })),
    ];
    const arriving = [...this.arriving.values()];
    return machines
      .map(({ name, agents, cores }) => ({
        name,
        load: (agents + arriving.filter((to) => to === name).length) / cores,
      }))
      .sort((first, second) => first.load - second.load)
      .map(({ name }) => name);
  }
}

function mayHaveStarted(error: unknown): boolean {
  return (
    !(error instanceof AcpmuxError) ||
    hasReason(error, "host.unreachable", "host.locked", "host.not_found", "disk_full", "internal")
  );
}
