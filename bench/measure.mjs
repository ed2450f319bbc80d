import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";

export function median(values) {
  return values.toSorted((first, second) => first - second)[Math.floor(values.length / 2)];
}

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Takes turns between the contenders, so that a slow spell of the machine falls on all. Each returns its own figure. */
export async function medians(rounds, contenders, { warmUps = 1 } = {}) {
  const samples = contenders.map(() => []);
  for (let round = -warmUps; round < rounds; round++) {
    for (const [index, contender] of contenders.entries()) {
      const figure = await contender();
      if (round >= 0) samples[index].push(figure);
    }
  }
  return samples.map(median);
}

/** Runs Node, and times it until its exit. */
export async function runNode(args, options) {
  const start = performance.now();
  const child = spawn(process.execPath, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const run = { stdout: "", stderr: "" };

  for (const name of ["stdout", "stderr"]) {
    child[name].on("data", (bytes) => {
      run[name] += bytes;
    });
  }
  const [code] = await once(child, "close");
  if (code !== 0) throw new Error(`${args.join(" ")} exited with ${code}: ${run.stderr}`);
  return { ...run, exit: performance.now() - start };
}

function kibibytes(pid, file, field) {
  return Number(new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(readFileSync(`/proc/${pid}/${file}`, "utf8"))[1]);
}

/** In MiB. Proportional: a page that ten processes share counts a tenth in each. */
export const proportionalMemory = (pid) => kibibytes(pid, "smaps_rollup", "Pss") / 1024;
export const residentMemory = (pid) => kibibytes(pid, "status", "VmRSS") / 1024;
export const peakMemory = (pid) => kibibytes(pid, "status", "VmHWM") / 1024;

/** Time on a CPU in ms, and how often it was put on one, over all its threads. */
export function scheduling(pid) {
  const threads = readdirSync(`/proc/${pid}/task`).map((thread) =>
    readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8").split(" ").map(Number),
  );
  return {
    cpu: sum(threads.map(([nanoseconds]) => nanoseconds / 1e6)),
    wakeUps: sum(threads.map(([, , slices]) => slices)),
  };
}

export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/** The processes that were started with that HOME. */
export function processesWithHome(home) {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      if (!readFileSync(`/proc/${pid}/environ`, "latin1").split("\0").includes(`HOME=${home}`)) return [];
      return [{ pid: Number(pid), argv: readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0") }];
    } catch {
      return [];
    }
  });
}
