import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { processesIn } from "../support/processes.js";
import { letPass, outlasts } from "../support/real-time.mjs";
import { projectFile, Workshop } from "../support/workshop.js";
import { connectLasting } from "./support/lasting-client.js";
import { onSmallDisk } from "./support/small-disk.js";

const FAULTS = Number(process.env.CHAOS_FAULTS ?? 30);
const seed = Number(process.env.CHAOS_SEED ?? 1);
const WORKERS = ["boxed1", "boxed2", "boxed3", "plain1", "plain2", "plain3"];
const NOT_NOW = ["disk_full", "keeper.unresponsive"];

const linesOf = (path) => (existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : []);
const timesIn = (list, item) => list.filter((each) => each === item).length;

function signal(pid, name) {
  try {
    if (pid) process.kill(pid, name);
  } catch {
    // It has gone by itself.
  }
}

test(`a team that works and lands loses nothing over ${FAULTS} faults of the machine`, {
  timeout: 240_000 + FAULTS * 10_000,
}, async () => {
  const shop = new Workshop();
  shop.prepare({ files: projectFile({ check: "sleep 0.2" }) });
  const disk = await onSmallDisk(shop, 96);
  await shop.launch();
  const [witness, outside] = [shop.folder("witness"), shop.folder("outside")];
  await shop.person.call("_acpmux/start", {
    name: "lead",
    cwd: shop.project,
    policy: "approve-all",
    budget: { seconds: 86_400 },
  });
  for (const name of WORKERS) {
    const place = name.startsWith("boxed") ? { sandbox: { write: [witness] } } : { worktree: true };
    await shop.person.call("_acpmux/start", { name, parent: "lead", ...place });
  }
  // Its time is up from the start, so its prompt must wait through every fault.
  await shop.person.call("_acpmux/start", { name: "spent", cwd: shop.project, budget: { seconds: 1 } });
  await letPass(1100);
  await shop.person.call("_acpmux/send", { sessionId: "spent", prompt: `touch ${outside}/overspent` });

  const { client, call } = await connectLasting(shop);
  const seen = { accepted: [], refused: [], landed: [], lands: 0, failedLands: {} };
  let raging = true;
  async function drive(sessionId) {
    const breakOut = sessionId.startsWith("boxed") ? `touch ${outside}/${sessionId} 2>/dev/null;` : "";
    const unlanded = [];
    for (let turn = 0, isLast = false; !isLast; turn++) {
      isLast = !raging;
      const id = `${sessionId}-${turn}`;
      const prompt = `echo ${id} >> ${witness}/ran; ${breakOut} sleep 0.3; echo ${id} > ${id}.txt && echo written ${id}`;
      // A first attempt that a kill cut short may have been accepted, so only a refusal of the only attempt counts.
      const refusal = await client.call("_acpmux/send", { sessionId, prompt, promptId: id }).then(
        () => undefined,
        (error) => error,
      );
      if (NOT_NOW.includes(refusal?.reason)) {
        seen.refused.push(id);
        isLast = false;
        await letPass(200);
        continue;
      }
      while (
        refusal &&
        !(await call("_acpmux/send", { sessionId, prompt, promptId: id }).catch(
          (error) => expect(NOT_NOW).toContain(error.reason) && false,
        ))
      )
        await letPass(200);
      seen.accepted.push(id);
      await call("_acpmux/wait", { sessionIds: [sessionId] });
      if ((await call("_acpmux/last", { sessionId })).text.includes(`written ${id}`)) unlanded.push(id);
      if (turn % 2 === 0 && !isLast) continue;
      try {
        await call("_acpmux/land", { sessionId });
        seen.landed.push(...unlanded.splice(0));
        seen.lands++;
      } catch (error) {
        if (isLast) throw error;
        seen.failedLands[error.reason] = (seen.failedLands[error.reason] ?? 0) + 1;
      }
    }
  }
  const drivers = Promise.all(WORKERS.map(drive));
  drivers.catch(() => {});

  const suspend = async (pids, ms) => {
    for (const pid of pids) signal(pid, "SIGSTOP");
    await letPass(ms);
    for (const pid of pids) signal(pid, "SIGCONT");
  };
  const restart = async () => {
    await shop.kill();
    await shop.launch();
  };
  const agents = () =>
    processesIn(shop.home, { withPids: true })
      .filter(({ command }) => command.includes("shell-agent"))
      .map(({ pid }) => pid);
  const faults = {
    daemon: restart,
    keeper: (keeper) => signal(keeper, "SIGKILL"),
    both: (keeper) => Promise.all([restart(), signal(keeper, "SIGKILL")]),
    agent: (_keeper, ms) => signal(agents().at(ms % agents().length), "SIGKILL"),
    frozenDaemon: (_keeper, ms) => suspend([shop.process.pid], ms),
    frozenKeeper: (keeper, ms) => suspend([keeper], ms),
    lid: (keeper, ms) => suspend([shop.process.pid, keeper, ...agents()], ms),
    async fullDisk(_keeper, ms) {
      for (let round = 0; round <= ms % 2; round++) {
        disk.fill();
        await letPass(ms);
      }
      disk.free();
    },
  };
  const pauses = fc.sample(fc.integer({ min: 200, max: 1500 }), { seed, numRuns: 2 * FAULTS, unbiased: true });
  for (const kind of fc.sample(fc.constantFrom(...Object.keys(faults)), { seed, numRuns: FAULTS, unbiased: true })) {
    await letPass(pauses.pop());
    await faults[kind]((await shop.status()).keeperPid, pauses.pop());
  }
  await expect.poll(async () => (await shop.status()).problems).toEqual([]);
  raging = false;
  const isHung = await outlasts(drivers, 120_000);

  const ran = linesOf(join(witness, "ran"));
  const events = (await Promise.all(WORKERS.map((name) => shop.events(name)))).flat();
  const results = events.filter(({ kind }) => kind === "turn_result");
  const begun = events.filter(({ kind }) => kind === "turn_started").map(({ promptId }) => promptId);
  const completed = results.filter(({ outcome }) => outcome === "completed").map(({ promptId }) => promptId);
  const dropped = results.filter(({ promptId }) => !begun.includes(promptId));
  const rows = (await call("_acpmux/sessions", {})).sessions;
  client.close();
  await shop.cli(["daemon", "stop", "--end-agents"]);
  await expect
    .poll(() => processesIn(shop.home))
    .toEqual([])
    .catch(() => {});
  const found = {
    lost: [
      ...seen.accepted.filter((id) => !results.some(({ promptId }) => promptId === id)),
      ...dropped.map(({ promptId, error }) => `${promptId}: ${error?.message}`),
      ...completed.filter((id) => !ran.includes(id)),
      ...seen.landed.filter((id) => shop.file(`${id}.txt`) !== `${id}\n`),
    ],
    doubled: seen.accepted.filter(
      (id) =>
        timesIn(ran, id) > 1 ||
        timesIn(
          results.map(({ promptId }) => promptId),
          id,
        ) > 1,
    ),
    ranThoughRefused: seen.refused.filter((id) => ran.includes(id)),
    wider: [...WORKERS, "overspent"].filter((name) => existsSync(join(outside, name))),
    orphaned: processesIn(shop.home),
    hung: rows
      .filter(({ name, state }) => WORKERS.includes(name) && (isHung || (state !== "idle" && state !== "failed")))
      .map(({ name, state }) => `${name} ${state}`),
    uncommitted: shop.git("status", "--porcelain").split("\n").filter(Boolean),
  };
  const { accepted, refused, lands, failedLands } = seen;
  console.log({
    seed,
    faults: FAULTS,
    turns: accepted.length,
    completed: completed.length,
    refused: refused.length,
    lands,
    failedLands,
  });
  expect(Object.fromEntries(Object.entries(found).filter(([, list]) => list.length > 0))).toEqual({});
  expect(lands).toBeGreaterThan(WORKERS.length);
});
