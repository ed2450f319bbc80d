import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { promisify } from "node:util";
import { AGENT_MARKER } from "./environment.js";

interface Process {
  pid: number;
  parent: number;
  group: number;
  /** The agent whose marker is in its environment. */
  agent: string | undefined;
}

const MARKER = new RegExp(`(?:^|[\\0 ])${AGENT_MARKER}=([\\w-]+)`);

function readLinuxProcesses(): Process[] {
  return readdirSync("/proc").flatMap((entry) => {
    if (!/^\d+$/.test(entry)) return [];
    try {
      const stat = readFileSync(`/proc/${entry}/stat`, "latin1");
      const [state, parent, group] = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 3);
      if (state === "Z") return [];
      return [{ pid: Number(entry), parent: Number(parent), group: Number(group), agent: markerOf(entry) }];
    } catch {
      return []; // It exited while the list was read.
    }
  });
}

function markerOf(pid: string): string | undefined {
  try {
    return MARKER.exec(readFileSync(`/proc/${pid}/environ`, "latin1"))?.[1];
  } catch {
    return undefined; // Another user's.
  }
}

async function readProcesses(): Promise<Process[]> {
  if (process.platform === "linux") return readLinuxProcesses();
  const { stdout } = await promisify(execFile)("/bin/ps", ["-AEww", "-o", "pid=,ppid=,pgid=,command="], {
    maxBuffer: 1 << 30,
  });
  return stdout.split("\n").flatMap((line) => {
    const [pid = 0, parent = 0, group = 0] = line.trim().split(/\s+/, 3).map(Number);
    return pid ? [{ pid, parent, group, agent: MARKER.exec(line)?.[1] }] : [];
  });
}

let nextReading: Promise<Process[]> | undefined;

/** Stopping a thousand agents reads the process table once, not a thousand times. */
function sharedReading(): Promise<Process[]> {
  nextReading ??= new Promise((resolve) => setTimeout(resolve, 10)).then(() => {
    nextReading = undefined;
    return readProcesses();
  });
  return nextReading;
}

/**
 * The live processes of an agent: those that carry its marker or are among `known`, and their children and groups.
 * A pid that was stored is never trusted, because the system may have given it to something else since.
 */
export async function processesOf(agentId: string, known: readonly number[] = []): Promise<number[]> {
  const all = await sharedReading();
  const found = new Set(all.filter(({ pid, agent }) => agent === agentId || known.includes(pid)).map(({ pid }) => pid));
  for (let size = 0; size !== found.size; ) {
    size = found.size;
    for (const { pid, parent, group } of all) if (found.has(parent) || found.has(group)) found.add(pid);
  }
  return [...found];
}

export function signalAll(pids: readonly number[], signal: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch {
      // Already gone.
    }
  }
}

/** Kills until nothing is left, since a process may fork between being listed and being killed. */
export async function killProcessesOf(agentId: string, known: readonly number[] = []): Promise<void> {
  let left = await processesOf(agentId, known);
  for (let round = 0; left.length > 0 && round < 100; round++) {
    signalAll(left, "SIGKILL");
    left = await processesOf(agentId, left);
  }
}
