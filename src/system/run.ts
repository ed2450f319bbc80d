import { spawn } from "node:child_process";
import type { Readable, Writable } from "node:stream";
import { clock } from "./clock.js";
import { signalAll } from "./processes.js";

export interface Invocation {
  argv: string[];
  env: Record<string, string>;
  cwd: string;
}

export interface Finished {
  /** Null if it was killed, or could not be started. */
  code: number | null;
  stdout: Buffer;
  /** The end of it. */
  stderr: string;
  /** The program wrote more than `maxBytes`, and the rest was left unread. */
  truncated: boolean;
}

export interface RunOptions {
  input?: string | Readable;
  /** Takes the output as it comes, in place of `Finished.stdout`. */
  output?: Writable;
  maxBytes?: number;
  timeoutMs?: number;
}

const STDERR_CHARS = 8192;
/** How long a process has to end by itself. Git uses that time to take its locks away. */
const GRACE_MS = 1000;

export function launch({ argv: [program = "", ...args], env, cwd }: Invocation) {
  // In a group of its own, and so without a terminal on which it could ask for a password.
  const child = spawn(program, args, { env, cwd, detached: true });
  child.stdin.on("error", () => {});
  return child;
}

export function run(
  invocation: Invocation,
  { input, output, maxBytes = 1 << 28, timeoutMs = 600_000 }: RunOptions = {},
): Promise<Finished> {
  const child = launch(invocation);
  const pieces: Buffer[] = [];
  let size = 0;
  let stderr = "";
  const signal = (name: NodeJS.Signals) => child.pid && signalAll([-child.pid], name);
  const end = () => {
    signal("SIGTERM");
    timer.cancel();
    timer = clock.after(GRACE_MS, () => {
      signal("SIGKILL");
      for (const pipe of child.stdio) pipe?.destroy();
    });
  };
  let timer = clock.after(timeoutMs, () => {
    stderr += `\nit did not finish in ${timeoutMs / 1000} s`;
    end();
  });
  if (typeof input === "object") input.pipe(child.stdin);
  else child.stdin.end(input);
  // Once the reader has gone, the rest is thrown away, so that the writer does not wait for ever.
  if (output) child.stdout.pipe(output).once("close", () => child.stdout.resume());
  else
    child.stdout.on("data", (piece: Buffer) => {
      if (size > maxBytes) return;
      pieces.push(piece);
      size += piece.length;
      if (size > maxBytes) end();
    });
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-STDERR_CHARS);
  });
  child.on("error", (error) => {
    stderr = error.message;
  });
  return new Promise((resolve) =>
    child.on("close", (code) => {
      timer.cancel();
      const stdout = Buffer.concat(pieces).subarray(0, maxBytes);
      resolve({ code: child.pid === undefined ? null : code, stdout, stderr, truncated: size > maxBytes });
    }),
  );
}
