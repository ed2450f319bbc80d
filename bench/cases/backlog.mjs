import assert from "node:assert/strict";
import { Acpmux } from "../contenders.mjs";
import { scheduling, sum, timed } from "../measure.mjs";
import { git, makeProject, pathOf } from "../project.mjs";
import { atMost } from "../report.mjs";

const PARALLEL = 16;
const FILES = 200;

/** Every third ticket waits for an earlier one. Each takes from `seconds` to twice that. */
function planOf(count, seconds) {
  return Array.from({ length: count }, (_, number) => ({
    name: `t${number}`,
    seconds: seconds * (1 + ((number * 37) % 11) / 10),
    after: number % 3 === 2 && number >= 20 ? [number - 20 + ((number * 7) % 10)] : [],
  }));
}

/** No schedule is shorter than the longest chain, or than all the work spread evenly. In ms. */
function boundOf(plan) {
  const ends = [];
  for (const { seconds, after } of plan) ends.push(seconds + Math.max(0, ...after.map((number) => ends[number])));
  return 1000 * Math.max(...ends, sum(plan.map(({ seconds }) => seconds)) / PARALLEL);
}

async function run(plan) {
  const acpmux = await new Acpmux().launch();
  const cwd = await makeProject(acpmux, "project", FILES, { ".acpmux.json": JSON.stringify({ check: "true" }) });
  const tickets = plan.map(({ name, seconds, after }, number) => ({
    ...{ name, title: `Ticket ${name}`, after: after.map((each) => `t${each}`) },
    body: `sleep ${seconds}; echo ${name} > ${pathOf(number % FILES)}; acpmux report --done Done.`,
  }));
  const team = { name: "team", cwd, harness: "shell", policy: "approve-all", parallel: PARALLEL };
  const [pid] = await acpmux.pids();
  const before = scheduling(pid).cpu;
  const time = await timed(async () => {
    await acpmux.call("_acpmux/backlog", { ...team, text: JSON.stringify(tickets) });
    await acpmux.call("_acpmux/wait", { sessionIds: ["team"] });
  });
  const cpu = scheduling(pid).cpu - before;
  const root = await acpmux.call("_acpmux/info", { sessionId: "team" });
  const { stdout } = await git(acpmux, cwd, "log", "--format=%s", `main..${root.worktree.branch}`);
  assert.deepEqual(stdout.trim().split("\n").sort(), tickets.map(({ title }) => title).sort());
  await acpmux.stop();
  return { time, cpu, hasRootRun: root.lastTurn !== null };
}

export async function backlog() {
  const plan = planOf(200, 20);
  const { time, hasRootRun } = await run(plan);
  atMost(1.3, `200 tickets of 20 to 40 s, ${PARALLEL} at once`, time, "the bound", boundOf(plan));
  assert.equal(hasRootRun, false);
}

export async function tickets() {
  const [few, many] = [await run(planOf(200, 0)), await run(planOf(2000, 0))];
  atMost(12, "The daemon's CPU for 2,000 instant tickets", many.cpu, "for 200", few.cpu);
}
