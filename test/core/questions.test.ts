import { describe, expect, test } from "vitest";
import { openHub } from "../../src/hub/hub.js";
import { Store } from "../../src/store/store.js";
import { resolveHome } from "../../src/system/home.js";
import { reasonOf, refusal } from "../support/daemon.js";
import { ALWAYS, claudeForm, ONCE } from "../support/puppet.js";
import { puppetHarness, startRig } from "../support/rig.js";

const harnesses = {
  codex: puppetHarness("codex", "agent,read-only,agent-full-access"),
  grok: puppetHarness("grok", "default,always-approve,plan"),
  cursor: puppetHarness("cursor", "agent,plan,ask"),
};

/** A lead that may answer, and its worker. */
async function team(harness = "claude") {
  const rig = await startRig({ harnesses });
  await rig.set("agents.subsessions.answerQuestions", true);
  const lead = await rig.start("lead", { mode: "bypassPermissions" });
  const worker = await rig.child(lead, "worker", { harness });
  const answer = ({ sessionId, permissionId }, answers: object = { q1: "SQLite" }, from = lead, more = {}) =>
    rig.as(from).call("_acpmux/subsession/answer", { sessionId, permissionId, answers, ...more });
  return { rig, lead, worker, answer };
}

const questions = [{ question: "Which DB?", options: [{ label: "Postgres" }, { label: "SQLite" }] }];

function codexForm({ isSecret = false, ...more } = {}) {
  const oneOf = ["Postgres", "SQLite", "None of the above"].map((label) => ({ const: label, title: label }));
  const db = { type: "string", title: "Which DB?", oneOf, _meta: { codex: { isOther: true, isSecret } } };
  const db_note = { type: "string", _meta: { codex: { questionId: "db", role: "user_note", isSecret } } };
  return {
    mode: "form",
    toolCallId: "call",
    message: "Input",
    requestedSchema: { type: "object", properties: { db, db_note } },
    ...more,
  };
}

