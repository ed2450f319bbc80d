import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { failureOf } from "../../../src/harness/failure.js";
import { startRig } from "../../support/rig.js";

const OVERLOADED = "API Error: 529 Overloaded";
const waits = (rig, name) => rig.rowWhen(name, ({ paused }) => paused);

describe("a provider's limit", () => {
  test("pauses a child until the reset, over a restart; it is then told to go on, and its parent hears of no failure", async () => {
    const rig = await startRig({}, { drivenClock: true });
    const lead = await rig.start("lead");
    const worker = await rig.child(lead, "worker", { wake: true });
    await rig.person.call("_acpmux/send", { sessionId: "worker", prompt: "next" });
    worker.failTurn("Rate limit reached. Try again in 10m");
    const { paused } = await waits(rig, "worker");
    expect([paused.reason, Math.round((paused.until - Date.now()) / 60_000)]).toEqual(["rate_limit", 10]);
    await rig.kill();
    await rig.launch();
    await rig.pass(540);
    expect([worker.prompts, lead.prompts]).toEqual([["hold"], []]);
    await rig.pass(70);
    expect((await worker.prompted(3)).prompts).toEqual(["hold", expect.stringContaining("Go on"), "next"]);
    expect((await lead.prompted()).prompts[0]).toContain(": finished");
  });

  test("is waited out together by the sessions on one sign-in, which come back a few at a time", async () => {
    const rig = await startRig({}, { drivenClock: true });
    const lead = await rig.start("lead");
    (await rig.child(lead, "first")).failTurn("Rate limit reached. Try again in 10m");
    await waits(rig, "first");
    const names = ["first", "a", "b", "c"];
    for (const name of names.slice(1))
      await rig.as(lead).call("_acpmux/subsession/start", { name, prompt: "hello", wake: false });
    await (await rig.start("other", { prompt: "hello", env: { ...rig.env, ANTHROPIC_API_KEY: "another" } })).prompted();
    const stillPaused = async () =>
      (await Promise.all(names.map((name) => rig.row(name)))).filter(({ paused }) => paused).length;
    expect(await stillPaused()).toBe(4);
    await rig.pass(((await rig.row("a")).paused.until - Date.now()) / 1000 + 0.1);
    expect(await stillPaused()).toBeGreaterThan(0);
    await rig.pass(5);
    expect(await stillPaused()).toBe(0);
  });

  test("fails a foreground command unless it says --retry, and in the end fails that too", async () => {
    const rig = await startRig({ timeouts: { idleSeconds: 1e6 } }, { drivenClock: true });
    rig.onPuppet = (agent) =>
      Object.assign(agent.handlers, { "session/prompt": () => Promise.reject({ code: -32603, message: OVERLOADED }) });
    expect((await rig.cli(["run", "hello"])).code).toBe(1);
    await rig.cli(["new", "-n", "api"]);
    expect((await rig.cli(["send", "api", "hello"])).code).toBe(1);
    const retrying = rig.cli(["send", "api", "--retry", "hello"]);
    for (let tries = 1; tries <= 12; tries++) {
      await expect.poll(() => rig.events("api", "turn_paused")).toHaveLength(tries);
      await rig.pass(
        ((await rig.row("api")).paused.until - (await rig.events("api", "turn_paused")).at(-1).at) / 1000 + 0.01,
      );
    }
    expect(await retrying).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/try 1 of 12.*try 12 of 12.*turn failed/s),
    });
  });
});

describe("sessions.maxLive", () => {
  test("ends the longest-idle agent first, and then queues", async () => {
    const rig = await startRig();
    await rig.set("sessions.maxLive", 2);
    const [oldest, newer] = [await rig.start("oldest"), await rig.start("newer")];
    const first = await (await rig.start("first", { prompt: "hold" })).prompted();
    await oldest.gone();
    expect(newer.alive).toBe(true);
    await (await rig.start("second", { prompt: "hold" })).prompted();
    expect(await rig.person.call("_acpmux/start", { name: "third", cwd: rig.project, prompt: "hello" })).toMatchObject({
      state: "queued",
      paused: { reason: "memory" },
    });
    await rig.kill();
    await rig.launch();
    first.endTurn();
    await (await rig.agent("third")).prompted();
    expect((await rig.person.call("_acpmux/status", {})).agents).toBe(2);
  });

  test("lets one more in when every agent waits on a session that cannot start", async () => {
    const rig = await startRig();
    await rig.set("sessions.maxLive", 1);
    const lead = await (await rig.start("lead", { prompt: "hold" })).prompted();
    for (const name of ["one", "two"])
      await rig.as(lead).call("_acpmux/subsession/start", { name, prompt: "hello", wake: false });
    const { sessions } = await rig.as(lead).call("_acpmux/subsession/wait", { since: 0, all: true });
    expect(sessions.map(({ reply }) => reply)).toEqual(["echo: hello", "echo: hello"]);
  });

  test("lets a worker in past one that only has a job left, and then ends such jobs before it lets in more", async () => {
    const rig = await startRig();
    await rig.set("sessions.maxLive", 2);
    const lead = await (await rig.start("lead", { prompt: "hold" })).prompted();
    const workers = [];
    for (const name of ["one", "two", "three"]) {
      const worker = await rig.child(lead, name);
      const claudeCode = { toolName: "Bash", toolResponse: { backgroundTaskId: "server" } };
      worker.update({
        sessionUpdate: "tool_call_update",
        toolCallId: worker.openToolCall("Bash"),
        _meta: { claudeCode },
      });
      worker.endTurn();
      await rig.rowWhen(name, ({ state, background }) => state === "idle" && background === 1);
      workers.push(worker);
    }
    expect(workers.map(({ alive }) => alive).slice(0, 1)).toEqual([false]);
    expect((await rig.status()).agents).toBeLessThanOrEqual(3);
  });
});

