/** Telling a process that is slow from one that is suspended or gone. Only Linux says which is suspended. */
import { readFileSync, writeFileSync } from "node:fs";
import { AcpmuxError } from "../protocol/errors.js";
import type { Home } from "./home.js";

type Role = "daemon" | "keeper";

const SUSPENDED_SECONDS = 2;
const SILENT_SECONDS = 15;

function statusOf(pid: number): { state?: string; startedAt?: string } {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 20);
    return { state: fields[0], startedAt: fields[19] };
  } catch {
    return {};
  }
}

export function isSuspended(pid: number | undefined): boolean {
  return pid !== undefined && statusOf(pid).state === "T";
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0) && statusOf(pid).state !== "Z";
  } catch {
    return false;
  }
}

/** The time of start tells a process from a later one that was given its pid. */
export function writePidFile(home: Home, role: Role, pid = process.pid): void {
  try {
    writeFileSync(home.pids[role], `${pid}\n${statusOf(pid).startedAt ?? ""}\n`, { mode: 0o600 });
  } catch {
    // The file only makes messages more exact, which is no reason to stop on a full disk.
  }
}

export function pidOf(home: Home, role: Role): number | undefined {
  try {
    const [written, startedAt] = readFileSync(home.pids[role], "utf8").split("\n");
    const pid = Number(written);
    return pid > 0 && isAlive(pid) && (statusOf(pid).startedAt ?? "") === startedAt ? pid : undefined;
  } catch {
    return undefined;
  }
}

export function unresponsive(role: Role, pid: number | undefined): AcpmuxError {
  const cost = role === "daemon" ? "no turn is lost" : "that ends its agents, whose sessions resume on the next prompt";
  const subject = `The ${role}${pid ? ` (process ${pid})` : ""} does not answer`;
  const kill = pid ? `\`kill -9 ${pid}\` ends it` : "You can end its process";
  const way = isSuspended(pid) ? `: it is suspended. \`kill -CONT ${pid}\` wakes it, or ` : ". ";
  return new AcpmuxError(`${role}.unresponsive`, `${subject}${way}${kill}; ${cost}.`);
}

/**
 * Rejects if the answer does not come, and soon if the process is suspended. It counts ticks and not time, so that a
 * machine that slept counts as a second. `isDue` is false while no answer can be expected yet.
 */
export function answerOf<Answer>(home: Home, role: Role, answer: Promise<Answer>, isDue = () => true): Promise<Answer> {
  return new Promise((resolve, reject) => {
    let [silent, suspended] = [0, 0];
    const ticks = setInterval(() => {
      const pid = pidOf(home, role);
      silent += Number(isDue());
      suspended = isSuspended(pid) ? suspended + 1 : 0;
      if (silent < SILENT_SECONDS && suspended < SUSPENDED_SECONDS) return;
      clearInterval(ticks);
      reject(unresponsive(role, pid));
    }, 1000).unref();
    answer.then(resolve, reject).finally(() => clearInterval(ticks));
  });
}
