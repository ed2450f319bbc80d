import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { stripVTControlCharacters } from "node:util";
import type { JobOrders } from "../runner/job.js";

/**
 * The client is left without a parent, so that nothing which ends a session's processes can kill it outright: `srun` would
 * then leave its job in the queue. When the gateway has gone, however that came, descriptor 3 closes and the client is asked
 * to end. It has had a second by then to see its input close, which ends a running job.
 */
const ORPHANED = `("$@" <&4 >&5 3<&- 4<&- 5<&- &)
(exec <&3 2>/dev/null 4<&- 5<&-; read -r _; sleep 1; kill 0) &`;
const STDERR_CHARS = 2000;
/** An agent's own complaints do not come this way, so a sound job stays far below it. */
const FLOOD_CHARS = 16 << 20;
const LAST_WORDS_MS = 500;

/** `ssh`, `srun` or the like, whose input and output are a job's line. */
export class EngineClient {
  readonly input: Socket;
  readonly output: Socket;
  private stderr = "";
  private readonly silent: Promise<unknown>;

  constructor({ argv, env }: JobOrders, onFlood: () => void) {
    const shell = spawn("/bin/sh", ["-c", ORPHANED, "sh", ...argv], {
      ...{ env, cwd: "/", detached: true },
      stdio: ["ignore", "ignore", "pipe", "pipe", "pipe", "pipe"],
    });
    const [errors, lifeline, input, output] = shell.stdio.slice(2) as [Socket, Socket, Socket, Socket];
    for (const pipe of [errors, lifeline, input, output]) pipe.on("error", () => {});
    this.input = input;
    this.output = output;
    let chars = 0;
    errors.setEncoding("utf8").on("data", (text: string) => {
      this.stderr = (this.stderr + text).slice(-STDERR_CHARS);
      chars += text.length;
      if (chars <= FLOOD_CHARS) return;
      errors.destroy();
      onFlood();
    });
    this.silent = once(errors, "close").catch(() => {});
  }

  /** The end of what the client or the job has complained of. */
  async lastWords(): Promise<string> {
    await Promise.race([this.silent, new Promise((resolve) => setTimeout(resolve, LAST_WORDS_MS))]);
    const lines = stripVTControlCharacters(this.stderr).split(/[\r\n]+/);
    const telling = lines.map((line) => line.trim()).filter((line) => line && !/^(at |Node\.js v)/.test(line));
    return (telling.find((line) => line.startsWith("Error: "))?.slice("Error: ".length) ?? telling.at(-1) ?? "").slice(
      0,
      400,
    );
  }
}