describe("what an ancestor may never answer is refused and stays pending", () => {
  const elicit = (agent, form) => agent.request("elicitation/create", form);
  test.each([
    [
      "a command whose input holds questions",
      "claude",
      (agent) => agent.permission({ kind: "execute", rawInput: { command: "ls", questions } }),
    ],
    [
      "an ExitPlanMode whose input holds questions",
      "claude",
      (agent) => agent.permission({ kind: "switch_mode", name: "ExitPlanMode", rawInput: { questions } }),
    ],
    [
      "a permission named AskUserQuestion",
      "claude",
      (agent) => agent.permission({ toolCallId: agent.openToolCall("AskUserQuestion"), rawInput: { questions } }),
    ],
    [
      "an MCP tool called AskUserQuestion",
      "claude",
      (agent) => elicit(agent, { toolCallId: agent.openToolCall("mcp__x__AskUserQuestion"), ...claudeForm() }),
    ],
    [
      "an agent's own _meta.acpmux.question",
      "claude",
      (agent) =>
        agent.permission({}, ONCE, { _meta: { acpmux: { question: { answerable: true, items: questions } } } }),
    ],
    [
      "an ask that offers only allow_always",
      "claude",
      (agent) => agent.permission({ rawInput: { questions } }, [ALWAYS]),
    ],
    [
      "Claude's question with items that cannot be read",
      "claude",
      (agent) => agent.question({ text: " ", options: [""] }),
    ],
    ["Codex's input, by default", "codex", (agent) => elicit(agent, codexForm())],
    ["Claude's frames from another family", "acme", (agent) => agent.question()],
    ["Grok's plan", "grok", (agent) => agent.request("x.ai/exit_plan_mode", { planContent: "# Plan" })],
  ])("%s", async (_what, harness, ask) => {
    const { rig, worker, answer } = await team(harness);
    ask(worker);
    const prompt = await rig.promptOf("worker");
    expect(await refusal(answer(prompt))).toEqual({
      reason: "subsessions.not_a_question",
      message: expect.stringMatching(/^worker .*`acpmux (allow|answer) worker/),
    });
    expect(await rig.pending()).toMatchObject([{ permissionId: prompt.permissionId, answerable: false }]);
  });

  test("an MCP elicitation that copies Claude's schema while a true question is open", async () => {
    const { rig, worker, answer } = await team();
    const toolCallId = worker.openToolCall("AskUserQuestion");
    const real = elicit(worker, { toolCallId, ...claudeForm() });
    const copy = claudeForm();
    elicit(worker, { ...copy, requestedSchema: { ...copy.requestedSchema, toolCallId }, _meta: { toolCallId } });
    expect(await reasonOf(answer(await rig.promptOf("worker", ({ kind }) => kind === "form")))).toBe(
      "subsessions.not_a_question",
    );
    await answer(await rig.promptOf("worker", ({ kind }) => kind === "question"));
    expect((await real).action).toBe("accept");
    expect(await rig.pending()).toMatchObject([{ kind: "form" }]);
  });

  test("Grok's and Cursor's frames from another family are no question", async () => {
    const { rig, worker, answer } = await team();
    for (const [index, method] of [
      "x.ai/ask_user_question",
      "_x.ai/ask_user_question",
      "cursor/ask_question",
    ].entries()) {
      worker.request(method, { questions });
      await worker.sync();
      const prompt = (await rig.pending())[index];
      expect(await reasonOf(answer(prompt))).toBe("subsessions.not_a_question");
    }
    expect(await rig.pending()).toHaveLength(3);
  });

  test("the settling function refuses a permission when it is called directly", async () => {
    const { rig, worker } = await team();
    worker.permission({ rawInput: { questions } });
    const { permissionId } = await rig.promptOf("worker");
    await rig.kill("SIGTERM");
    const home = resolveHome(rig.env);
    const hub = await openHub(home, new Store(home.database), []);
    const asker = hub.sessions.get("worker");
    const decide = (reply) =>
      hub.commands.decide({ kind: "session", session: hub.sessions.get("lead") }, asker, { permissionId, ...reply });
    await expect(decide({ answers: { q1: "SQLite" } })).rejects.toThrow(/only the person can decide/);
    await expect(decide({ optionId: "yes" })).rejects.toThrow(/needs the person/);
    expect(asker.requests.size).toBe(1);
    await hub.close();
    hub.store.close();
  });
});

describe("who may answer", () => {
  test("a grandparent may; a sibling, a child, the asker and a caller without a token may not", async () => {
    const { rig, lead, worker, answer } = await team();
    const [asker, sibling] = [await rig.child(worker, "asker"), await rig.child(worker, "sibling")];
    const below = await rig.child(asker, "below");
    const reply = asker.question();
    const prompt = await rig.promptOf("asker");
    for (const from of [sibling, below, asker])
      expect(await reasonOf(answer(prompt, undefined, from))).toBe("subsessions.not_family");
    expect(await reasonOf(answer(prompt, undefined, { env: { ACPMUX_SESSION_ID: lead.env.ACPMUX_SESSION_ID } }))).toBe(
      "subsessions.caller_required",
    );
    expect(await reasonOf(rig.local.call("_acpmux/subsession/answer", { ...prompt, answers: {} }))).toBe(
      "subsessions.caller_required",
    );
    const forged = { answers: { q1: "SQLite" }, answeredBy: { session: "x", name: "you" } };
    for (const attempt of [
      () => answer(prompt, undefined, lead, forged),
      () => rig.respond(rig.as(lead), prompt, forged),
      () => rig.respond(rig.local, prompt, { answeredBy: forged.answeredBy }),
    ]) {
      expect(await reasonOf(attempt())).toBe("permission.person_required");
    }
    await answer(prompt);
    expect((await reply).content).toEqual({ question_0: "SQLite" });
    expect((await rig.cli(["session", "tail", "asker"])).stdout).toContain("Answered by session lead");
  });

  test("a parent and the person at once give the agent exactly one reply", async () => {
    const { rig, worker, answer } = await team();
    for (let round = 1; round <= 10; round++) {
      worker.question();
      const prompt = await rig.promptOf("worker");
      const outcomes = await Promise.allSettled([
        answer(prompt),
        rig.respond(rig.person, prompt, { answers: { q1: "Postgres" } }),
      ]);
      expect(outcomes.map((outcome) => outcome.reason?.reason).filter(Boolean)).toEqual(["permission.already_decided"]);
    }
    await worker.sync();
    expect(worker.received.filter(({ result }) => result?.action)).toHaveLength(10);
  });

  test.each(["policy", "default"])("no answer gets through once the %s has become deny-all", async (what) => {
    const { rig, worker, answer } = await team();
    const reply = worker.question();
    const prompt = await rig.promptOf("worker");
    if (what === "policy") await rig.local.call("_acpmux/set_policy", { sessionId: "worker", policy: "deny-all" });
    else rig.reconfigure({ harnesses, permissionPolicy: "deny-all" });
    expect(await reasonOf(answer(prompt))).toBe("policy_changed");
    expect(await reply).toEqual({ action: "decline" });
  });

  test("every answer passes one check, whoever gives it", async () => {
    const { rig, worker, answer } = await team();
    const reply = worker.question(
      { text: "Which DB?", options: ["Postgres", "SQLite"] },
      { text: "Extras?", options: ["Auth", "Cache"], many: true },
    );
    const prompt = await rig.promptOf("worker");
    for (const [answers, problem] of [
      [{ q1: "o1" }, 'q2 "Extras?" (options: o1 Auth, o2 Cache) needs an answer'],
      [{ q1: "o1", q2: "o1", q3: "x" }, 'called "q3"'],
      [{ q1: " ", q2: "o1" }, "blank"],
      [{ q1: ["o1", "o2"], q2: "o1" }, "takes one value"],
      [{ q1: "o1", "Which DB?": "o2", q2: "o1" }, "twice"],
      [{ q1: "é".repeat(2049), q2: "o1" }, "4096 bytes"],
      [{ q1: "o1", q2: Array(65).fill("o1") }, "64 values"],
    ]) {
      const expected = { reason: "answers.invalid", message: expect.stringContaining(problem) };
      expect(await refusal(answer(prompt, answers))).toEqual(expected);
      expect(await refusal(rig.respond(rig.person, prompt, { answers }))).toEqual(expected);
    }
    await answer(prompt, { "Which DB?": "DuckDB", q2: ["o2", "Auth", "Logs"] });
    expect((await reply).content).toEqual({
      question_0_custom: "DuckDB",
      question_1: ["Cache", "Auth"],
      question_1_custom: "Logs",
    });
  });
});

describe("each harness gets its own shape back", () => {
  test("Codex, under its own setting, if the question blocks and holds no secret", async () => {
    const { rig, worker, answer } = await team("codex");
    await rig.set("agents.subsessions.answerCodexQuestions", true);
    const ask = async (form) => [worker.request("elicitation/create", form), await rig.promptOf("worker")];
    for (const [given, content] of [
      ["SQLite", { db: "SQLite" }],
      ["DuckDB", { db: "None of the above", db_note: "DuckDB" }],
    ]) {
      const [reply, prompt] = await ask(codexForm());
      await answer(prompt, { q1: given });
      expect(await reply).toEqual({ action: "accept", content });
    }
    for (const form of [codexForm({ toolCallId: undefined }), codexForm({ isSecret: true })]) {
      const [reply, prompt] = await ask(form);
      expect(await reasonOf(answer(prompt))).toBe("subsessions.not_a_question");
      await rig.respond(rig.person, prompt, { answers: { q1: "hunter2" } });
      expect((await reply).content.db_note).toBe("hunter2");
    }
    expect((await rig.events("worker", "permission_decision")).at(-1).answers).toEqual({ "Which DB?": ["(secret)"] });
  });

  test("Grok, with or without the underscore and the wrapper", async () => {
    const { rig, worker, answer } = await team("grok");
    const params = {
      questions: [...questions, { question: "Extras?", multiSelect: true, options: [{ label: "Auth" }] }],
    };
    for (const request of [
      ["x.ai/ask_user_question", params],
      ["_x.ai/ask_user_question", { method: "x.ai/ask_user_question", params }],
    ]) {
      const reply = worker.request(...request);
      await answer(await rig.promptOf("worker"), { q1: "SQLite", q2: ["Auth", "Logs"] });
      expect(await reply).toEqual({
        outcome: "accepted",
        answers: { "Which DB?": ["SQLite"], "Extras?": ["Auth", "Other"] },
        annotations: { "Extras?": { notes: "Logs" } },
      });
    }
    const plan = worker.request("_x.ai/exit_plan_mode", { planContent: "# Plan" });
    await rig.respond(rig.person, await rig.promptOf("worker", (prompt) => prompt.plan === "# Plan"), {
      optionId: "approve",
    });
    expect(await plan).toEqual({ outcome: "approved" });
  });

  test("Cursor, which takes no free text", async () => {
    const { rig, worker, answer } = await team("cursor");
    const options = ["a", "b"].map((id) => ({ id, label: id.toUpperCase() }));
    const reply = worker.request("cursor/ask_question", {
      sessionId: undefined,
      questions: [{ id: "x", prompt: "Which?", options, allowMultiple: true }],
    });
    const prompt = await rig.promptOf("worker");
    expect(await reasonOf(answer(prompt, { q1: "C" }))).toBe("answers.invalid");
    await answer(prompt, { q1: ["B", "o1"] });
    expect(await reply).toEqual({
      outcome: { outcome: "answered", answers: [{ questionId: "x", selectedOptionIds: ["b", "a"] }] },
    });
    const plan = worker.request("cursor/create_plan", { plan: "Do it", todos: [{ content: "first" }] });
    await rig.respond(rig.local, await rig.promptOf("worker", (each) => each.plan === "Do it\n\n- first"));
    expect(await plan).toEqual({ outcome: { outcome: "rejected" } });
  });

  test("any other elicitation is a form, whose values keep their types", async () => {
    const { rig, worker } = await team();
    const properties = {
      port: { type: "integer", minimum: 1 },
      tls: { type: "boolean" },
      zone: { enum: ["eu", "us"] },
      note: { type: "string" },
    };
    const reply = worker.request("elicitation/create", {
      mode: "form",
      message: "Set up",
      requestedSchema: { properties, required: ["port"] },
    });
    const prompt = await rig.promptOf("worker");
    expect((await refusal(rig.respond(rig.person, prompt, { answers: { port: "8.5" } }))).message).toContain(
      "whole number",
    );
    await rig.respond(rig.person, prompt, { answers: { port: "80", tls: "No", zone: "eu" } });
    expect(await reply).toEqual({ action: "accept", content: { port: 80, tls: false, zone: "eu" } });
  });
});
