import assert from "node:assert/strict";
import { setup as buildRelease, releasedBin } from "../../test/released/build.mjs";
import { Acpmux } from "../contenders.mjs";
import { atMost } from "../report.mjs";

const WORKERS = 30;
const APART_MS = 300;

/** Each tool call is one model request, and its result is what the model has to read. */
async function supervise(acpmux, way) {
  for (const limit of ["maxChildren", "maxRunning"])
    await acpmux.call("_acpmux/settings/set", { key: `agents.subsessions.${limit}`, value: WORKERS });
  const { sessionId } = await acpmux.start({ name: "lead" });
  const lead = await acpmux.connect({
    ACPMUX_SESSION_ID: sessionId,
    ACPMUX_SESSION_TOKEN: await acpmux.reply("lead", "token"),
  });
  const names = Array.from({ length: WORKERS }, (_, index) => `worker-${index}`);
  for (const name of names) await lead.call("_acpmux/start", { name });
  for (const [index, name] of names.entries())
    await lead.call("_acpmux/subsession/send", { sessionId: name, text: `work ${(index + 2) * APART_MS}` });
  const bill = { requests: 0, bytes: 0 };
  const replies = await way(names, async (tool, params) => {
    const result = await lead.call(`_acpmux/subsession/${tool}`, params);
    bill.requests++;
    bill.bytes += Buffer.byteLength(JSON.stringify(result));
    return result;
  });
  assert.equal(replies.filter((reply) => reply.includes("they pass")).length, WORKERS);
  return bill;
}

/** It names only the workers that are left, which is the cheapest way that 0.1.0 has. */
async function waitAndGet(names, call) {
  const replies = [];
  for (let left = names; left.length > 0; ) {
    const { sessions } = await call("wait", { sessionIds: left });
    const done = sessions.filter(({ state }) => state === "idle").map(({ name }) => name);
    for (const sessionId of done) replies.push((await call("get", { sessionId })).lastReply);
    left = left.filter((name) => !done.includes(name));
  }
  return replies;
}

async function waitSince(names, call) {
  const replies = [];
  for (let since = 0; replies.length < names.length; ) {
    const { cursor, sessions } = await call("wait", { since });
    replies.push(...sessions.flatMap(({ reply }) => reply ?? []));
    since = cursor;
  }
  return replies;
}

export async function lead() {
  await buildRelease();
  const ours = await supervise(await new Acpmux().launch(), waitSince);
  const released = await supervise(await new Acpmux(releasedBin("0.1.0")).launch(), waitAndGet);
  atMost(
    0.2,
    "What a lead reads to see 30 workers to the end",
    ours.bytes / 1000,
    "0.1.0",
    released.bytes / 1000,
    "kB",
  );
  atMost(0.5, "Its model requests", ours.requests, "0.1.0", released.requests, "requests");
}
