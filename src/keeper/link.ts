import { randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { readdirSync, rmSync } from "node:fs";
import type { Socket } from "node:net";
import { basename, dirname, join } from "node:path";
import { AcpmuxError } from "../protocol/errors.js";
import type { Store } from "../store/store.js";
import type { Table } from "../store/table.js";
import { clock, sleep, type Timer, within } from "../system/clock.js";
import { inheritable } from "../system/environment.js";
import { type Home, socketPath } from "../system/home.js";
import { answerOf, isSuspended, unresponsive, writePidFile } from "../system/liveness.js";
import { log } from "../system/log.js";
import { firstLine, ownProgram, startOrphan } from "../system/programs.js";
import { tryConnect } from "../system/sockets.js";
import { type Command, type Exit, type Report, readFrames, type Spawn, sendFrame, type Welcome } from "./wire.js";

interface Position {
  /** The name of the keeper's socket. Each keeper has its own, so that one leaving never meets one arriving. */
  socket: string;
  /** The number of its last output that is in the database. */
  committed: number;
}

type Outgoing = { number: number; agent: string } & ({ type: "write"; line: string } | { type: "end" });

interface LinkEvents {
  /**
   * The agents that a keeper holds, with their notes. It comes before any of their output. `isAhead` says that the
   * database lacks output that was once committed, as after a restore from a backup.
   */
  welcome: [agents: Record<string, string>, isAhead: boolean];
  lines: [agent: string, lines: Buffer];
  overflow: [agent: string];
  exit: [agent: string, exit: Exit];
  /** The keeper died, and the pipes of every agent with it. */
  lost: [];
}

const ACK_AFTER_BYTES = 32 * 1024;
const ACK_AFTER_MS = 100;
const GOODBYE_MS = 2000;
/** An empty keeper stays this long, so that a script's next `run` does not pay for a new one. */
const LINGER_MS = 5000;

/**
 * The daemon's side of the keeper. Both directions are exactly-once over a crash: output is committed together with
 * its number, and a durable command is committed to an outbox before it is sent and stays there until it is applied.
 */
export class KeeperLink extends EventEmitter<LinkEvents> {
  pid: number | null = null;
  /** How often a keeper has died under this daemon. */
  losses = 0;
  private socket: Socket | undefined;
  private opening: Promise<void> | undefined;
  private position: Position | undefined;
  private readonly positions: Table<Position>;
  private readonly outbox: Table<Outgoing>;
  private unapplied: Outgoing[];
  private lastCommand = 0;
  private applied = 0;
  private readonly agents = new Set<string>();
  private unackedBytes = 0;
  private ackTimer: Timer | undefined;
  private lingerTimer: Timer | undefined;

  constructor(
    private readonly store: Store,
    private readonly home: Home,
    /** The command by which the keeper starts a daemon when this one dies. */
    private readonly revive: string[],
  ) {
    super();
    this.positions = store.table("meta");
    this.outbox = store.table("outbox");
    this.position = this.positions.get("keeper");
    this.unapplied = this.outbox.load().sort((first, second) => first.number - second.number);
  }

  get problem(): AcpmuxError | undefined {
    return this.pid && isSuspended(this.pid) ? unresponsive("keeper", this.pid) : undefined;
  }

  /** Takes over the keeper that an earlier daemon left. False if there is none. */
  async adopt(): Promise<boolean> {
    this.dismissStrangers();
    // The keeper turns a daemon away until it has noticed that the last one is gone.
    for (let attempt = 0; this.position && attempt < 200; attempt++) {
      const socket = await tryConnect(socketPath(this.home.dir, this.position.socket));
      if (!socket) break;
      if (await this.greet(socket, this.position)) return true;
      await sleep(25);
    }
    this.forget();
    return false;
  }

  holds(agent: string): boolean {
    return this.agents.has(agent);
  }

  /** A keeper without a daemon stays only for as long as it has agents. */
  async isKeeperRunning(): Promise<boolean> {
    const socket = this.position && (await tryConnect(socketPath(this.home.dir, this.position.socket)));
    socket?.destroy();
    return socket !== undefined;
  }

  /** Resolves once a keeper runs. `spawn` may then be called in the same task. */
  async ready(): Promise<void> {
    this.lingerTimer?.cancel();
    if (this.socket) return;
    this.opening ??= this.startKeeper().finally(() => {
      this.opening = undefined;
    });
    await this.opening;
  }

  spawn(agent: string, spawn: Spawn): void {
    this.lingerTimer?.cancel();
    this.agents.add(agent);
    this.sendAfterCommit({ type: "spawn", agent, ...spawn });
  }

  /** For a line that must reach the agent exactly once, whatever happens to this daemon. */
  deliver(agent: string, line: string): void {
    this.post({ type: "write", number: ++this.lastCommand, agent, line });
  }

  /** For a line that means nothing to the next daemon, or that holds a secret which must stay off the disk. */
  write(agent: string, line: string): void {
    this.sendAfterCommit({ type: "write", agent }, line);
  }

  end(agent: string): void {
    this.post({ type: "end", number: ++this.lastCommand, agent });
    // An agent must be ended even if that cannot be saved. Being told twice does no harm.
    this.store.committer.committed().catch(() => this.socket && sendFrame(this.socket, { type: "end", agent }));
  }

  /** Leaves the agents with the keeper, which then starts no daemon of its own. */
  async close(): Promise<void> {
    const { socket } = this;
    if (!socket) return;
    if (!this.store.committer.failure) this.acknowledge();
    this.socket = undefined;
    sendFrame(socket, { type: "goodbye" });
    await within(
      GOODBYE_MS,
      once(socket.end(), "close").catch(() => {}),
    );
  }

  /** A keeper that the database does not know of holds agents that nobody can reach. Without its socket it ends them. */
  private dismissStrangers(): void {
    const pattern = socketPath(this.home.dir, "keeper-########.sock");
    const [folder, [prefix = ""]] = [dirname(pattern), basename(pattern).split("#")];
    const own = this.position && socketPath(this.home.dir, this.position.socket);
    for (const name of readdirSync(folder)) {
      if (name.startsWith(prefix) && join(folder, name) !== own) rmSync(join(folder, name), { force: true });
    }
  }

  private async startKeeper(): Promise<void> {
    const position = { socket: `keeper-${randomBytes(4).toString("hex")}.sock`, committed: 0 };
    this.position = position;
    this.positions.put("keeper", position);
    await this.store.committer.saved();
    const path = socketPath(this.home.dir, position.socket);
    // The keeper's readings of the process table would otherwise grow its young generation by tens of megabytes.
    const argv = [process.execPath, "--max-semi-space-size=2", ownProgram("keeper"), path, this.home.log];
    const env = { ...inheritable(process.env), ACPMUX_HOME: this.home.dir };
    await firstLine(startOrphan(argv, env, this.home.log));
    const socket = await tryConnect(path);
    if (!socket || !(await this.greet(socket, position))) {
      this.losses++;
      throw new AcpmuxError("daemon.unavailable", `The keeper did not start. ${this.home.log} says why.`);
    }
  }

  private greet(socket: Socket, position: Position): Promise<boolean> {
    sendFrame(socket, { type: "hello", committed: position.committed, revive: this.revive });
    const greeted = new Promise<boolean>((resolve) => {
      readFrames<Report>(socket, (report, body) => {
        if (report.type === "welcome") {
          this.welcome(socket, report, position);
          resolve(true);
        } else if (socket === this.socket) this.receive(report, body, position);
      });
      socket.on("close", () => {
        resolve(false);
        if (socket !== this.socket) return;
        log("the keeper died");
        this.losses++;
        this.forget();
        this.emit("lost");
      });
    });
    return answerOf(this.home, "keeper", greeted);
  }

  private welcome(socket: Socket, { pid, agents, applied, released = 0 }: Welcome, position: Position): void {
    const isAhead = released > position.committed;
    position.committed = Math.max(position.committed, released);
    writePidFile(this.home, "keeper", pid);
    this.socket = socket;
    this.pid = pid;
    this.applied = applied;
    this.dropApplied(applied);
    this.lastCommand = this.unapplied.at(-1)?.number ?? applied;
    for (const command of this.unapplied) this.sendOutgoing(command);
    for (const agent of Object.keys(agents)) this.agents.add(agent);
    this.lingerIfEmpty();
    this.emit("welcome", agents, isAhead);
  }

  private receive(report: Exclude<Report, Welcome>, body: Buffer, position: Position): void {
    position.committed = report.number;
    this.positions.put("keeper", position);
    this.applied = report.applied;
    if (report.type === "lines") this.emit("lines", report.agent, body);
    else if (report.type === "overflow") this.emit("overflow", report.agent);
    else {
      this.agents.delete(report.agent);
      this.lingerIfEmpty();
      this.emit("exit", report.agent, report);
    }
    // Acknowledging every short reply would wake the keeper once more for each.
    this.unackedBytes += body.length;
    if (this.unackedBytes > ACK_AFTER_BYTES || report.type === "exit") this.acknowledgeAfterCommit();
    else this.ackTimer ??= clock.after(ACK_AFTER_MS, () => this.acknowledgeAfterCommit());
  }

  private acknowledgeAfterCommit(): void {
    this.ackTimer?.cancel();
    this.ackTimer = undefined;
    this.unackedBytes = 0;
    // Not sooner, which would cost each turn a page of the database. To send a command again does no harm.
    this.dropApplied(this.applied);
    this.store.committer.afterCommit(() => {
      if (this.store.committer.problem)
        this.ackTimer ??= clock.after(ACK_AFTER_MS, () => this.acknowledgeAfterCommit());
      else this.acknowledge();
    });
  }

  private acknowledge(): void {
    if (this.socket && this.position) sendFrame(this.socket, { type: "ack", committed: this.position.committed });
  }

  private post(command: Outgoing): void {
    if (!this.socket) return;
    this.unapplied.push(command);
    this.outbox.put(String(command.number), command);
    this.sendOutgoing(command);
  }

  private sendOutgoing(command: Outgoing): void {
    const { type, agent, number } = command;
    this.sendAfterCommit({ type, agent, number }, command.type === "write" ? command.line : undefined);
  }

  private sendAfterCommit(command: Command, line?: string): void {
    const { socket } = this;
    this.store.committer.afterCommit(() => {
      if (socket?.writable) sendFrame(socket, command, line && `${line}\n`);
    });
  }

  private dropApplied(applied: number): void {
    while (this.unapplied[0] && this.unapplied[0].number <= applied) {
      this.outbox.delete(String(this.unapplied.shift()?.number));
    }
  }

  private lingerIfEmpty(): void {
    if (this.agents.size > 0) return;
    this.lingerTimer?.cancel();
    this.lingerTimer = clock.after(LINGER_MS, () => {
      if (this.store.committer.problem) return this.lingerIfEmpty();
      void this.close();
      this.forget();
    });
  }

  private forget(): void {
    if (this.position) rmSync(socketPath(this.home.dir, this.position.socket), { force: true });
    this.socket = undefined;
    this.position = undefined;
    this.pid = null;
    this.agents.clear();
    this.dropApplied(Number.POSITIVE_INFINITY);
  }
}
