import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { promisify } from "node:util";
import { AGENT_MARKER } from "./environment.js";

interface Process {
  pid: number;
  parent: number;
  group: number;
  /** With the pid, it tells a process from a later one that was given the same pid. */
  startedAt: string;
  /** The agent whose marker is in its environment. */
  agent: string | undefined;
}

const MARKER = new RegExp(`(?:^|[\\0 ])${AGENT_MARKER}=([\\w-]+)`);

function readLinuxProcesses(): Process[] {
  return readdirSync("/proc").flatMap((entry) => {
    if (!/^\d+$/.test(entry)) return [];
    try {
      const stat = readFileSync(`/proc/${entry}/stat`, "latin1");
      const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 20);
      const [state, parent, group] = fields;
      if (state === "Z") return [];
      const startedAt = fields[19] ?? "";
      return [{ pid: Number(entry), parent: Number(parent), group: Number(group), startedAt, agent: markerOf(entry) }];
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
  const { stdout } = await promisify(execFile)("/bin/ps", ["-AEww", "-o", "pid=,ppid=,pgid=,lstart=,command="], {
    env: { LC_ALL: "C" },
    maxBuffer: 1 << 30,
  });
  return stdout.split("\n").flatMap((line) => {
    const fields = line.trim().split(/\s+/, 8);
    const [pid = 0, parent = 0, group = 0] = fields.map(Number);
    return pid ? [{ pid, parent, group, startedAt: fields.slice(3).join(" "), agent: MARKER.exec(line)?.[1] }] : [];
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

/** The processes that each agent had when it was last looked at, by pid and time of start. */
const remembered = new Map<string, Map<number, string>>();

/**
 * The live processes of an agent: those that carry its marker, are among `known` or are remembered, and their children
 * and groups. A pid that was stored is never trusted alone, because the system may have given it to something else since.
 */
export async function processesOf(agentId: string, known: readonly number[] = []): Promise<number[]> {
  return familyIn(await sharedReading(), agentId, known).map(({ pid }) => pid);
}

/**
 * Notes the processes that an agent has now. One that later loses its parent can then still be found, though its marker
 * cannot be read: a process may clear its environment, and macOS shows none for its own shells.
 */
export async function rememberProcessesOf(agentId: string, root: number): Promise<void> {
  const family = familyIn(await sharedReading(), agentId, [root]);
  remembered.set(agentId, new Map(family.map(({ pid, startedAt }) => [pid, startedAt])));
}

/** The ids by which an agent knows its own processes and their groups. In a sandbox they are not the system's. */
export async function pidsSeenBy(agentId: string, known: readonly number[] = []): Promise<number[]> {
  return familyIn(await sharedReading(), agentId, known).flatMap(({ pid, group }) => {
    try {
      const status = readFileSync(`/proc/${pid}/status`, "latin1");
      return [...status.matchAll(/^NS(?:pid|pgid):.*?(\d+)$/gm)].map(([, id]) => Number(id)).concat(pid, group);
    } catch {
      return [pid, group];
    }
  });
}

function familyIn(all: Process[], agentId: string, known: readonly number[]): Process[] {
  const earlier = remembered.get(agentId);
  const isOwn = ({ pid, agent, startedAt }: Process) =>
    agent === agentId || known.includes(pid) || earlier?.get(pid) === startedAt;
  const found = new Set(all.filter(isOwn).map(({ pid }) => pid));
  for (let size = 0; size !== found.size; ) {
    size = found.size;
    for (const { pid, parent, group } of all) if (found.has(parent) || found.has(group)) found.add(pid);
  }
  return all.filter(({ pid }) => found.has(pid));
}

/** Bubblewrap takes its sandbox down the moment that it is told to end, which leaves an agent no time to save. */
export function isBubblewrap(pid: number): boolean {
  try {
    return readFileSync(`/proc/${pid}/comm`, "latin1") === "bwrap\n";
  } catch {
    return false;
  }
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
  remembered.delete(agentId);
}
