import { expect, test } from "vitest";
import { readAmount } from "../../src/protocol/budgets.js";
import { reasonOf } from "../support/daemon.js";
import { puppetHarness, startRig } from "../support/rig.js";

const setBudget = (client, sessionId, budget) => client.call("_acpmux/set_budget", { sessionId, budget });
const paused = (rig, name) => rig.rowWhen(name, (row) => row.paused && row.queued > 0);

test("amounts are read as people write them, and a bare number is refused", () => {
  expect(["$5", "$0.50", "5$", "2M", "500k", "90m", "8h"].map(readAmount)).toEqual([
    { usd: 5 },
    { usd: 0.5 },
    { usd: 5 },
    { tokens: 2e6 },
    { tokens: 5e5 },
    { seconds: 5400 },
    { seconds: 28_800 },
  ]);
  expect(["", "0", "50", "$", "$0", "-1h", "5x", "1constructor"].map(readAmount).filter(Boolean)).toEqual([]);
});

test("at its budget a tree pauses, keeps its queues over a crash, asks once, and goes on when that is raised", async () => {
  const rig = await startRig();
  const lead = await (await rig.start("lead", { prompt: "hold", budget: { tokens: 1000 } })).prompted();
  await (await rig.child(lead, "gone")).spend(600);
  await rig.person.call("_acpmux/remove", { sessionId: "gone" });
  const worker = await rig.child(lead, "worker");
  await rig.person.call("_acpmux/send", { sessionId: "worker", prompt: "queued" });
  await worker.spend(500);
  await Promise.all([paused(rig, "lead"), rig.rowWhen("worker", ({ queued }) => queued === 2)]);
  await rig.kill();
  await rig.launch();
  await rig.person.call("_acpmux/start", { name: "late", parent: "lead", prompt: "hello" });
  expect(await rig.row("late")).toMatchObject({ paused: { reason: "budget" }, live: false });
  const [request, ...others] = await rig.pending();
  expect([request.kind, request.sessionName, others, await rig.events("worker", "turn_result")]).toEqual([
    "budget",
    "lead",
    [],
    [],
  ]);
  for (const client of [rig.local, rig.as(lead)]) {
    expect(await reasonOf(rig.respond(client, request, { optionId: "raise" }))).toBe("permission.person_required");
    expect(await reasonOf(setBudget(client, "lead", null))).toBe("permission.person_required");
  }
  await rig.cli(["allow", "lead"], { person: true });
  expect((await worker.prompted(3)).prompts).toEqual([
    "hold",
    expect.stringContaining("Go on from where you were"),
    "queued",
  ]);
  await (await rig.agent("late")).prompted();
  expect(await rig.row("lead")).toMatchObject({ budget: { tokens: 2100 }, paused: null });
  expect((await rig.cli(["audit", "lead"])).stdout).toContain("Budget set to 2,100 tokens by the person");
});

test("dollars are estimated while a turn runs, until the harness's own figure replaces them", async () => {
  const rig = await startRig();
  await rig.cli(["new", "-d", "-n", "api", "--budget", "$5", "--budget", "8h", "hold"]);
  const api = await (await rig.agent("api")).prompted();
  await api.spend(100_000);
  expect((await rig.cli(["ls"])).stdout).toContain("~$0.50");
  await api.spend(100_000, 0.2);
  expect((await rig.row("api")).usage.cost.amount).toBe(0.2);
  await api.spend(1_000_000);
  expect(await paused(rig, "api")).toMatchObject({ budget: { usd: 5, seconds: 28_800 }, waitingOn: "budget" });
  await rig.cli(["session", "set", "api", "--budget", "$20"], { person: true });
  await api.prompted(2);
  expect(await rig.pending()).toEqual([]);
});

test("a session lowers its descendants' budgets, and nobody else's", async () => {
  const rig = await startRig();
  const lead = await rig.start("lead");
  const worker = await rig.child(lead, "worker", { budget: { tokens: 500 } });
  expect((await setBudget(rig.as(lead), "worker", { tokens: 400, usd: 1 })).budget).toEqual({ tokens: 400, usd: 1 });
  expect(await reasonOf(setBudget(rig.as(lead), "worker", { tokens: 400 }))).toBe("permission.person_required");
  expect(await reasonOf(setBudget(rig.as(worker), "lead", { tokens: 1 }))).toBe("subsessions.not_family");
});

