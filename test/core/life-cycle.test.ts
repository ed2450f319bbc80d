import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { reasonOf, refusal } from "../support/daemon.js";
import { fateOf, startRig } from "../support/rig.js";
import { pairOverWeb, webClient } from "../support/web.js";

describe("what a parent is told", () => {
  test("dropping a queued prompt is no news while the child works, and a cancelled turn is not 'finished'", async () => {
    const rig = await startRig({}, { drivenClock: true });
    const lead = await rig.start("lead");
    await rig.child(lead, "worker", { wake: true });
    await rig.local.call("_acpmux/send", { sessionId: "worker", prompt: "later", promptId: "queued" });
    await rig.local.call("session/cancel", { sessionId: "worker", _meta: { acpmux: { promptId: "queued" } } });
    await rig.pass(10);
    expect(await rig.events("lead", "user_message")).toEqual([]);
    expect(await rig.row("worker")).toMatchObject({ state: "working", lastTurn: null });
    await rig.local.call("session/cancel", { sessionId: "worker" });
    expect((await lead.prompted()).prompts[0]).toMatch(/: cancelled\n/);
  });
});

describe("a barred child", () => {
  async function barred() {
    const rig = await startRig();
    const lead = await rig.start("lead", { mode: "bypassPermissions" });
    const wild = await rig.child(lead, "wild", { harness: "wild" });
    await rig.person.call("_acpmux/set_mode", { sessionId: "lead", mode: "default" });
    await wild.gone();
    return rig;
  }

  test("runs again when the person names its mode, which is in the audit and outlasts a crash", async () => {
    const rig = await barred();
    await rig.local.call("_acpmux/set_mode", { sessionId: "wild", mode: "build" });
    expect(await reasonOf(rig.prompt("wild", "go"))).toBe("start.no_asking_mode");
    expect((await rig.row("wild")).levelFrom).toContain("barred");
    await rig.person.call("_acpmux/set_mode", { sessionId: "wild", mode: "build" });
    await rig.kill();
    await rig.launch();
    expect((await rig.events("wild", "level_changed")).at(-1)).toMatchObject({ change: "lifted", by: "person" });
    expect(await rig.prompt("wild", "go")).toEqual({ stopReason: "end_turn" });
    expect((await rig.row("wild")).levelFrom).toContain("mode build lifted above lead by the person");
  });

  test("runs again when its parent is as wide as it was", async () => {
    const rig = await barred();
    await rig.person.call("_acpmux/set_mode", { sessionId: "lead", mode: "bypassPermissions" });
    expect(await rig.prompt("wild", "go")).toEqual({ stopReason: "end_turn" });
    expect((await rig.events("wild", "level_changed")).at(-1).why).toContain("no longer barred");
  });
});

describe("a queued prompt is checked again when its turn begins", () => {
  test("a parent's does not run in a child that has been lifted above it", async () => {
    const rig = await startRig();
    const lead = await rig.start("lead");
    const worker = await rig.child(lead, "worker");
    await rig.as(lead).call("_acpmux/subsession/send", { sessionId: "worker", text: "from the lead" });
    await rig.person.call("_acpmux/set_policy", { sessionId: "worker", policy: "approve-all" });
    const own = rig.prompt("worker", "from the person");
    worker.endTurn();
    await own;
    expect(worker.prompts.slice(1)).toEqual(["from the person"]);
    const results = await rig.events("worker", "turn_result");
    expect(results[1]).toMatchObject({ outcome: "cancelled", error: { reason: "subsessions.receiver_wider" } });
  });

  test("a device's does not run in a session that has been widened past its allowance", async () => {
    const rig = await startRig();
    const { link } = await rig.person.call("_acpmux/device/invite", { kind: "device" });
    const phone = await webClient(rig, { personKey: await pairOverWeb(rig, link) });
    const agent = await (await rig.start("job", { prompt: "hold" })).prompted();
    await phone.call("_acpmux/send", { sessionId: "job", prompt: "from the phone" });
    await rig.person.call("_acpmux/set_policy", { sessionId: "job", policy: "approve-all" });
    agent.endTurn();
    expect((await rig.inState("job", "idle")).lastTurn.error.reason).toBe("remote.not_allowed");
    expect(agent.prompts).toEqual(["hold"]);
  });
});

