import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Acpmux } from "../contenders.mjs";
import { median, medians, peakMemory, sum, timed } from "../measure.mjs";
import { atMost, figure, under } from "../report.mjs";

const SESSIONS = 1500;
const STREAMING = 100;
const MB_PER_MIB = 1.048576;

async function startMany(acpmux, count, fields) {
  const rows = [];
  while (rows.length < count) {
    const batch = Array.from({ length: Math.min(20, count - rows.length) }, () =>
      acpmux.start({ harness: "light", ...fields }),
    );
    rows.push(...(await Promise.all(batch)));
  }
  return rows;
}

/** Returns a function that times one answer, from the parent's call until the child's process has read it. */
async function family(acpmux) {
  await acpmux.call("_acpmux/settings/set", { key: "agents.subsessions.answerQuestions", value: true });
  const replyOf = async (sessionId) => {
    await acpmux.call("_acpmux/wait", { sessionIds: [sessionId] });
    return (await acpmux.call("_acpmux/last", { sessionId })).text;
  };
  const { sessionId } = await acpmux.start({ name: "parent", prompt: "token" });
  const parent = await acpmux.connect({ ACPMUX_SESSION_ID: sessionId, ACPMUX_SESSION_TOKEN: await replyOf("parent") });
  await acpmux.start({ name: "child", parent: "parent" });
  return async () => {
    await acpmux.call("_acpmux/send", { sessionId: "child", prompt: "ask" });
    const { sessions } = await parent.call("_acpmux/subsession/wait", { sessionIds: ["child"] });
    const [{ permissionId }] = sessions[0].questions;
    // At any moment of the daemon's work, and not always just after it has answered.
    await sleep(5 + Math.random() * 20);
    const sent = process.hrtime.bigint();
    await parent.call("_acpmux/subsession/answer", { sessionId: "child", permissionId, answers: { q1: "yes" } });
    return Number(BigInt(await replyOf("child")) - sent) / 1e6;
  };
}

export async function crowd() {
  const acpmux = await new Acpmux().launch();
  const answer = await family(acpmux);
  const [idle] = await medians(201, [answer], { warmUps: 50 });

  const teams = { hundred: 100, thousand: 1000 };
  for (const [name, size] of Object.entries(teams)) {
    await acpmux.start({ harness: "light", name });
    await startMany(acpmux, size, { parent: name });
  }
  const roots = await startMany(acpmux, SESSIONS - (await acpmux.call("_acpmux/status")).agents, {});
  assert.equal((await acpmux.call("_acpmux/status")).agents, SESSIONS);

  const viewer = await acpmux.connect();
  viewer.watch({}, () => {});
  let characters = 0;
  const streaming = roots.slice(0, STREAMING);
  for (const { sessionId } of streaming) {
    viewer.follow(sessionId, 0, ({ update }) => {
      characters += update?.content.text.length ?? 0;
    });
    await acpmux.call("_acpmux/send", { sessionId, prompt: "stream" });
  }
  await sleep(5000);
  characters = 0;
  const times = [];
  const elapsed = await timed(async () => {
    for (let round = 0; round < 1001; round++) times.push(await answer());
  });
  figure(
    "1,500 live sessions, 100 streaming: chunks delivered",
    characters / "a token ".length / (elapsed / 1000),
    "a second",
  );
  under(300, "The peak memory of daemon and keeper", sum((await acpmux.pids()).map(peakMemory)) * MB_PER_MIB, "MB");
  atMost(10, "A parent's answer reaches its child", median(times), "idle", idle);
  for (const { sessionId } of streaming) await acpmux.call("session/cancel", { sessionId });

  const narrowing = (sessionId) => async () => {
    await acpmux.call("_acpmux/set_mode", { sessionId, mode: "edit", tree: true });
    return timed(() => acpmux.call("_acpmux/set_mode", { sessionId, mode: "ask" }));
  };
  const [large, small] = await medians(11, [narrowing("thousand"), narrowing("hundred")]);
  assert((await acpmux.call("_acpmux/sessions")).sessions.every(({ modeRank }) => modeRank === "asking"));
  atMost(10, "Narrowing 1,000 live descendants", large, "100", small);
}
