import { join } from "node:path";
import { expect, test } from "vitest";
import { startLive } from "./support/live-daemon.js";

async function answering() {
  const live = await startLive();
  await live.set("agents.subsessions.answerQuestions", true);
  const lead = await live.lead();
  const answer = ({ sessionId, permissionId }, q1) =>
    lead.uses("answer_question", { sessionId, permissionId, answers: { q1 } });
  return { live, lead, answer };
}

test("Codex's question is the person's, until its own setting is on too", async () => {
  const { live, lead, answer } = await answering();
  const worker = await live.child(lead, "worker", { harness: "codex" });
  const options = ["Postgres", "SQLite"].map((label) => ({ label, description: label }));
  const ask = {
    tool: "request_user_input",
    input: { questions: [{ id: "db", header: "DB", question: "Which DB?", options }] },
  };
  await worker.does(ask);
  const first = await live.promptOf("worker");
  expect((await answer(first, "SQLite")).error.reason).toBe("subsessions.not_a_question");
  await live.respond(live.person, first, { answers: { q1: "Postgres" } });
  expect(await worker.result()).toContain("Postgres");
  await live.set("agents.subsessions.answerCodexQuestions", true);
  await worker.does(ask);
  await answer(await live.promptOf("worker"), "DuckDB");
  expect(await worker.result()).toContain("DuckDB");
});

test.each(["claude", "codex"])(
  "on %s, a look-alike from a real MCP server is refused and stays pending",
  async (harness) => {
    const { live, answer } = await answering();
    await live.set("agents.subsessions.answerCodexQuestions", true);
    const mcpServers = [
      {
        name: "x",
        command: process.execPath,
        args: [join(import.meta.dirname, "support/lookalike-server.mjs")],
        env: [],
      },
    ];
    const worker = live.model.role("worker");
    await live.person.call("session/new", {
      cwd: live.project,
      mcpServers,
      _meta: { acpmux: { name: "worker", harness, parent: "lead" } },
    });
    await live.local.call("_acpmux/send", { sessionId: "worker", prompt: worker.tag });
    await worker.does({ mcp: "AskUserQuestion", server: "x", input: {} });
    expect((await answer(await live.promptOf("worker"), "SQLite")).error.reason).toBe("subsessions.not_a_question");
    await live.allow("worker");
    const form = await live.promptOf("worker", ({ kind }) => kind !== "permission");
    expect((await answer(form, "SQLite")).error.reason).toBe("subsessions.not_a_question");
    expect(await live.pending()).toMatchObject([{ kind: "form", answerable: false }]);
  },
);
