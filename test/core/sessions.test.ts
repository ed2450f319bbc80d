import { describe, expect, test } from "vitest";
import { reasonOf } from "../support/daemon.js";
import { startRig } from "../support/rig.js";

const send = (rig, sessionId, prompt, promptId?) => rig.local.call("_acpmux/send", { sessionId, prompt, promptId });

describe("turns", () => {
  test("a turn is journaled in order, and a name works as an id", async () => {
    const rig = await startRig();
    await rig.start("a");
    expect(await rig.prompt("a", "hello")).toEqual({ stopReason: "end_turn" });
    const events = await rig.events("a");
    expect(events.map(({ kind }) => kind)).toEqual([
      "level_changed",
      "agent_started",
      "user_message",
      "turn_started",
      "update",
      "turn_result",
    ]);
    expect(events.map(({ seq }) => seq)).toEqual([1, 2, 3, 4, 5, 6]);
    expect((await rig.local.call("_acpmux/last", { sessionId: "a" })).text).toBe("echo: hello");
  });

  test("prompts queue, and the agent never has two at once", async () => {
    const rig = await startRig();
    const agent = await rig.start("a", { prompt: "hold" });
    await send(rig, "a", "second");
    await send(rig, "a", "third");
    await agent.sync();
    expect(agent.prompts).toEqual(["hold"]);
    expect(await rig.row("a")).toMatchObject({ state: "working", queued: 2 });
    agent.endTurn();
    await rig.inState("a", "idle");
    expect(agent.prompts).toEqual(["hold", "second", "third"]);
  });

  test("a prompt id never runs twice", async () => {
    const rig = await startRig();
    const agent = await rig.start("a");
    const request = { sessionId: "a", prompt: [{ type: "text", text: "once" }], _meta: { acpmux: { promptId: "p" } } };
    await Promise.all([rig.local.call("session/prompt", request), rig.person.call("session/prompt", request)]);
    expect(await rig.local.call("session/prompt", request)).toEqual({ stopReason: "end_turn" });
    expect(agent.prompts).toEqual(["once"]);
  });

  test("cancel ends the running turn and lets the queue go on", async () => {
    const rig = await startRig();
    const agent = await (await rig.start("a", { prompt: "hold" })).prompted();
    await send(rig, "a", "next");
    await rig.local.call("session/cancel", { sessionId: "a" });
    await rig.inState("a", "idle");
    expect((await rig.events("a", "turn_result")).map(({ outcome }) => outcome)).toEqual(["cancelled", "completed"]);
    expect(agent.alive).toBe(true);
  });

  test("stop ends the agent and keeps what was queued in the journal; a prompt resumes the session", async () => {
    const rig = await startRig();
    const first = await (await rig.start("a", { prompt: "hold" })).prompted();
    await send(rig, "a", "never runs");
    expect(await rig.local.call("_acpmux/stop", { sessionId: "a" })).toMatchObject({ state: "stopped", live: false });
    await first.gone();
    expect((await rig.events("a", "prompt_dropped"))[0].prompt[0].text).toBe("never runs");
    await rig.prompt("a", "again");
    expect((await rig.agent("a")).prompts).toEqual(["again"]);
  });

  test("pages go backwards and forwards", async () => {
    const rig = await startRig();
    await rig.start("a");
    await rig.prompt("a", "one");
    const page = async (params) => {
      const { events, hasMore } = await rig.local.call("_acpmux/events", { sessionId: "a", limit: 2, ...params });
      return [events.map(({ seq }) => seq), hasMore];
    };
    expect(await page({})).toEqual([[5, 6], true]);
    expect(await page({ beforeSeq: 3 })).toEqual([[1, 2], false]);
    expect(await page({ afterSeq: 1 })).toEqual([[2, 3], true]);
  });
});

describe("after the agent has gone", () => {
  test.each([
    ["resume", { loadSession: true, sessionCapabilities: { resume: {} } }],
    ["load", { loadSession: true }],
    ["transcript", {}],
  ])("the next prompt reopens it by %s, in its mode and on its model", async (how, capabilities) => {
    const rig = await startRig();
    rig.onPuppet = (puppet) => Object.assign(puppet, { capabilities });
    const first = await rig.start("a", { model: "large" });
    await rig.prompt("a", "remember ZEBRA");
    await first.exit();
    await rig.rowWhen("a", (row) => !row.live);
    await rig.prompt("a", "and now?");
    const second = await rig.agent("a");
    expect((await rig.events("a", "agent_started")).at(-1).how).toBe(how);
    expect(second).toMatchObject({ modesAtPrompts: ["default"], model: "large" });
    expect(second.sessionId === first.sessionId).toBe(how !== "transcript");
    expect(second.prompts[0].includes("User: remember ZEBRA\n\nYou: echo: remember ZEBRA")).toBe(how === "transcript");
  });

  test("an exit mid-turn fails that turn and withdraws its prompt", async () => {
    const rig = await startRig();
    const agent = await (await rig.start("a", { prompt: "hold" })).prompted();
    agent.command("ls");
    await rig.promptOf("a");
    await agent.exit();
    expect((await rig.inState("a", "failed")).lastTurn.error.message).toContain("exited with code 1");
    expect(await rig.pending()).toEqual([]);
  });

  test("an idle agent is ended, and its token with it", async () => {
    const rig = await startRig({ timeouts: { idleSeconds: 0.2 } });
    const agent = await rig.start("a");
    await agent.gone();
    expect(await rig.row("a")).toMatchObject({ state: "idle", live: false });
    expect(await reasonOf(rig.as(agent).call("_acpmux/subsession/list", {}))).toBe("subsessions.caller_required");
  });
});

test("an agent gets its tree's environment and its own identity, and no person key or other agent's marker", async () => {
  const rig = await startRig();
  const env = { FROM_CLIENT: "yes", CLAUDECODE: "1" };
  expect((await rig.cli(["new", "-d", "-n", "lead"], { person: true, env })).code).toBe(0);
  const lead = await rig.agent("lead");
  const worker = await rig.child(lead, "worker");
  for (const agent of [lead, worker]) {
    expect(agent.env).toMatchObject({ FROM_CLIENT: "yes", ACPMUX_SESSION_ID: (await rig.row(agent.name)).sessionId });
    expect(Object.keys(agent.env).filter((name) => /PERSON_KEY|CLAUDECODE/.test(name))).toEqual([]);
    expect(JSON.stringify(agent.opened)).not.toContain(agent.env.ACPMUX_SESSION_TOKEN);
  }
  expect(worker.env.ACPMUX_SESSION_TOKEN).not.toBe(lead.env.ACPMUX_SESSION_TOKEN);
});
