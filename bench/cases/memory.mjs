import { setTimeout as sleep } from "node:timers/promises";
import { Acpmux, Acpx } from "../contenders.mjs";
import { residentMemory, scheduling, sum } from "../measure.mjs";
import { atMost, figure } from "../report.mjs";

/** V8 gives back what a process no longer needs in the half minute after it goes quiet. */
const SETTLE_MS = 30_000;
const FIRST = 4;
const MORE = 20;

/** What each further session costs. The first few share out the pages of Node itself. */
async function memoryPerSession(contender, start) {
  const after = async (from, count) => {
    for (let number = from; number < from + count; number++) await start(`session-${number}`);
    await sleep(SETTLE_MS);
    return contender.ownMemory();
  };
  const few = await after(0, FIRST);
  return ((await after(FIRST, MORE)) - few) / MORE;
}

export async function memory() {
  const [acpmux, acpx] = [await new Acpmux().launch(), new Acpx()];
  const [ours, theirs] = await Promise.all([
    memoryPerSession(acpmux, (name) => acpmux.cli("run", "-m", "tooled", "-n", name, "hello")),
    memoryPerSession(acpx, (name) => acpx.start(name)),
  ]);
  atMost(0.5, "Memory for each further live session, its shim included", ours, "acpx", theirs, "MiB");
  atMost(
    "",
    `All memory at ${FIRST + MORE} sessions, daemon and keeper included`,
    acpmux.ownMemory(),
    "acpx",
    acpx.ownMemory(),
    "MiB",
  );
}

export async function idle() {
  const acpmux = await new Acpmux().launch();
  const client = await acpmux.acpClient();
  const pids = await acpmux.pids();
  const memoryAfter = async (turns) => {
    for (let turn = 0; turn < turns; turn++) await client.prompt("hello");
    await sleep(SETTLE_MS);
    return sum(pids.map(residentMemory));
  };
  const early = await memoryAfter(20_000);
  atMost(1.1, "Daemon and keeper after 100,000 more turns", await memoryAfter(100_000), "after 20,000", early, "MiB");
  const before = pids.map(scheduling);
  await sleep(30_000);
  const since = (field) => sum(pids.map((pid, index) => scheduling(pid)[field] - before[index][field]));
  figure("Their CPU time in 30 s with nothing happening", since("cpu"), "ms");
  figure("Their wake-ups in that time", since("wakeUps"), "times");
}
