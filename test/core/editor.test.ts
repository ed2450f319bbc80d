import { once } from "node:events";
import { expect, test } from "vitest";
import { PERSON_KEY } from "../support/daemon.js";
import { openEditor } from "../support/editor.js";
import { ALWAYS, ONCE } from "../support/puppet.js";
import { startRig } from "../support/rig.js";

const select = (optionId) => ({ outcome: { outcome: "selected", optionId } });

test("an editor runs a turn, with its own and its descendants' prompts in its dialogs", async () => {
  const rig = await startRig();
  const editor = await openEditor(rig, ["--policy", "approve-reads"]);
  const { sessionId, modes } = await editor.start("api");
  expect([modes.currentModeId, (await rig.row("api")).policy]).toEqual(["default", "approve-reads"]);
  const turn = editor.prompt(sessionId, "hold");
  const agent = await (await rig.agent("api")).prompted();
  agent.say("Working.");
  const allowed = agent.command("make", [...ONCE, ALWAYS]);
  const permission = await editor.nextDialog();
  expect(permission.options.map(({ optionId }) => optionId)).toEqual(["yes", "no"]);
  permission.answer(select("yes"));
  expect(await allowed).toBe("yes");

  const answered = (await rig.child(agent, "worker")).question();
  const question = await editor.nextDialog();
  expect(question).toMatchObject({ sessionId, message: "Session worker: Which DB?" });
  question.answer({ action: "accept", content: { q1: "o2" } });
  expect((await answered).content).toEqual({ question_0: "SQLite" });
  agent.endTurn();
  expect([await turn, editor.text()]).toEqual([{ stopReason: "end_turn" }, "Working."]);
  expect((await rig.events("api", "permission_decision"))[0].by).toBe("opener");
});

test("the turn goes on when the editor closes, and another editor lists, loads and cancels it", async () => {
  const rig = await startRig();
  const first = await openEditor(rig);
  const { sessionId } = await first.start("api");
  first.prompt(sessionId, "hold on").catch(() => {});
  const agent = await (await rig.agent("api")).prompted();
  await once(first.child.stdin.end() && first.child, "exit");
  agent.say(", said the agent");
  await agent.sync();

  const second = await openEditor(rig);
  expect((await second.agent.request("session/list", {})).sessions).toMatchObject([{ sessionId, title: "api" }]);
  await second.agent.request("session/load", { sessionId, cwd: rig.project, mcpServers: [] });
  expect(second.text()).toBe("hold on, said the agent");
  agent.command("make");
  await second.until(() => second.updates.some(({ title }) => title?.includes("acpmux allow api")));
  await second.agent.notify("session/cancel", { sessionId });
  expect((await rig.inState("api", "idle")).lastTurn.outcome).toBe("cancelled");
});

test("modes and options are set from the editor, and widening needs the person's key", async () => {
  const rig = await startRig();
  const models = (currentValue) => [
    {
      id: "model",
      name: "Model",
      category: "model",
      type: "select",
      currentValue,
      options: ["small", "large"].map((value) => ({ value, name: value })),
    },
  ];
  rig.onPuppet = (puppet) => {
    puppet.handlers["session/new"] = (params) => ({ ...puppet.open(params, "s"), configOptions: models("small") });
    puppet.handlers["session/set_config_option"] = ({ value }) => ({ configOptions: models(value) });
  };
  const editor = await openEditor(rig);
  const { sessionId } = await editor.start("api");
  expect(
    await editor.agent.request("session/set_config_option", { sessionId, configId: "model", value: "large" }),
  ).toEqual({ configOptions: models("large") });
  await editor.agent.request("session/set_mode", { sessionId, modeId: "plan" });
  await expect(editor.agent.request("session/set_mode", { sessionId, modeId: "acceptEdits" })).rejects.toThrow(
    /needs the person/,
  );
  const unlocked = await openEditor(rig, [], { env: { ACPMUX_PERSON_KEY: PERSON_KEY } });
  await unlocked.agent.request("session/set_mode", { sessionId, modeId: "acceptEdits" });
  await editor.until(() => editor.updates.at(-1)?.currentModeId === "acceptEdits");
  expect((await rig.agent("api")).mode).toBe("acceptEdits");
});

test("over kill -9 of the daemon no text comes twice, and an answer to an old dialog decides no other prompt", async () => {
  const rig = await startRig();
  const editor = await openEditor(rig);
  const turn = editor.prompt((await editor.start("api")).sessionId, "hold");
  const agent = await (await rig.agent("api")).prompted();
  agent.say("one ");
  const asked = agent.command("make");
  const old = await editor.nextDialog();
  await rig.kill();
  agent.say("two ");
  await rig.launch();
  const renewed = await editor.nextDialog();
  expect(old.signal.aborted).toBe(true);
  old.answer(select("yes"));
  await editor.agent.request("session/list", {});
  renewed.answer(select("no"));
  expect(await asked).toBe("no");
  agent.say("three");
  agent.endTurn();
  await turn;
  expect([editor.text(), agent.prompts]).toEqual(["one two three", ["hold"]]);
});

test("Stop cancels the editor's own queued prompt, not the turn that it waits behind", async () => {
  const rig = await startRig();
  const editor = await openEditor(rig);
  const { sessionId } = await editor.start("api");
  await rig.local.call("_acpmux/send", { sessionId, prompt: "hold" });
  const turn = editor.prompt(sessionId, "mine");
  await rig.rowWhen("api", ({ queued }) => queued === 1);
  await editor.agent.notify("session/cancel", { sessionId });
  expect(await turn).toEqual({ stopReason: "cancelled" });
  expect(await rig.row("api")).toMatchObject({ state: "working", queued: 0 });
});

test("a change of mode during the editor's own turn reaches it", async () => {
  const rig = await startRig();
  const editor = await openEditor(rig);
  const { sessionId } = await editor.start("api");
  const turn = editor.prompt(sessionId, "hold");
  const agent = await (await rig.agent("api")).prompted();
  await rig.person.call("_acpmux/set_mode", { sessionId, mode: "acceptEdits" });
  agent.endTurn();
  await turn;
  expect(editor.updates).toEqual([{ sessionUpdate: "current_mode_update", currentModeId: "acceptEdits" }]);
});

test("after a restart the editor's prompt is not echoed, and a new agent still gets the editor's MCP servers", async () => {
  const rig = await startRig();
  const editor = await openEditor(rig);
  const mcpServers = [{ name: "mine", command: "/bin/true", args: [], env: [] }];
  const params = { cwd: rig.project, mcpServers, _meta: { acpmux: { name: "api" } } };
  const { sessionId } = await editor.agent.request("session/new", params);
  const turn = editor.prompt(sessionId, "hold");
  const first = await (await rig.agent("api")).prompted();
  await rig.kill();
  await rig.launch();
  first.endTurn();
  await turn;
  expect(editor.text()).toBe("");
  await first.exit();
  await rig.rowWhen("api", ({ live }) => !live);
  await rig.kill();
  await rig.launch();
  const opened = [];
  rig.onPuppet = (puppet) => {
    const open = puppet.open.bind(puppet);
    puppet.open = (given, ...rest) => opened.push(given) && open(given, ...rest);
  };
  await editor.prompt(sessionId, "hi");
  expect(opened[0].mcpServers.map(({ name }) => name)).toEqual(["mine", "acpmux"]);
});