test("a harness that reports no cost never counts as free", async () => {
  const harnesses = { codex: puppetHarness("codex", "read-only") };
  const rig = await startRig({ harnesses });
  const lead = await rig.start("lead", { budget: { usd: 1 } });
  await (await rig.child(lead, "published", { harness: "codex" })).spend(100_000);
  expect((await rig.row("published")).usage.cost.amount).toBe(0.5);
  (await rig.child(lead, "silent", { harness: "acme" })).endTurn();
  expect((await rig.promptOf("silent")).title).toContain("cannot count");
  expect(await reasonOf(setBudget(rig.person, "silent", { usd: 1 }))).toBe("budget.unpriced");
  rig.reconfigure({ harnesses, prices: { codex: { input: 2, output: 10 }, acme: { input: 0, output: 0 } } });
  await (await rig.child(lead, "codex", { harness: "codex" })).spend(500_000);
  expect(await paused(rig, "codex")).toMatchObject({ usage: { cost: { amount: 1 }, estimated: true } });
});

test("time runs out only for a team that still works, and the daily budget opens again at midnight", async () => {
  const rig = await startRig({ timeouts: { idleSeconds: 1e6 } }, { drivenClock: true });
  await rig.start("done", { budget: { seconds: 60 } });
  await (await rig.start("slow", { budget: { seconds: 60 }, prompt: "hold" })).prompted();
  await rig.pass(61);
  await paused(rig, "slow");
  expect((await rig.pending()).map(({ sessionName }) => sessionName)).toEqual(["slow"]);
  await rig.person.call("_acpmux/remove", { sessionId: "slow" });

  await rig.cli(["settings", "set", "sessions.dailyBudget", "$2"], { person: true });
  const agents = [await rig.start("one", { prompt: "hold" }), await rig.start("two", { prompt: "hold" })];
  for (const agent of agents) await (await agent.prompted()).spend(1, 1.5);
  await Promise.all([paused(rig, "one"), paused(rig, "two")]);
  expect(await rig.pending()).toMatchObject([{ title: "The daily budget of $2 is used up" }]);
  await rig.pass(86_400);
  await Promise.all(agents.map((agent) => agent.prompted(2)));
  expect(await rig.pending()).toEqual([]);
});

test("the request for the daily budget moves on when the session that holds it is stopped", async () => {
  const rig = await startRig();
  await rig.set("sessions.dailyBudget", "1k");
  const agents = [await rig.start("a", { prompt: "hold" }), await rig.start("b", { prompt: "hold" })];
  await Promise.all(agents.map((agent) => agent.prompted()));
  await agents[0].spend(2000);
  await rig.promptOf("a");
  await rig.local.call("_acpmux/stop", { sessionId: "a" });
  expect((await rig.promptOf("b")).kind).toBe("budget");
});

test("an unknown harness that names no cost is priced as a large model, and paused in its first turn", async () => {
  const rig = await startRig();
  await (await (await rig.start("a", { harness: "acme", prompt: "hold", budget: { usd: 1 } })).prompted()).spend(
    200_000,
  );
  expect((await rig.promptOf("a")).title).toContain("used up its budget");
});

test("a budget that the person has left paused is not asked about again after a restart, until a prompt comes", async () => {
  const rig = await startRig();
  await (await (await rig.start("lead", { prompt: "hold", budget: { tokens: 1000 } })).prompted()).spend(1500);
  await paused(rig, "lead");
  await rig.respond(rig.person, await rig.promptOf("lead"), { optionId: "reject" });
  await rig.kill();
  await rig.launch();
  expect(await rig.pending()).toEqual([]);
  await rig.person.call("_acpmux/send", { sessionId: "lead", prompt: "go on" });
  expect(await rig.pending()).toMatchObject([{ kind: "budget" }]);
});
