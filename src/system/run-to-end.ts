import { once } from "node:events";
import { stripVTControlCharacters } from "node:util";
import { messageOf } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";
import { within } from "./clock.js";
import { killProcessesOf } from "./processes.js";
import { type Invocation, launch } from "./run.js";

export interface JobResult {
  /** Absent if the job ran out of time. */
  exit?: { code: number | null; signal: string | null };
  /** The end of what the job wrote. */
  output: string;
}

/** Runs a command whose environment has the marker until it exits, and then ends whatever it left running. */
export async function runToEnd(command: Invocation, marker: string, timeoutMs: number): Promise<JobResult> {
  const child = launch(command);
  child.stdin.end();
  let output = "";
  const take = (text: string) => {
    output = (output + text).slice(-LIMITS.commandOutputChars);
  };
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", take);
  const closed = once(child, "close").catch((error) => take(messageOf(error)));
  const exited = once(child, "exit").catch(() => [null, null]);
  const exit = await within(timeoutMs, exited);
  // Whatever the job left running would hold its output open, and go on changing files.
  await killProcessesOf(marker, exit || !child.pid ? [] : [child.pid]);
  await within(1000, closed);
  return { exit: exit && { code: exit[0], signal: exit[1] }, output: stripVTControlCharacters(output).trim() };
}
