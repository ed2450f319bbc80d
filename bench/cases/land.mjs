import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { setup as buildReleases, releasedBin } from "../../test/released/build.mjs";
import { Acpmux } from "../contenders.mjs";
import { medians, peakMemory, residentMemory, scheduling, timed } from "../measure.mjs";
import { makeProject, pathOf } from "../project.mjs";
import { atMost, under } from "../report.mjs";

const WORKERS = 32;

async function readyWorker(acpmux, project, name, file = name) {
  const { cwd } = await acpmux.start({ name, cwd: project, worktree: true, harness: "shell", policy: "approve-all" });
  await acpmux.reply(name, "true");
  writeFileSync(join(cwd, file), `${name}\n`);
  await acpmux.call("_acpmux/digest", { sessionId: name });
}

export async function land() {
  const acpmux = await new Acpmux().launch();
  under(4, `The checks for ${WORKERS} ready workers`, await checksFor(acpmux, "good"), "checks");
  under(15, "The same with one bad worker among them", await checksFor(acpmux, "mixed", 21), "checks");
  await warmLand(acpmux);
  await acpmux.stop();
  buildReleases();
  const [ours, released] = [await largeLand(new Acpmux()), await largeLand(new Acpmux(releasedBin("0.2.0")))];
  atMost(0.1, "The daemon's CPU for a one-file land among 100,000 files", ours.cpu, "0.2.0", released.cpu);
  atMost(0.1, "The memory that this land adds", ours.memory, "0.2.0", released.memory, "MiB");
}

async function checksFor(acpmux, name, bad) {
  const log = join(acpmux.root, `${name}.log`);
  const check = `echo >> ${log}; sleep 1; test ! -e bad`;
  const project = await makeProject(acpmux, name, 100, { ".acpmux.json": JSON.stringify({ setup: "true", check }) });
  const names = Array.from({ length: WORKERS }, (_, number) => `${name}${number}`);
  for (const [number, each] of names.entries()) await readyWorker(acpmux, project, each, number === bad ? "bad" : each);
  const outcomes = await Promise.allSettled(names.map((sessionId) => acpmux.call("_acpmux/land", { sessionId })));
  assert.deepEqual(
    outcomes.flatMap(({ status }, number) => (status === "rejected" ? number : [])),
    bad ? [bad] : [],
  );
  return readFileSync(log).length;
}

/** The setup takes long, reads a lock file, and makes 10,000 files. */
async function warmLand(acpmux) {
  const setup = "cat deps.lock; sleep 3; mkdir modules; cd modules; seq 10000 | xargs touch";
  const files = {
    "deps.lock": "",
    ".gitignore": "modules/\n",
    ".acpmux.json": JSON.stringify({ setup, check: "sleep 5" }),
  };
  const project = await makeProject(acpmux, "warm", 1000, files);
  let count = 0;
  const landOne = async () => {
    const sessionId = `warm${++count}`;
    await readyWorker(acpmux, project, sessionId, pathOf(count));
    return timed(() => acpmux.call("_acpmux/land", { sessionId }));
  };
  const [ours, bare] = await medians(5, [landOne, () => timed(() => promisify(execFile)("sh", ["-c", "sleep 5"]))]);
  atMost(1.3, "A land whose dependencies are unchanged", ours, "its bare check", bare);
}

async function largeLand(acpmux) {
  await acpmux.launch();
  const project = await makeProject(acpmux, "large", 100_000, { ".acpmux.json": JSON.stringify({ check: "true" }) });
  await readyWorker(acpmux, project, "worker", pathOf(0));
  const [pid] = await acpmux.pids();
  // The kernel then counts the peak from here.
  writeFileSync(`/proc/${pid}/clear_refs`, "5");
  const before = { cpu: scheduling(pid).cpu, memory: residentMemory(pid) };
  assert.equal((await acpmux.call("_acpmux/land", { sessionId: "worker" })).kept, undefined);
  const used = { cpu: scheduling(pid).cpu - before.cpu, memory: peakMemory(pid) - before.memory };
  await acpmux.stop();
  return used;
}
