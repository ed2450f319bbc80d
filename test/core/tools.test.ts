import { expect, test } from "vitest";
import { startRig } from "../support/rig.js";
import { toolsOf } from "../support/tools.js";

test("the tools are few enough to load on every turn", async () => {
  const rig = await startRig();
  const { tools } = await (await toolsOf(await rig.start("lead"))).client.listTools();
  expect(tools.map(({ name }) => name).join(" ")).toBe(
    "start_session list_sessions get_session wait_for_sessions send_message stop_session get_changes land_session answer_question report suggest_task",
  );
  // 2,500 tokens, at a pessimistic three characters a token.
  expect(JSON.stringify(tools).length).toBeLessThan(7500);
  expect(tools.find(({ name }) => name === "wait_for_sessions").inputSchema.required).toEqual(["since"]);
});

test.each(["claude", "acme"])("a %s parent runs a worker from start to stop", async (harness) => {
  const rig = await startRig();
  const { call } = await toolsOf(await rig.start("lead", { harness, policy: "approve-reads" }));
  const started = await call("start_session", { name: "worker", harness: "claude", prompt: "hold", model: null });
  expect(started).toMatchObject({ depth: 1, policy: "approve-reads", mode: "default", cwd: rig.project });
  const worker = await (await rig.agent("worker")).prompted();
  expect(worker.modesAtPrompts).toEqual(["default"]);
  expect(await call("wait_for_sessions", { timeoutSeconds: 0 })).toMatchObject({ timedOut: true });

  const waiting = call("wait_for_sessions");
  const reply = worker.question();
  const [{ permissionId, items }] = (await waiting).sessions[0].questions;
  const answer = { sessionId: "worker", permissionId, answers: { [items[0].id]: "SQLite" } };
  expect((await call("answer_question", answer)).error).toEqual({
    reason: "subsessions.answers_off",
    message: expect.stringContaining("Tell the user what worker asks"),
  });
  await rig.set("agents.subsessions.answerQuestions", true);
  expect(await call("answer_question", answer)).toMatchObject({ state: "working" });
  expect(await reply).toEqual({ action: "accept", content: { question_0: "SQLite" } });
  expect((await rig.events("worker", "permission_decision"))[0].answeredBy).toEqual({
    session: started.parent,
    name: "lead",
  });

  worker.endTurn();
  await call("send_message", { sessionId: "worker", text: "report" });
  await call("wait_for_sessions", { all: true });
  expect(await call("get_session", { sessionId: "worker" })).toMatchObject({
    state: "idle",
    lastReply: "echo: report",
  });
  await call("stop_session", { sessionId: "worker" });
  expect((await call("list_sessions")).sessions).toMatchObject([{ name: "worker", state: "stopped" }]);
  expect((await call("start_session", {})).error.message).toContain("prompt");
});

test("a tool refuses an argument that it does not know, and does nothing", async () => {
  const rig = await startRig();
  const { client } = await toolsOf(await rig.start("lead"));
  const call = async (name, input) => JSON.parse((await client.callTool({ name, arguments: input })).content[0].text);
  expect((await call("start_session", { prompt: "Go", worktre: true })).error.message).toContain(
    'Did you mean "worktree"?',
  );
  expect(await call("list_sessions", { wait_for_previous: true })).toEqual({ sessions: [] });
});