describe("a lead", () => {
  test("reads only what is new, and is not held up or woken by what only the person decides", async () => {
    const rig = await startRig({}, { drivenClock: true });
    const lead = await rig.start("lead");
    const [done, asking, working] = [
      await rig.child(lead, "done"),
      await rig.child(lead, "asking", { wake: true }),
      await rig.child(lead, "working", { wake: true }),
    ];
    const wait = (since) => rig.as(lead).call("_acpmux/subsession/wait", { since, timeoutSeconds: 0.1 });
    expect(await wait(0)).toEqual({ cursor: 0, timedOut: true, sessions: [] });
    done.say("All green.");
    done.endTurn();
    await done.sync();
    const first = await wait(0);
    expect(first).toMatchObject({ timedOut: false, sessions: [{ name: "done", state: "idle", reply: "All green." }] });
    asking.command("npm publish");
    await asking.sync();
    await rig.pass(5);
    expect(await wait(first.cursor)).toMatchObject({
      timedOut: true,
      sessions: [{ name: "asking", waitsForUser: "permission" }],
    });
    expect(lead.prompts).toEqual([]);

    for (let call = 0; call < 5; call++)
      working.update({ sessionUpdate: "tool_call", toolCallId: `c${call}`, title: "npm test", status: "failed" });
    expect((await lead.prompted()).prompts[0]).toContain(": looping");
    await rig.pass(301);
    expect((await lead.prompted(2)).prompts[1]).toContain(": stalled");
  });

  test("is notified of once, when its whole team is done, and the digest says what happened", async () => {
    const rig = await startRig({}, { drivenClock: true });
    const log = join(rig.root, "notices");
    rig.reconfigure({ notifyCommand: ["sh", "-c", `echo "$ACPMUX_NOTIFY_TITLE: $ACPMUX_NOTIFY_TEXT" >> ${log}`] });
    await rig.set("agents.subsessions.answerQuestions", true);
    const lead = await (await rig.start("lead", { prompt: "hold", budget: { usd: 9 } })).prompted();
    const [schema, broken] = [await rig.child(lead, "schema", { wake: true }), await rig.child(lead, "broken")];
    schema.question();
    const { permissionId } = await rig.promptOf("schema");
    await rig
      .as(lead)
      .call("_acpmux/subsession/answer", { sessionId: "schema", permissionId, answers: { q1: "SQLite" } });
    lead.endTurn();
    broken.failTurn("Prompt is too long");
    await rig.inState("broken", "failed");
    await rig.pass(100);
    await schema.spend(1, 1.25);
    schema.say("The schema is \x1b[31mwritten.");
    schema.endTurn();
    await expect
      .poll(() => existsSync(log) && readFileSync(log, "utf8"))
      .toMatch(/^The team of lead is done \(3 sessions, 1 failed, ~?\$1.25\): .*\n$/);
    const { stdout } = await rig.cli(["digest", "--since", "12h"]);
    expect(stdout).toMatch(/^WORTH A LOOK\nbroken: .*Prompt is too long/);
    expect(stdout).toMatch(/^lead: 3 sessions, 2 finished, 1 failed, ~?\$1.25 of \$9\n/m);
    expect(stdout).toMatch(/schema +finished +~?\$1.25 +█{20}/);
    expect(stdout).toMatch(/│ The schema is written.\n +Answered by session lead: Which DB\? → SQLite\nbroken/);
    await rig.pass(7200);
    expect((await rig.person.call("_acpmux/digest", { sinceSeconds: 60 })).teams).toEqual([]);
  });
});

test("a provider's words are sorted by their meaning, not by a number in them", () => {
  const kinds = {
    "Rate limit reached. Limit 30000, Used 401. Please try again in 20s": "rate_limit",
    "You've hit your session limit · resets 11pm (UTC)": "quota",
    "API Error: 503 upstream": "overloaded",
    "SyntaxError at file.js line 500": "other",
    "model gpt-9 is unavailable for your account": "other",
  };
  expect(Object.keys(kinds).map((words) => failureOf(words).kind)).toEqual(Object.values(kinds));
  expect(new Date(failureOf("You've hit your limit · resets 3am (Asia/Tokyo)").resetsAt).getUTCHours()).toBe(18);
});

test("a foreground run does not wait out another session's rate limit", async () => {
  const rig = await startRig();
  (await (await rig.start("a", { prompt: "hold", retry: true })).prompted()).failTurn("429, try again in 50m");
  await rig.rowWhen("a", ({ paused }) => paused);
  expect((await rig.cli(["run", "hi"])).stdout).toBe("echo: hi\n");
});
