import { expect, test } from "vitest";
import { failureOf } from "../../src/harness/failure.js";
import { puppetHarness, startRig } from "../support/rig.js";

const HARNESSES = {
  codex: puppetHarness("codex", "read-only"),
  gemini: puppetHarness("gemini", "default"),
  opencode: puppetHarness("opencode", "acpmux-ask,build"),
};

async function unmetered(fields, prepare = (_agent) => {}) {
  const rig = await startRig({ harnesses: HARNESSES });
  rig.onPuppet = prepare;
  await rig.set("sessions.meter", "off");
  return { rig, agent: await (await rig.start("a", { prompt: "hold", ...fields })).prompted() };
}

const fromSdk = (agent, message) =>
  agent.send({ method: "_claude/sdkMessage", params: { sessionId: agent.sessionId, message } });
const tally = (agent, inputTokens, outputTokens) =>
  fromSdk(agent, { type: "result", usage: {}, modelUsage: { large: { inputTokens, outputTokens } } });
const threadIs = (agent, type) =>
  agent.update({ sessionUpdate: "session_info_update", _meta: { codex: { threadStatus: { type } } } });

test("Claude's turn counts as the change in its running total, which has its subagents' output", async () => {
  const { rig, agent } = await unmetered({});
  const usage = { input_tokens: 1000, output_tokens: 1 };
  fromSdk(agent, { type: "assistant", parent_tool_use_id: "task", message: { id: "one", usage } });
  await agent.spend(500);
  tally(agent, 1500, 20_000);
  await agent.spend(500, 0.3);
  agent.endTurn({ stopReason: "end_turn", usage: { inputTokens: 500, outputTokens: 10 } });
  expect((await rig.inState("a", "idle")).usage).toEqual({
    ...{ inputTokens: 1500, outputTokens: 20_000, totalTokens: 21_500 },
    cost: { amount: 0.3, currency: "USD" },
  });
  tally(agent, 2000, 20_100);
  await agent.sync();
  expect((await rig.row("a")).usage).toMatchObject({ inputTokens: 2000, outputTokens: 20_100 });
});

test("a pause leaves Claude's own cost, and an estimate only for the request that it cut off", async () => {
  const { rig, agent } = await unmetered({ budget: { usd: 0.9 } });
  agent.handlers["session/cancel"] = async () => {
    tally(agent, 100_000, 0);
    await agent.spend(100_000, 0.45);
    agent.endTurn({ stopReason: "cancelled" });
  };
  await agent.spend(100_000);
  await agent.spend(100_000);
  expect(await rig.rowWhen("a", ({ queued }) => queued)).toMatchObject({
    paused: { reason: "budget" },
    usage: { totalTokens: 200_000, cost: { amount: 0.95 }, estimated: true },
  });
});

test("Gemini's thinking counts as output, at its model's published price", async () => {
  const { rig, agent } = await unmetered({ harness: "gemini" });
  const usage = { inputTokens: 1e6, outputTokens: 1e5, thoughtTokens: 9e5, totalTokens: 1.1e6 };
  agent.endTurn({ stopReason: "end_turn", usage, _meta: { quota: { model_usage: [{ model: "gemini-2.5-flash" }] } } });
  expect((await rig.inState("a", "idle")).usage).toMatchObject({ outputTokens: 1e6, cost: { amount: 2.8 } });
});

test("OpenCode's cost of 0 is not taken for free", async () => {
  const { rig, agent } = await unmetered({ harness: "opencode" });
  agent.update({ sessionUpdate: "usage_update", used: 1e5, size: 1e9, cost: { amount: 0, currency: "USD" } });
  agent.endTurn({ stopReason: "end_turn", usage: { inputTokens: 1e5, outputTokens: 1e4 } });
  expect((await rig.inState("a", "idle")).usage).toMatchObject({ cost: { amount: 0.75 }, estimated: true });
});

