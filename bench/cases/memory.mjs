import { setTimeout as sleep } from "node:timers/promises";
import { Acpmux, Acpx } from "../contenders.mjs";
import { residentMemory, scheduling, sum } from "../measure.mjs";
import { atMost, figure } from "../report.mjs";

/** V8 gives back what a process no longer needs in the half minute after it goes quiet. */
const SETTLE_MS = 30_000;
const FIRST = 4;
const MORE = 20;

/** What each further session costs. The first few share out the pages of Node itself. */
export async function memory() {
  const [acpmux, acpx] = [await new Acpmux().launch(), new Acpx()];
  const afterStarting = async (from, count) => {
    for (let number = from; number < from + count; number++) {
      await acpmux.cli("run", "-m", "tooled", "-n", `session-${number}`, "hello");
      await acpx.start(`session-${number}`);
    }
    await sleep(SETTLE_MS);
    return [acpmux.ownMemory(), acpx.ownMemory()];
  };
  const few = await afterStarting(0, FIRST);
  const many = await afterStarting(FIRST, MORE);
  const [ours, theirs] = many.map((total, index) => (total - few[index]) / MORE);
  atMost(0.5, "Memory for each further live session, its shim included", ours, "acpx", theirs, "MiB");
  atMost("", `All memory at ${FIRST + MORE} sessions, daemon and keeper included`, many[0], "acpx", many[1], "MiB");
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
  figure("Daemon and keeper after one turn", await memoryAfter(1), "MiB");
  // By then V8 has grown its young generation, and SQLite its cache, to their limits.
  const warm = await memoryAfter(100_000);
  atMost(1.05, "After 200,000 turns", await memoryAfter(100_000), "after 100,000", warm, "MiB");
  const before = pids.map(scheduling);
  await sleep(30_000);
  const since = (field) => sum(pids.map((pid, index) => scheduling(pid)[field] - before[index][field]));
  figure("Their CPU time in 30 s with nothing happening", since("cpu"), "ms");
  figure("Their wake-ups in that time", since("wakeUps"), "times");
}
