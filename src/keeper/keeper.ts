import { EventEmitter } from "node:events";
import type { Socket } from "node:net";
import { KeptAgent } from "./kept-agent.js";
import { type Command, type Output, readFrames, sendFrame } from "./wire.js";

/** Small while a daemon listens, so that one agent's flood never queues far ahead of another's reply. */
const BACKLOG_ATTENDED = 256 * 1024;
const BACKLOG_ALONE = 16 * 1024 * 1024;

interface Kept {
  number: number;
  output: Output;
  body: Buffer | undefined;
}

interface KeeperEvents {
  attended: [];
  /** `revive` is how to start another daemon, if the last one left without a goodbye. */
  alone: [revive: string[] | undefined];
}

/** Holds the agents' pipes, and keeps their output until a daemon has committed it. It knows nothing of ACP. */
export class Keeper extends EventEmitter<KeeperEvents> {
  private readonly agents = new Map<string, KeptAgent>();
  private kept: Kept[] = [];
  private lastNumber = 0;
  private applied = 0;
  private daemon: Socket | undefined;
  private revive: string[] | undefined;

  get empty(): boolean {
    return this.agents.size === 0;
  }

  /** Serves one daemon at a time: while one is connected, nobody else gets to write to an agent. */
  accept(socket: Socket): void {
    socket.on("error", () => {});
    readFrames<Command>(socket, (command, body) => {
      if (!this.daemon && command.type === "hello") this.welcome(socket, command);
      else if (socket === this.daemon) this.obey(command, body);
      else socket.destroy();
    });
    socket.on("close", () => {
      if (socket !== this.daemon) return;
      this.daemon = undefined;
      this.throttleAll();
      this.emit("alone", this.revive);
    });
  }

  /** Ends every agent, and resolves when they are gone. */
  async endAll(): Promise<void> {
    await Promise.all([...this.agents.values()].map((agent) => agent.end()));
  }

  private welcome(socket: Socket, hello: Extract<Command, { type: "hello" }>): void {
    this.release(hello.committed);
    this.daemon = socket;
    this.revive = hello.revive;
    const agents = Object.fromEntries([...this.agents].map(([id, agent]) => [id, agent.note]));
    const released = this.lastNumber - this.kept.length;
    sendFrame(socket, { type: "welcome", pid: process.pid, agents, applied: this.applied, released });
    for (const kept of this.kept) this.send(kept);
    this.throttleAll();
    this.emit("attended");
  }

  private obey(command: Command, body: Buffer): void {
    if ("number" in command && command.number !== undefined) {
      if (command.number <= this.applied) return;
      this.applied = command.number;
    }
    if (command.type === "write") this.agents.get(command.agent)?.write(body);
    else if (command.type === "ack") this.release(command.committed);
    else if (command.type === "end") void this.agents.get(command.agent)?.end();
    else if (command.type === "goodbye") this.revive = undefined;
    else if (command.type === "spawn") {
      this.agents.set(
        command.agent,
        new KeptAgent(command.agent, command, (output, bytes) => this.keep(output, bytes)),
      );
    }
  }

  private keep(output: Output, body: Buffer | undefined): void {
    const kept = { number: ++this.lastNumber, output, body };
    this.kept.push(kept);
    this.send(kept);
    this.count(kept, 1);
  }

  private release(committed: number): void {
    const firstKept = this.kept.findIndex((kept) => kept.number > committed);
    for (const kept of this.kept.splice(0, firstKept < 0 ? this.kept.length : firstKept)) {
      this.count(kept, -1);
      if (kept.output.type === "exit") this.agents.delete(kept.output.agent);
    }
  }

  private count({ output, body }: Kept, sign: 1 | -1): void {
    const agent = this.agents.get(output.agent);
    if (!agent || !body) return;
    agent.backlog += sign * body.length;
    this.throttle(agent);
  }

  private throttleAll(): void {
    for (const agent of this.agents.values()) this.throttle(agent);
  }

  private throttle(agent: KeptAgent): void {
    agent.throttle(this.daemon ? BACKLOG_ATTENDED : BACKLOG_ALONE);
  }

  private send({ number, output, body }: Kept): void {
    if (this.daemon) sendFrame(this.daemon, { ...output, number, applied: this.applied }, body);
  }
}