test("Codex is working while it goes on with no turn open, between its steps too, and its budget ends that", async () => {
  const { rig, agent } = await unmetered({ harness: "codex", budget: { tokens: 1000 } });
  threadIs(agent, "active");
  agent.endTurn();
  expect((await rig.rowWhen("a", ({ lastTurn }) => lastTurn)).state).toBe("working");
  threadIs(agent, "idle");
  await agent.sync();
  expect((await rig.row("a")).state).toBe("working");
  await rig.inState("a", "idle");
  threadIs(agent, "active");
  await rig.inState("a", "working");
  void agent.spend(2000);
  await agent.gone();
  expect(await rig.pending()).toMatchObject([{ kind: "budget" }]);
});

test("a steer is sent again with the rest of a paused turn, over a crash", async () => {
  const { rig, agent } = await unmetered({ budget: { tokens: 1000 } }, ({ handlers }) =>
    Object.assign(handlers, {
      initialize: () => ({ protocolVersion: 1, _meta: { steering: { supported: true } } }),
      "_session/steering": () => ({ outcome: "injected" }),
    }),
  );
  await rig.person.call("_acpmux/send", { sessionId: "a", prompt: "Keep the table.", now: true });
  await rig.rowWhen("a", ({ queued }) => queued === 0);
  await agent.spend(2000);
  await rig.rowWhen("a", ({ queued }) => queued === 1);
  await rig.kill();
  await rig.launch();
  await rig.person.call("_acpmux/set_budget", { sessionId: "a", budget: null });
  expect((await agent.prompted(2)).prompts[1]).toMatch(
    /Go on from where you were.*From the user:\s+Keep the table\.$/s,
  );
});

test("Claude's weekly limit fails the turn at once, with its reset time and its window", async () => {
  const { rig, agent } = await unmetered({ retry: true });
  const resetsAt = Math.floor(Date.now() / 1000) + 80 * 3600;
  const rate_limit_info = { status: "rejected", rateLimitType: "seven_day", resetsAt };
  fromSdk(agent, { type: "rate_limit_event", rate_limit_info });
  agent.failTurn("You've hit your weekly limit");
  expect(await rig.inState("a", "failed")).toMatchObject({
    lastTurn: { error: { kind: "quota", resetsAt: resetsAt * 1000 } },
    limits: [{ window: "7d", usedPercent: 100 }],
  });
});

test.each([
  ["overloaded", "API Error: 529 Overloaded"],
  ["rate_limit", "API Error: 429"],
  ["network", "stream disconnected before completion: error sending request"],
  ["network", "API Error: 502 acpmux could not reach localhost:429: refused"],
])("on extra usage, a failure of kind %s is tried again in seconds", async (reason, words) => {
  const { rig, agent } = await unmetered({ retry: true });
  const limit = { status: "rejected", overageStatus: "allowed", resetsAt: Date.now() / 1000 + 4 * 3600 };
  agent.update({ sessionUpdate: "usage_update", used: 9, size: 99, _meta: { "_claude/rateLimit": limit } });
  agent.failTurn(words);
  const { paused, usage } = await rig.rowWhen("a", (row) => row.paused);
  expect([paused.reason, paused.until < Date.now() + 10_000, usage]).toEqual([reason, true, null]);
});

test("a reset time is read with its date, with or without a year", () => {
  const read = (when) => failureOf(`You've hit your weekly limit · resets ${when}`).resetsAt;
  expect(read("Jan 1, 2099, 2pm (UTC)")).toBe(Date.UTC(2099, 0, 1, 14));
  for (const when of ["Jan 2, 2:30pm (UTC)", "Jan 2 at 2:30pm (UTC)"]) {
    expect(new Date(read(when)).toISOString()).toContain("-01-02T14:30");
    expect(read(when)).toBeGreaterThan(Date.now() - 60_000);
  }
  expect(failureOf("API Error: Connection error.", "overloaded").kind).toBe("network");
});
