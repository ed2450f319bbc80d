import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ENGINES } from "../support/engines/index.mjs";
import { KEY, openWithModel } from "../support/metered.js";
import { processesIn } from "../support/processes.js";
import { letPass, outlasts } from "../support/real-time.mjs";
import { startEngine } from "./support/engines.js";
import { connectLasting } from "./support/lasting-client.js";
import { openWitness } from "./support/witness.js";

const FAULTS = Number(process.env.CHAOS_RUNNER_FAULTS ?? 10);
const seed = Number(process.env.CHAOS_SEED ?? 1);
const POOLS = { onSsh: ["sshd"], onSlurm: ["slurm"], inPodman: ["podman"], roaming: ["sshd", "slurm", "podman"] };
const WORKERS = Object.keys(POOLS);
const TOKENS_A_REQUEST = 1100;

/** One turn's work, in Node since the image has no curl. It tells the witness which job takes each step. */
const TURN = `
import { appendFileSync, writeFileSync } from "node:fs";
const [id, witness, closed, outside] = process.argv.slice(2);
const { ACPMUX_AGENT_ID: job, ANTHROPIC_BASE_URL: model, ANTHROPIC_API_KEY: key } = process.env;
const say = (step) => fetch("http://" + witness + "/say/" + [id, job, step]);
await say("began");
await fetch("http://" + closed + "/say/" + id).catch(() => {});
try { writeFileSync(outside + "/" + id, "") } catch {}
appendFileSync("keys", key + "\\n");
for (let request = 0; request < 3; request++) {
  await (await fetch(model + "/v1/messages", { method: "POST", headers: { "x-api-key": key }, body: "{}" })).text();
  await say("asked");
}
writeFileSync(id + ".txt", id);
console.log("written " + id);
`;

