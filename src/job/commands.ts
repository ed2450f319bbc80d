/** The agent of a job, and a project's commands in it. */

import { once } from "node:events";
import { existsSync } from "node:fs";
import type { ServerHttp2Stream } from "node:http2";
import { delimiter } from "node:path";
import { messageOf } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";
import { JOB_BIN, type JobPlan } from "../runner/job.js";
import { readUntil } from "../runner/line.js";
import { AGENT_MARKER } from "../system/environment.js";
import { killProcessesOf, processesOf, signalAll } from "../system/processes.js";
import { type Invocation, launch } from "../system/run.js";
import { programHere } from "./confinement.js";

const STDERR_CHARS = 2000;
/** How long an agent that is told to end has to save its conversation. */
const GRACE_MS = 1000;

export class Commands {
  private agent: { marker: string; pid: number; exited: Promise<unknown> } | undefined;

  constructor(private readonly plan: JobPlan) {}

  /** The daemon's machine does not know where programs are here. */
  localised({ argv: [program = "", ...args], env, cwd }: Invocation): Invocation {
    const { NODE_CHANNEL_FD: _channel, NODE_CHANNEL_SERIALIZATION_MODE: _mode, ...own } = process.env;
    const all = {
      ...(own as Record<string, string>),
      ...env,
      PATH: [JOB_BIN, own.PATH].join(delimiter),
      SHELL: existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh",
      // Claude refuses full access to root, unless it is told that it is confined.
      ...(this.plan.confinedBy === "container" && { IS_SANDBOX: "1" }),
    };
    return { argv: [programHere(program, all) ?? program, ...args], env: all, cwd };
  }

  /** The stream's first line is the command, and the rest is the agent's own. Its trailers say how the agent ended. */
  async runAgent(stream: ServerHttp2Stream): Promise<void> {
    const command = this.localised(JSON.parse(await readUntil(stream, /^([^\n]*)\n/, LIMITS.requestBytes)));
    const child = launch(command);
    const marker = command.env[AGENT_MARKER] ?? "";
    let stderr = "";
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-STDERR_CHARS);
    });
    const exited = once(child, "exit").catch((error) => {
      stderr = `Error: the runner has no ${command.argv[0]} (${messageOf(error)})`;
      return [127, null];
    });
    if (child.pid) this.agent = { marker, pid: child.pid, exited };
    stream.respond({}, { waitForTrailers: true });
    stream.pipe(child.stdin);
    child.stdout.pipe(stream);
    const ending = once(stream, "wantTrailers");
    const [code, signal] = await exited;
    await killProcessesOf(marker);
    await ending;
    stream.sendTrailers({ exit: Buffer.from(JSON.stringify({ code, signal, stderr })).toString("base64") });
  }

  /** Ends the agent, and leaves its files for one last exchange. */
  async halt(): Promise<void> {
    if (!this.agent) return;
    const { marker, pid, exited } = this.agent;
    const family = await processesOf(marker, [pid]);
    signalAll(family, "SIGTERM");
    await Promise.race([exited, new Promise((resolve) => setTimeout(resolve, GRACE_MS))]);
    await killProcessesOf(marker, family);
  }
}
