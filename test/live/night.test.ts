import { expect, test } from "vitest";
import { git, initRepository } from "../support/git.js";
import { projectFile } from "../support/workshop.js";
import { startLive } from "./support/live-daemon.js";

test("a night: with no person, checked work ends on the lead's branch, and the digest is true", {
  timeout: 400_000,
}, async () => {
  const live = await startLive({ sandboxed: true, unprivileged: ["claude", "codex"] });
  live.configure({ prices: { codex: { input: 1.25, output: 10 } } });
  initRepository(live.project, projectFile({ check: "! grep -r broken --include=*.txt ." }));
  live.handOver();
  await live.set("agents.subsessions.answerQuestions", true);
  const lead = live.model.role("lead");
  expect(
    (
      await live.cli([
        "new",
        "-d",
        "-n",
        "lead",
        "-m",
        "claude",
        "--sandbox",
        "--budget",
        "$20",
        "--budget",
        "8h",
        lead.tag,
      ])
    ).code,
  ).toBe(0);
  const start = (name, more = {}) => live.child(lead, name, { worktree: true, wake: true, ...more });
  const asks = await start("asks");
  const codex = await start("codex", { harness: "codex" });
  const loops = await start("loops", { budget: { tokens: 50_000 } });
  const limited = await start("limited");
  await lead.does({ text: "They are at work." });

  const options = [
    { label: "SQLite", description: "One file" },
    { label: "Postgres", description: "A server" },
  ];
  await asks.does({
    tool: "AskUserQuestion",
    input: { questions: [{ question: "Which DB?", header: "DB", multiSelect: false, options }] },
  });
  const news = await lead.uses("wait_for_sessions", { since: 0 });
  await lead.uses("answer_question", {
    sessionId: "asks",
    permissionId: news.sessions[0].questions[0].permissionId,
    answers: { q1: "SQLite" },
  });
  expect(await asks.result()).toContain("SQLite");
  lead.always({ text: "Noted." });

  let spent = 0;
  loops.always(() => ({ run: "exit 1", usage: { input: 5000 + 10 * spent++ } }));
  await live.promptOf("loops", ({ kind }) => kind === "budget");
  limited.always({ status: 429, headers: { "retry-after": "0" } });
  await live.rowWhen("limited", ({ paused }) => paused?.reason === "rate_limit");
  limited.always();
  await live.kill();
  await live.launch();

  for (const [name, role] of Object.entries({ asks, codex, limited })) {
    await role.calls({ run: `echo ${name} > ${name}.txt` });
    if (name === "limited") expect(JSON.stringify((await role.request()).body).split(role.tag)).toHaveLength(2);
    if (name === "limited") await live.inState("lead", "idle").then(() => lead.always());
    await role.does({ text: `${name} is done.` });
    await live.inState(name, "idle");
  }
  for (const sessionId of ["asks", "codex", "limited"])
    expect(await lead.uses("land_session", { sessionId })).toMatchObject({
      files: 1,
      check: expect.stringContaining("grep"),
    });
  lead.always({ text: "Three of four are landed." });
  const { worktree } = await live.inState("lead", "idle");

  expect(git(live.project, "ls-tree", "--name-only", worktree.branch).split("\n")).toEqual([
    ".acpmux.json",
    "asks.txt",
    "codex.txt",
    "limited.txt",
  ]);
  expect([git(live.project, "rev-list", "--count", "main"), git(live.project, "status", "--porcelain")]).toEqual([
    "1",
    "",
  ]);
  expect(spent).toBeLessThanOrEqual(11);
  const {
    teams: [{ members }],
  } = JSON.parse((await live.cli(["digest", "--json"])).stdout);
  expect(Object.fromEntries(members.map((member) => [member.name, member]))).toMatchObject({
    lead: { reply: "Three of four are landed.", changes: expect.stringContaining("3 files") },
    asks: { landed: [{ files: 1 }], answered: [{ answer: "SQLite", by: "lead" }] },
    codex: { landed: [{ files: 1 }], usage: { cost: { currency: "USD" } } },
    limited: { landed: [{ files: 1 }], pauses: ["rate_limit"], failures: [] },
    loops: { landed: [], state: "paused: budget", waiting: [{ kind: "budget" }] },
  });
});

test("40 real sessions finish under sessions.maxLive 6", { timeout: 400_000 }, async () => {
  const live = await startLive();
  await live.set("sessions.maxLive", 6);
  const alive = new Set();
  let most = 0;
  live.local.watch({}, ({ sessions }) => {
    for (const row of sessions) alive[row.live ? "add" : "delete"](row.name);
    most = Math.max(most, alive.size);
  });
  const sessionIds = Array.from({ length: 40 }, (_, index) => `s${index}`);
  await Promise.all(
    sessionIds.map((name, index) =>
      live.person.call("_acpmux/start", {
        name,
        cwd: live.project,
        harness: index % 4 ? "codex" : "claude",
        prompt: "hello",
      }),
    ),
  );
  const { sessions } = await live.person.call("_acpmux/wait", { sessionIds, all: true });
  expect([sessions.filter(({ lastTurn }) => lastTurn.outcome === "completed").length, most]).toEqual([40, 6]);
});

test.each(["claude", "codex", "gemini", "opencode"])(
  "%s is paused near its budget, and goes on with its prompt in mind after a rate limit",
  async (harness) => {
    const live = await startLive();
    const lead = await live.lead({ harness, policy: "approve-all", retry: true, budget: { tokens: 45_000 } });
    lead.always({ status: 429, headers: { "retry-after": "0", "retry-after-ms": "1" } });
    await live.rowWhen("lead", ({ paused }) => paused?.reason === "rate_limit");
    let served = 0;
    lead.always(() => ({ run: `echo ${served}`, usage: { input: 10_000 + served++ } }));
    await live.rowWhen("lead", ({ paused, queued }) => paused?.reason === "budget" && queued > 0);
    expect(served).toBeLessThanOrEqual(6);
    lead.always({ text: "Done." });
    await live.person.call("_acpmux/set_budget", { sessionId: "lead", budget: null });
    expect((await live.inState("lead", "idle")).lastTurn.outcome).toBe("completed");
  },
);

test.each(["claude", "codex", "gemini", "opencode"])(
  "%s overshoots a budget in dollars by at most one model request",
  async (harness) => {
    const live = await startLive();
    // Claude's are its own prices. For OpenCode they are those of the scripted model, and only serve in mid-turn.
    const price = { input: 1000, output: 0 };
    live.configure({ prices: { codex: price, gemini: price, opencode: price } });
    const usd = harness === "claude" ? 0.5 : 100;
    const lead = await live.lead({ harness, policy: "approve-all", budget: { usd } });
    let served = 0;
    lead.always(() => ({ run: `echo ${served}`, usage: { input: 10_000 + served++ } }));
    const { usage } = await live.rowWhen("lead", ({ paused, queued }) => paused?.reason === "budget" && queued > 0);
    const each = harness === "claude" ? usage.cost.amount / served : 10;
    console.log({ harness, requestsPastBudget: (served * each - usd) / each, shown: usage.cost.amount });
    expect(served * each).toBeLessThanOrEqual(usd + each);
  },
);
