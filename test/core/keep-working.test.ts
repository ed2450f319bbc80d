import { expect, test } from "vitest";
import { reasonOf } from "../support/daemon.js";
import { openEditor } from "../support/editor.js";
import { puppetHarness, startRig } from "../support/rig.js";

test("after a restart, a send gives the next agent the sender's environment", async () => {
  const rig = await startRig();
  const env = { HTTPS_PROXY: "http://proxy.invalid:1" };
  await rig.cli(["run", "-n", "a", "one"], { env });
  await rig.local.call("_acpmux/stop", { sessionId: "a" });
  await rig.kill();
  await rig.launch();
  await rig.cli(["send", "a", "two"], { env });
  expect((await rig.agent("a")).env).toMatchObject(env);
});

test("an editor's options are kept beside ours, and its session/close cancels the turn", async () => {
  const rig = await startRig();
  const editor = await openEditor(rig);
  const _meta = { acpmux: { name: "a" }, claudeCode: { options: { maxTurns: 3, allowedTools: ["Glob"] } } };
  const { sessionId } = await editor.agent.request("session/new", { cwd: rig.project, mcpServers: [], _meta });
  const agent = await rig.agent("a");
  expect(agent.opened._meta.claudeCode.options).toMatchObject({ maxTurns: 3, allowedTools: ["Glob", "mcp__acpmux"] });
  const turn = editor.prompt(sessionId, "hold");
  await agent.prompted();
  await editor.agent.request("session/close", { sessionId });
  expect((await turn).stopReason).toBe("cancelled");
});

test("Grok is authenticated first, and a mode that it does not confirm is not known to ask", async () => {
  const rig = await startRig({ harnesses: { grok: puppetHarness("grok", "") } });
  rig.onPuppet = (puppet) =>
    puppet.name !== "lead" &&
    Object.assign(puppet.handlers, {
      initialize: () => ({ protocolVersion: 1, authMethods: [{ id: "cached_token" }] }),
      authenticate: () => ({}),
      "session/set_mode": () => ({}),
    });
  const grok = await rig.start("grok", { harness: "grok" });
  expect(grok.methods().slice(0, 3)).toEqual(["initialize", "authenticate", "session/new"]);
  expect(await rig.row("grok")).toMatchObject({ modeRank: null, levelFrom: expect.stringContaining("does not ask") });
  const lead = rig.as(await rig.start("lead"));
  expect(await reasonOf(lead.call("_acpmux/subsession/start", { harness: "grok", prompt: "hi" }))).toBe("mode.refused");
});

test("an adapter that is older than the pin is warned of at the start", async () => {
  const rig = await startRig();
  rig.onPuppet = ({ handlers }) =>
    Object.assign(handlers, { initialize: () => ({ protocolVersion: 1, agentInfo: { version: "0.49.0" } }) });
  expect((await rig.cli(["new"])).stderr).toMatch(/version 0\.49\.0.*acpmux harness install claude/);
});

test("cost adds up when a harness's running total begins again, and a refusal reaches the parent", async () => {
  const rig = await startRig();
  const lead = await rig.start("lead");
  const spend = (agent, amount) =>
    agent.update({ sessionUpdate: "usage_update", used: 0, size: 1, cost: { amount, currency: "USD" } });
  const first = await rig.child(lead, "worker", { harness: "acme", wake: true });
  spend(first, 1);
  first.endTurn({ stopReason: "refusal" });
  expect((await lead.prompted()).prompts[0]).toContain(": refused");
  await rig.local.call("_acpmux/stop", { sessionId: "worker" });
  await first.gone();
  await rig.local.call("_acpmux/send", { sessionId: "worker", prompt: "hold" });
  const second = await (await rig.agent("worker")).prompted();
  spend(second, 3);
  await second.sync();
  expect((await rig.row("lead")).treeUsage.cost.amount).toBe(4);
});
