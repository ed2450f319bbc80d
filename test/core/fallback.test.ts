import { expect, test } from "vitest";
import { puppetHarness, startRig } from "../support/rig.js";

const SPENT = "You have hit your usage limit";
const waits = (rig, name) => rig.rowWhen(name, ({ paused }) => paused?.until);

/** Resolves with the agent that took over, once the interrupted turn has ended on it. */
async function successorOf(rig, agent) {
  await agent.gone();
  const next = await (await rig.agent(agent.name)).prompted();
  await rig.inState(agent.name, "idle");
  return next;
}

test("the same session goes on with another harness, its transcript and its queue, and the digest says so", async () => {
  const rig = await startRig();
  await rig.cli(["new", "-d", "-n", "api", "--cwd", rig.project, "--fallback", "acme/large", "hold the door"]);
  const first = await (await rig.agent("api")).prompted();
  const { sessionId } = await rig.row("api");
  await rig.person.call("_acpmux/send", { sessionId, prompt: "next" });
  first.say("Half done.");
  first.failTurn(`${SPENT}. Try again in 6d`);
  const next = await successorOf(rig, first);
  expect(next.prompts).toEqual([expect.stringMatching(/unfinished.*hold the door.*Half done.*Go on/s), "next"]);
  expect([next.model, next.modesAtPrompts[0], next.cwd]).toEqual(["large", "normal", first.cwd]);
  expect(await rig.row("api")).toMatchObject({ sessionId, harness: "acme", model: "large" });
  expect((await rig.events("api", "turn_result")).map(({ outcome }) => outcome)).toEqual(["completed", "completed"]);
  expect((await rig.cli(["digest"])).stdout).toMatch(/Fell back from claude to acme\/large at \d\d:\d\d/);

  await rig.person.call("_acpmux/send", { sessionId, prompt: "hold" });
  (await next.prompted(3)).failTurn(`${SPENT}. Try again in 1h`);
  expect(await waits(rig, "api")).toMatchObject({ harness: "acme" });
});

test("another model keeps the conversation, and leaves the wait of its sign-in", async () => {
  const rig = await startRig();
  const first = await rig.start("api", { fallback: "claude/large" });
  await rig.prompt("api", "hello");
  const other = await (await rig.start("other", { prompt: "hold", retry: true })).prompted();
  other.failTurn("Rate limit reached. Try again in 1h");
  await waits(rig, "other");
  await rig.person.call("_acpmux/send", { sessionId: "api", prompt: "more" });
  const next = await successorOf(rig, first);
  expect([next.sessionId, next.model, next.prompts]).toEqual([first.sessionId, "large", ["more"]]);
});

test("a short limit is waited out, until the waiting has gone on for five minutes, over a restart too", async () => {
  const rig = await startRig({}, { drivenClock: true });
  const first = await (await rig.start("api", { fallback: "acme", prompt: "hold" })).prompted();
  const refuse = { code: -32603, message: "Rate limit reached. Try again in 4m" };
  first.handlers["session/prompt"] = () => Promise.reject(refuse);
  first.failTurn(refuse.message);
  await waits(rig, "api");
  await rig.kill();
  await rig.launch();
  await rig.pass(245);
  await expect.poll(() => rig.events("api", "turn_paused")).toHaveLength(2);
  expect((await rig.row("api")).harness).toBe("claude");
  await rig.pass(60);
  expect((await successorOf(rig, first)).modesAtPrompts).toEqual(["normal"]);
});

test.each(["paused", "moved"])("a daemon that is killed once the session has %s finishes the move", async (step) => {
  const rig = await startRig();
  const first = await (await rig.start("api", { fallback: "acme", prompt: "hold" })).prompted();
  rig.onPuppet = (agent) => Object.assign(agent.handlers, { initialize: () => new Promise(() => {}) });
  first.failTurn(SPENT);
  await (step === "paused" ? first.gone() : rig.rowWhen("api", ({ harness }) => harness === "acme"));
  await rig.kill();
  rig.onPuppet = () => {};
  await rig.launch();
  expect(await rig.inState("api", "idle")).toMatchObject({ harness: "acme" });
  expect(await rig.events("api", "fell_back")).toHaveLength(1);
  expect(await rig.events("api", "turn_result")).toMatchObject([{ outcome: "completed" }]);
});

test.each([
  [{ mode: "bypassPermissions", policy: "approve-all" }, "yolo", "approve-all"],
  [{ mode: "acceptEdits", policy: "approve-edits" }, "normal", "approve-edits"],
  [{ mode: "plan", policy: "approve-all" }, "plan", "approve-reads"],
])("%o goes on in mode %s under %s", async (level, mode, policy) => {
  const rig = await startRig();
  const first = await (await rig.start("api", { ...level, fallback: "acme", prompt: "hold" })).prompted();
  first.failTurn(SPENT);
  expect((await successorOf(rig, first)).modesAtPrompts).toEqual([mode]);
  expect((await rig.row("api")).policy).toBe(policy);
});

test("children are narrowed with their parent, and inherit its fallback", async () => {
  const rig = await startRig();
  const lead = await (await rig.start("lead", { mode: "acceptEdits", fallback: "acme", prompt: "hold" })).prompted();
  const worker = await rig.child(lead, "worker");
  expect(worker.mode).toBe("acceptEdits");
  lead.failTurn(SPENT);
  await worker.until(({ mode }) => mode === "default");
  worker.failTurn(SPENT);
  expect((await successorOf(rig, worker)).modesAtPrompts).toEqual(["normal"]);
});

test.each([
  [{ fallback: "wild" }, "no mode that is known to ask"],
  [{ fallback: "codex", rules: { autoDeny: ["read:.env"] } }, "read:.env would not bind"],
])("with %o it waits, and says why", async (fields, why) => {
  const rig = await startRig({ harnesses: { codex: puppetHarness("codex", "read-only") } });
  (await (await rig.start("api", { ...fields, prompt: "hold" })).prompted()).failTurn(`${SPENT}. Try again in 1h`);
  expect(await waits(rig, "api")).toMatchObject({ harness: "claude" });
  expect(await rig.events("api", "warning")).toMatchObject([{ text: expect.stringContaining(why) }]);
  expect((await rig.cli(["digest"])).stdout).toContain(why);
});

test("a bad fallback is refused at the start, from a flag, a preset or the tool", async () => {
  const rig = await startRig({ presets: { night: { fallback: "acmee" } } });
  expect((await rig.cli(["run", "--fallback", "acmee", "hi"])).stderr).toContain('no harness called "acmee"');
  expect((await rig.cli(["run", "-p", "night", "hi"])).stderr).toContain('no harness called "acmee"');
  expect((await rig.cli(["run", "--fallback", "claude", "hi"])).stderr).toContain("runs on claude already");
  await expect(rig.child(await rig.start("lead"), "worker", { fallback: "acmee" })).rejects.toThrow("acmee");
});