test("each follower of a session on one client gets every event, from its own place and until it stops", async () => {
  const rig = await startRig();
  await rig.start("one");
  await rig.prompt("one", "first");
  const { sessionId } = await rig.row("one");
  const newest = (await rig.events("one")).at(-1).seq;
  const seen = { late: [], whole: [], brief: [] };
  const follow = (name, afterSeq) => rig.local.follow(sessionId, afterSeq, ({ seq }) => seen[name].push(seq));
  follow("late", newest);
  follow("whole", 0);
  follow("brief", newest).stop();
  await rig.prompt("one", "second");
  const all = (await rig.events("one")).map(({ seq }) => seq);
  await expect.poll(() => seen).toEqual({ late: all.filter((seq) => seq > newest), whole: all, brief: [] });
});

test("an agent that speaks another version of ACP is refused", async () => {
  const rig = await startRig();
  rig.onPuppet = (puppet) => {
    puppet.handlers.initialize = () => ({ protocolVersion: 9 });
  };
  expect(await refusal(rig.person.call("_acpmux/start", { cwd: rig.project }))).toEqual({
    reason: "harness.failed",
    message: expect.stringContaining("ACP version 9"),
  });
  expect(rig.puppets[0].methods()).toEqual(["initialize"]);
});

test("levelFrom says why the level is what it is now", async () => {
  const rig = await startRig();
  const from = async (name) => (await rig.row(name)).levelFrom;
  const set = (sessionId, field, value, client = rig.person) =>
    client.call(`_acpmux/set_${field}`, { sessionId, [field]: value });
  const lead = await rig.start("lead", { mode: "acceptEdits" });
  expect(await from("lead")).toBe("ask, the default; mode acceptEdits named by the person");
  await rig.child(lead, "worker");
  await set("lead", "mode", "default", rig.local);
  expect(await from("lead")).toBe("ask, the default; mode default narrowed by a local client");
  await rig.person.call("_acpmux/rename", { sessionId: "lead", name: "chief" });
  expect(await from("worker")).toBe("ask, inherited from chief; mode default narrowed to stay within chief");
  await set("worker", "policy", "approve-all");
  expect(await from("worker")).toMatch(/^approve-all, lifted above chief by the person;/);
  await set("chief", "policy", "approve-all");
  expect(await from("chief")).toMatch(/^approve-all, widened by the person;/);
  expect(await from("worker")).toMatch(/^approve-all, widened by the person;/);
});

test("a timeout does not count the time that the machine was asleep", async () => {
  const rig = await startRig({}, { drivenClock: true });
  await rig.start("resting");
  await rig.start("working", { prompt: "hold" });
  await rig.inState("working", "working");
  await rig.pass(8 * 3600, { asleep: true });
  expect([(await rig.row("resting")).live, (await rig.row("working")).stalled]).toEqual([true, false]);
  await rig.pass(1800);
  expect([(await rig.row("resting")).live, (await rig.row("working")).stalled]).toEqual([false, true]);
});

test("a family in config.json declares its own settings files and markers", async () => {
  const rig = await startRig({ families: { plain: { settingsFiles: [".plainrc"], shellMarkers: ["PLAIN_SHELL*"] } } });
  const agent = await rig.start("one", {
    policy: "approve-edits",
    env: { ...rig.env, PLAIN_SHELL_ID: "1", CLAUDECODE: "1", KEPT: "1" },
  });
  expect([agent.env.PLAIN_SHELL_ID, agent.env.CLAUDECODE, agent.env.KEPT]).toEqual([undefined, undefined, "1"]);
  expect(await fateOf(rig, agent, () => agent.edit(".plainrc"))).toBe("asks");
  expect(await fateOf(rig, agent, () => agent.edit("plain.txt"))).toBe("allowed");
});

test("the hub, the store and the page do not use ACP's names for methods and updates", () => {
  const source = resolve(import.meta.dirname, "../../src");
  const names =
    /"session\/(new|load|resume|fork|prompt|update|set_\w+)"|_chunk\b|"tool_call|(usage|mode|option|info)_update"/;
  const files = ["hub", "store", "web", "cli"].flatMap((folder) =>
    readdirSync(join(source, folder), { recursive: true }).map((file) => join(folder, file)),
  );
  expect(files.filter((file) => /\.tsx?$/.test(file) && names.test(readFileSync(join(source, file), "utf8")))).toEqual(
    [],
  );
});
