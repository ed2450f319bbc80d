import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Acpmux } from "../contenders.mjs";
import { installHarnesses, linkHarnesses } from "../harnesses.mjs";
import {
  medians,
  peakMemory,
  processesWithHome,
  proportionalMemory,
  residentMemory,
  scheduling,
  sum,
  timed,
} from "../measure.mjs";
import { atMost, figure, under } from "../report.mjs";

const REQUESTS = 20;
const ROUNDS = 31;
const AGENTS = 24;
const SETTLE_MS = 30_000;
const BUDGET = { usd: 1000 };

/** A model that answers at once, which leaves the meter nothing to hide behind. It reads a new file each time. */
async function scriptedModel(folder) {
  const model = { requests: 0 };
  const server = createServer(async (request, response) => {
    if (!/\/messages(\?|$)/.test(request.url)) return void response.writeHead(404).end("{}");
    const body = await json(request);
    const number = body.tools?.length > 0 ? ++model.requests : 0;
    const isLast = number % REQUESTS === 0;
    const file = join(folder, `${number}.txt`);
    writeFileSync(file, `file ${number}\n`);
    const [block, delta] = isLast
      ? [
          { type: "text", text: "" },
          { type: "text_delta", text: "done" },
        ]
      : [
          { type: "tool_use", id: `toolu_${number}`, name: "Read", input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify({ file_path: file }) },
        ];
    const usage = { input_tokens: 100, output_tokens: 10 };
    const message = { id: `msg_${number}`, type: "message", role: "assistant", model: body.model, content: [], usage };
    const events = [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: isLast ? "end_turn" : "tool_use" }, usage },
      { type: "message_stop" },
    ];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
  }).unref();
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(model, { url: `http://127.0.0.1:${server.address().port}` });
}

/** A daemon with a scripted model of its own. */
async function launch() {
  const acpmux = new Acpmux();
  const cwd = join(acpmux.root, "project");
  mkdirSync(cwd);
  const model = await scriptedModel(cwd);
  Object.assign(acpmux.env, {
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: "dummy",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  });
  linkHarnesses(acpmux);
  await acpmux.launch();
  await acpmux.call("_acpmux/settings/set", { key: "sessions.maxLive", value: 2 * AGENTS });
  const start = (harness, budget) => acpmux.start({ cwd, harness, budget, sandbox: false, mode: "default" });
  return { acpmux, model, start };
}

/** The meter has no HOME to be found by, and is the keeper's child. */
async function meterOf(acpmux) {
  const [, keeper] = await acpmux.pids();
  const children = readFileSync(`/proc/${keeper}/task/${keeper}/children`, "utf8").trim().split(" ");
  return children.find((pid) => readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("meter.js"));
}

export async function meteredTurn() {
  const { acpmux, model, start } = await launch();
  const sessions = [await start("claude", BUDGET), await start("claude")];
  const pid = await meterOf(acpmux);
  const cpuTimes = [];
  const turnOf = (session) => async () => {
    const [requests, { cpu }] = [model.requests, scheduling(pid)];
    const time = await timed(() => acpmux.reply(session.sessionId, "Read the files."));
    assert.equal(model.requests - requests, REQUESTS);
    if (session === sessions[0]) cpuTimes.push(scheduling(pid).cpu - cpu);
    return time;
  };
  const [metered, free] = await medians(ROUNDS, sessions.map(turnOf), { warmUps: 2 });
  atMost(1.05, `A metered turn of real Claude, of ${REQUESTS} requests`, metered, "unmetered", free);
  figure("The meter's CPU time for each request", sum(cpuTimes) / cpuTimes.length / REQUESTS, "ms");
  await acpmux.stop();
}

/** Has a shell agent post to its model, as its harness would. */
async function post(acpmux, { sessionId }, megabytes) {
  const file = join(acpmux.root, "request.json");
  writeFileSync(file, JSON.stringify({ model: "claude-sonnet-4-5", padding: "x".repeat(megabytes * 1e6) }));
  const reply = await acpmux.reply(sessionId, `curl -s --data-binary @${file} "$ANTHROPIC_BASE_URL/v1/messages"`);
  assert.match(reply, /message_stop/);
}

export async function meteredMemory() {
  const [metered, free] = [await launch(), await launch()];
  const addSession = async ({ acpmux, start }, budget) => {
    const session = await start("shell", budget);
    await post(acpmux, session, 0.1);
    return session;
  };
  const first = await addSession(metered, BUDGET);
  await addSession(free);
  const pid = await meterOf(metered.acpmux);
  const surplus = () => {
    const [more, less] = [metered, free].map(({ acpmux }) =>
      sum(processesWithHome(acpmux.root).map((each) => proportionalMemory(each.pid))),
    );
    return more + proportionalMemory(pid) - less;
  };
  await sleep(SETTLE_MS);
  figure("The meter's own memory, once for all sessions", proportionalMemory(pid), "MiB");
  const withOne = surplus();
  for (let added = 0; added < AGENTS; added++) await Promise.all([addSession(metered, BUDGET), addSession(free)]);
  await sleep(SETTLE_MS);
  under(5, `The memory that metering adds to each of ${AGENTS} more sessions`, (surplus() - withOne) / AGENTS, "MiB");

  // Linux then measures the peak afresh.
  writeFileSync(`/proc/${pid}/clear_refs`, "5");
  const before = residentMemory(pid);
  await post(metered.acpmux, first, 20);
  under(10, "What a 20 MB request adds to the meter at its peak", peakMemory(pid) - before, "MiB");
}

export async function meter() {
  installHarnesses();
  await meteredTurn();
  await meteredMemory();
}
