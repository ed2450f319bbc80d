import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { messageOf } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";
import { LineBuffer } from "../system/lines.js";
import { isBubblewrap, killProcessesOf, processesOf, rememberProcessesOf, signalAll } from "../system/processes.js";
import type { Exit, Output, Spawn } from "./wire.js";

const STDERR_TAIL_BYTES = 2048;
const GRACE_MS = 1500;
/** How often the processes of the agents that are at work are noted. */
const LOOK_MS = 5000;

/** One agent's process and pipes. Its exit is reported last, and only when its whole process tree is gone. */
export class KeptAgent {
  readonly note: string;
  /** Bytes of its output that the daemon has not committed. */
  backlog = 0;
  private child: ChildProcessWithoutNullStreams | undefined;
  private stderr: Buffer = Buffer.alloc(0);
  /** The agent's processes when it was told to end, before any of them lost their parent. */
  private ending: Promise<number[]> | undefined;
  private exited = false;
  private nextLook: NodeJS.Timeout | undefined;
  private markGone = () => {};
  private readonly gone = new Promise<void>((resolve) => {
    this.markGone = resolve;
  });

  constructor(
    private readonly id: string,
    { argv: [program = "", ...args], cwd, env, note }: Spawn,
    private readonly report: (output: Output, body?: Buffer) => void,
  ) {
    this.note = note;
    const failed = (error: unknown) => void this.finish({ code: null, signal: null, error: messageOf(error) });
    try {
      const child = spawn(program, args, { cwd, env, detached: true }).on("error", failed);
      if (child.pid !== undefined) this.listenTo(child);
    } catch (error) {
      failed(error);
    }
  }

  write(bytes: Buffer): void {
    if (this.child?.stdin.writable) this.child.stdin.write(bytes);
  }

  /** Stops reading while the backlog is over `limit`, so that the pipe fills and the agent waits. */
  throttle(limit: number): void {
    if (this.backlog > limit && !this.exited) this.child?.stdout.pause();
    else this.child?.stdout.resume();
  }

  /** Resolves when its processes are gone. */
  end(): Promise<void> {
    const { child } = this;
    if (!child?.pid || this.ending || this.exited) return this.gone;
    this.ending = processesOf(this.id, [child.pid]).then((pids) => {
      child.stdin.end();
      signalAll(
        pids.filter((pid) => !isBubblewrap(pid)),
        "SIGTERM",
      );
      setTimeout(() => child.kill("SIGKILL"), GRACE_MS).unref();
      return pids;
    });
    return this.gone;
  }

  private look(): void {
    this.nextLook = undefined;
    if (this.child?.pid && !this.exited) void rememberProcessesOf(this.id, this.child.pid);
  }

  private listenTo(child: ChildProcessWithoutNullStreams): void {
    this.child = child;
    const lines = new LineBuffer(
      LIMITS.agentLineBytes,
      (body) => this.report({ type: "lines", agent: this.id }, body),
      () => this.report({ type: "overflow", agent: this.id }),
    );
    child.stdout.on("data", (chunk: Buffer) => {
      lines.push(chunk);
      // All agents look at the same moment, so that the process table is read once.
      this.nextLook ??= setTimeout(() => this.look(), LOOK_MS - (Date.now() % LOOK_MS)).unref();
    });
    child.stderr.on("data", (chunk: Buffer) => {
      this.stderr = Buffer.concat([this.stderr, chunk.subarray(-STDERR_TAIL_BYTES)]).subarray(-STDERR_TAIL_BYTES);
    });
    // A write to an agent that has gone is reported by its exit.
    child.stdin.on("error", () => {});
    const drained = new Promise((resolve) => child.on("close", resolve));
    child.on("exit", (code, signal) => void this.finish({ code, signal }, drained));
  }

  private async finish(exit: Omit<Exit, "stderr">, drained?: Promise<unknown>): Promise<void> {
    this.exited = true;
    const { child } = this;
    child?.stdout.resume();
    if (child?.pid) {
      signalAll([-child.pid], "SIGKILL");
      await killProcessesOf(this.id, await this.ending);
    }
    // Something that escaped may still hold the pipe open.
    if (drained) await Promise.race([drained, new Promise((resolve) => setTimeout(resolve, GRACE_MS).unref())]);
    for (const pipe of child?.stdio ?? []) pipe?.destroy();
    this.report({ type: "exit", agent: this.id, ...exit, stderr: this.stderr.toString() });
    this.markGone();
  }
}