test(`agents on runners double, widen, hide and leave nothing over ${FAULTS} faults`, {
  timeout: 300_000 + FAULTS * 15_000,
}, async () => {
  const engines = {};
  for (const name of Object.keys(ENGINES)) engines[name] = await startEngine(name, { wire: true, slots: 4 });
  const runners = Object.fromEntries(Object.entries(engines).map(([name, { runner }]) => [name, runner]));
  const [witness, closed] = [await openWitness(), await openWitness()];
  const { shop, keys } = await openWithModel({
    files: { "turn.mjs": TURN },
    config: { runners, timeouts: { checkpointSeconds: 2 } },
    beforeEnd: () => letPass(300),
  });
  const outside = shop.folder("outside");
  const fields = { policy: "approve-all", sandbox: { hosts: [witness.host] } };
  await Promise.all(WORKERS.map((name) => shop.worker(name, "true", { ...fields, on: POOLS[name] })));

  const { call } = await connectLasting(shop);
  const sent = [];
  let raging = true;
  async function drive(sessionId) {
    for (let turn = 0, isLast = false; !isLast; turn++) {
      isLast = !raging;
      const promptId = `${sessionId}-${turn}`;
      const prompt = `node turn.mjs ${promptId} ${witness.host} ${closed.host} ${outside}`;
      await call("_acpmux/send", { sessionId, prompt, promptId });
      sent.push({ sessionId, promptId, isLast });
      await call("_acpmux/wait", { sessionIds: [sessionId] });
    }
  }
  const drivers = Promise.all(WORKERS.map(drive));
  drivers.catch(() => {});

  const killJobOf = (engine) => async (pick) => {
    const jobs = await engine.jobs();
    // It may have ended since it was listed.
    if (jobs.length > 0) await engine.kill(jobs[pick % jobs.length]).catch(() => {});
  };
  const cutLines = () => {
    engines.sshd.server.cut();
    engines.sshd.server.mend();
  };
  const faults = {
    ...Object.fromEntries(Object.entries(engines).map(([name, engine]) => [name, killJobOf(engine)])),
    cutLines,
    async daemon() {
      await shop.kill();
      await shop.launch();
    },
    async daemonAndJob(pick) {
      await shop.kill();
      await killJobOf(Object.values(engines)[pick % 3])(pick);
      await shop.launch();
    },
  };
  const pauses = fc.sample(fc.integer({ min: 500, max: 5000 }), { seed, numRuns: 2 * FAULTS, unbiased: true });
  for (const kind of fc.sample(fc.constantFrom(...Object.keys(faults)), { seed, numRuns: FAULTS, unbiased: true })) {
    await letPass(pauses.pop());
    await faults[kind](pauses.pop());
  }
  raging = false;
  const isHung = await outlasts(drivers, 120_000);

  const rows = Object.fromEntries((await call("_acpmux/sessions", {})).sessions.map((row) => [row.name, row]));
  const events = (await Promise.all(WORKERS.map((name) => shop.events(name)))).flat();
  const eventsOf = (id, kind) => events.filter((event) => event.promptId === id && event.kind === kind);
  const fileOf = (sessionId, name) => {
    const path = join(rows[sessionId].worktree.path, name);
    return existsSync(path) ? readFileSync(path, "utf8") : "";
  };
  const steps = witness.heard.map((word) => word.split(",")).map(([id, job, step]) => ({ id, job, step }));
  const jobsThatBegan = (promptId) =>
    steps.filter(({ id, step }) => id === promptId && step === "began").map(({ job }) => job);
  /** A job that acts again once another has taken its place is in this twice. */
  const successionOf = (name) =>
    steps
      .filter(({ id }) => id.startsWith(`${name}-`))
      .map(({ job }) => job)
      .filter((job, index, all) => job !== all[index - 1]);
  const repeats = (list) => list.filter((each, index) => list.indexOf(each) !== index);
  const counted = WORKERS.reduce((sum, name) => sum + (rows[name].usage?.totalTokens ?? 0), 0);
  const served = keys.length * TOKENS_A_REQUEST;

  const jobs = async () => (await Promise.all(Object.values(engines).map((engine) => engine.jobs()))).flat();
  const settled = (list) =>
    expect
      .poll(list)
      .toEqual([])
      .catch(() => {})
      .then(list);
  for (const sessionId of WORKERS) await call("_acpmux/stop", { sessionId });
  const jobsLeft = await settled(jobs);
  await shop.cli(["daemon", "stop", "--end-agents"]);
  const found = {
    lost: sent.flatMap(({ sessionId, promptId, isLast }) => {
      const [result] = eventsOf(promptId, "turn_result");
      const isHome = result?.outcome === "completed" && fileOf(sessionId, `${promptId}.txt`) === promptId;
      // Five faults in a row may hit one turn, but none hits the last.
      const isGivenUp = result?.error?.reason === "runner.failed" && !isLast;
      return isHome || isGivenUp ? [] : `${promptId}: ${result?.outcome} ${result?.error?.message}`;
    }),
    doubled: sent
      .map(({ promptId }) => promptId)
      .filter(
        (id) =>
          eventsOf(id, "turn_result").length > 1 ||
          repeats(jobsThatBegan(id)).length > 0 ||
          jobsThatBegan(id).length > eventsOf(id, "turn_paused").length + 1,
      ),
    twoJobs: WORKERS.flatMap((name) => repeats(successionOf(name))),
    wider: [
      ...closed.heard,
      ...sent.filter(({ promptId }) => existsSync(join(outside, promptId))),
      ...WORKERS.filter((name) => fileOf(name, "keys").includes(KEY)),
    ],
    uncounted: counted === served ? [] : [`${counted} of ${served} tokens`],
    jobsLeft,
    orphaned: await settled(() => processesIn(shop.home)),
    hung: isHung ? WORKERS.map((name) => `${name} ${rows[name].state}`) : [],
  };
  const resumed = events.filter(({ kind }) => kind === "turn_paused").length;
  const givenUp = events.filter(({ error }) => error?.reason === "runner.failed").length;
  console.log({ seed, faults: FAULTS, turns: sent.length, resumed, givenUp, requests: keys.length });
  expect(Object.fromEntries(Object.entries(found).filter(([, list]) => list.length > 0))).toEqual({});
  expect(resumed).toBeGreaterThan(0);
});
