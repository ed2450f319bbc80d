import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startLive } from "./support/live-daemon.js";

const ask = (question, labels, multiSelect = false) => ({
  question,
  header: "Topic",
  multiSelect,
  options: labels.map((label) => ({ label, description: label })),
});
const WHICH_DB = { tool: "AskUserQuestion", input: { questions: [ask("Which DB?", ["Postgres", "SQLite"])] } };
const bash = (command) => ({ tool: "Bash", input: { command, description: "Run it" } });

async function openQuestion(lead) {
  const [{ sessionId, questions }] = (await lead.uses("wait_for_sessions")).sessions;
  return { sessionId, ...questions[0] };
}

test("a child runs at its parent's level, and not in the adapter's own auto", async () => {
  const live = await startLive();
  const worker = await live.child(await live.lead({ policy: "approve-edits" }), "worker");
  await worker.calls({ tool: "Write", input: { file_path: join(live.project, "edited"), content: "x" } });
  await worker.does({ write: "run" });
  expect((await live.promptOf("worker")).command).toBe("touch run");
  expect(readdirSync(live.project)).toEqual(["edited"]);
  expect(await live.events("worker", "permission_decision")).toMatchObject([
    { by: "policy", because: "approve-edits" },
  ]);
  expect(await live.row("worker")).toMatchObject({ mode: "default", policy: "approve-edits", depth: 1 });
});

test("a parent answers its child's question once the person has turned that on", async () => {
  const live = await startLive();
  const lead = await live.lead();
  const worker = await live.child(lead, "worker");
  await worker.does({
    tool: "AskUserQuestion",
    input: { questions: [ask("Which DB?", ["Postgres", "SQLite"]), ask("Extras?", ["Auth", "Cache", "Logs"], true)] },
  });
  const { sessionId, permissionId, items } = await openQuestion(lead);
  expect(items).toMatchObject([{ prompt: "Which DB?" }, { prompt: "Extras?", multiSelect: true }]);
  const answer = { sessionId, permissionId, answers: { q1: "DuckDB", q2: ["Auth", "Logs"] } };
  expect((await lead.uses("answer_question", answer)).error.reason).toBe("subsessions.answers_off");
  await live.set("agents.subsessions.answerQuestions", true);
  await lead.uses("answer_question", answer);
  expect(await worker.result()).toMatch(/"Which DB\?"="DuckDB".*"Extras\?"="Auth, Logs"/s);
  expect(await live.events("worker", "permission_decision")).toMatchObject([{ answeredBy: { name: "lead" } }]);
});

test("a child's command and its plan are refused to the parent, and go through when the person allows them", async () => {
  const live = await startLive();
  await live.set("agents.subsessions.answerQuestions", true);
  const lead = await live.lead();
  const worker = await live.child(lead, "worker");
  const throughThePerson = async (step, kind) => {
    await worker.does(step);
    const { sessionId, permissionId } = await live.promptOf("worker");
    expect((await lead.uses("answer_question", { sessionId, permissionId, answers: { q1: "Yes" } })).error.reason).toBe(
      "subsessions.not_a_question",
    );
    expect(await live.pending()).toMatchObject([{ permissionId, kind }]);
    expect((await live.cli(["allow", "worker"], { person: true })).code).toBe(0);
    return worker.result();
  };
  await throughThePerson({ write: "made" }, "permission");
  expect(existsSync(join(live.project, "made"))).toBe(true);
  await worker.calls({ tool: "EnterPlanMode", input: {} });
  await live.rowWhen("worker", ({ mode }) => mode === "plan");
  expect(await throughThePerson({ tool: "ExitPlanMode", input: {} }, "plan")).toContain("approved");
  expect((await live.row("worker")).mode).toBe("default");
});

test("a child that the parent starts with acpmux run in its shell inherits too", async () => {
  const live = await startLive();
  const lead = await live.lead({ policy: "approve-all" });
  const worker = live.model.role("worker");
  await lead.does(bash(`acpmux run -n worker '${worker.tag}'`));
  await worker.calls({ write: "made" });
  await worker.does({ text: "Made it." });
  expect(await lead.result()).toContain("Made it.");
  expect(await live.row("worker")).toMatchObject({ mode: "default", policy: "approve-all", depth: 1 });
  expect(await live.events("worker", "permission_decision")).toMatchObject([{ by: "policy" }]);
  expect(existsSync(join(live.project, "made"))).toBe(true);
});

test("under a full-access, approve-all parent, what Claude asks even in bypass needs no person", async () => {
  const live = await startLive({ unprivileged: ["claude"] });
  const worker = await live.child(await live.lead({ policy: "approve-all", mode: "bypassPermissions" }), "worker");
  await worker.calls(bash("mkdir -p sub/f && touch sub/f/old"));
  expect(readdirSync(join(live.project, "sub/f"))).toEqual(["old"]);
  await worker.calls(bash("cd sub && rm f/*"));
  expect(readdirSync(join(live.project, "sub/f"))).toEqual([]);
  expect(await live.events("worker", "permission_decision")).toMatchObject([
    { title: "cd sub && rm f/*", by: "policy" },
  ]);
});

test("narrowed out of bypass, Claude does not get it back by planning", async () => {
  const live = await startLive({ unprivileged: ["claude"] });
  const lead = await live.lead({ mode: "bypassPermissions" });
  await lead.request();
  await live.local.call("_acpmux/set_mode", { sessionId: "lead", mode: "default" });
  await lead.does({ tool: "EnterPlanMode", input: {} });
  // An agent that was launched with bypass available would plan without asking, so it is replaced.
  await live.rowWhen("lead", (row) => !row.live && row.mode === "plan");
  await live.local.call("_acpmux/send", { sessionId: "lead", prompt: "Go on." });
  await live.inState("lead", "working");
  await lead.does({ write: "made" });
  await live.promptOf("lead");
  expect(readdirSync(live.project)).toEqual([]);
});

test("a child's pending question survives kill -9 of the daemon, and its parent then answers it", async () => {
  const live = await startLive();
  await live.set("agents.subsessions.answerQuestions", true);
  const lead = await live.lead();
  const worker = await live.child(lead, "worker");
  await worker.does(WHICH_DB);
  const { sessionId, permissionId } = await openQuestion(lead);
  await live.kill();
  await live.launch();
  await lead.uses("answer_question", { sessionId, permissionId, answers: { q1: "SQLite" } });
  expect(await worker.result()).toContain('"Which DB?"="SQLite"');
});
