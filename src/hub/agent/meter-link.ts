import { once } from "node:events";
import { newId } from "../../identity/tokens.js";
import type { Order, Report } from "../../meter/wire.js";
import { AcpmuxError } from "../../protocol/errors.js";
import type { Table } from "../../store/table.js";
import { AGENT_MARKER } from "../../system/environment.js";
import { socketPath } from "../../system/home.js";
import { splitLines } from "../../system/lines.js";
import { ownProgram } from "../../system/programs.js";
import type { Uses } from "../services.js";
import { describeExit } from "./failures.js";

const PREFIX = "meter-";
/** A small heap, and machine code from the first call: the meter runs too seldom for V8 to find its code hot. */
const V8_FLAGS = ["--max-semi-space-size=2", "--always-sparkplug"];

/** A stored format. `seen` is the number of the meter's last record that is in the database. */
export interface RunningMeter {
  id: string;
  port: number;
  socket: string;
  seen: number;
}

export function isMeterId(id: string): boolean {
  return id.startsWith(PREFIX);
}

export interface MeterListener {
  report(report: Exclude<Report, { type: "listening" }>): void;
  /** The meter has gone without being told to. */
  died(why: string): void;
}

/** Starts the meter's process and talks to it. To the keeper, that process is one more agent. */
export class MeterLink {
  private stored: RunningMeter | undefined;
  private starting: { id: string; ready: Promise<RunningMeter>; settle(result: number | Error): void } | undefined;
  private readonly retiring = new Set<string>();
  private readonly table: Table<RunningMeter>;

  constructor(
    private readonly services: Uses<"home" | "keeper" | "machine" | "store">,
    private readonly listener: MeterListener,
  ) {
    const { keeper, store } = services;
    this.table = store.table("meta");
    this.stored = this.table.get("meter");
    keeper.on("lines", (id, lines) => isMeterId(id) && this.receive(id, lines));
    keeper.on("exit", (id, exit) => isMeterId(id) && this.lose(id, describeExit(exit)));
    keeper.on("lost", () => this.lose(this.starting?.id ?? this.stored?.id, "the keeper went down"));
    keeper.on("welcome", (held) => {
      for (const id of Object.keys(held)) if (isMeterId(id) && id !== this.stored?.id) this.dismiss(id);
    });
  }

  get running(): RunningMeter | undefined {
    return this.stored;
  }

  /** Forgets a meter that went down with the last daemon's keeper. */
  recover(): void {
    if (this.stored && !this.services.keeper.holds(this.stored.id)) this.lose(this.stored.id, "the keeper went down");
  }

  async start(): Promise<RunningMeter> {
    await this.services.keeper.ready();
    return this.stored ?? (this.starting ?? this.spawn()).ready;
  }

  /** An order may hold keys, so none is saved. Whatever a crash loses of them, the next daemon says again. */
  send(order: Order, id = this.stored?.id): void {
    if (id) this.services.keeper.write(id, JSON.stringify(order));
  }

  retire(): void {
    if (this.stored) this.dismiss(this.stored.id);
    this.keep(undefined);
  }

  /** Resolves once every meter that was told to retire has made its last report and exited. */
  async retired(): Promise<void> {
    const { keeper } = this.services;
    while ([...this.retiring].some((id) => keeper.holds(id))) await once(keeper, "exit");
  }

  private dismiss(id: string): void {
    this.send({ type: "retire" }, id);
    this.retiring.add(id);
  }

  private spawn() {
    const { home, keeper } = this.services;
    const id = newId(PREFIX);
    const socket = socketPath(home.dir, `${id.slice(0, PREFIX.length + 8)}.sock`);
    let settle = (_result: number | Error) => {};
    const ready = new Promise<RunningMeter>((resolve, reject) => {
      settle = (result) => {
        this.starting = undefined;
        if (result instanceof Error) return reject(result);
        const running = { id, port: result, socket, seen: 0 };
        this.keep(running);
        resolve(running);
      };
    });
    const argv = [process.execPath, ...V8_FLAGS, ownProgram("meter"), socket];
    keeper.spawn(id, { argv, cwd: "/", env: { [AGENT_MARKER]: id }, note: "" });
    this.starting = { id, ready, settle };
    return this.starting;
  }

  /** A meter that has retired may still report its last replies. */
  private receive(id: string, lines: Buffer): void {
    for (const line of splitLines(lines)) {
      const report: Report = JSON.parse(line.toString());
      if (report.type === "spent" && id === this.stored?.id) this.keep({ ...this.stored, seen: report.number });
      if (report.type !== "listening") this.listener.report(report);
      else if (id === this.starting?.id) this.starting.settle(report.port);
    }
  }

  private lose(id: string | undefined, why: string): void {
    if (id === undefined) return;
    this.retiring.delete(id);
    if (id === this.starting?.id)
      this.starting.settle(new AcpmuxError("daemon.unavailable", `The meter did not start: ${why}.`));
    if (id !== this.stored?.id) return;
    this.keep(undefined);
    void this.services.machine.end(id);
    this.listener.died(why);
  }

  private keep(running: RunningMeter | undefined): void {
    this.stored = running;
    if (running) this.table.put("meter", running);
    else this.table.delete("meter");
  }
}
