import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { replyText } from "../../../src/transcript/updates.js";
import { reasonOf, refusal } from "../../support/daemon.js";
import { hasProc, isRunning, processesIn } from "../../support/processes.js";
import { claudeForm } from "../../support/puppet.js";
import { Rig, startRig } from "../../support/rig.js";
import { toolsOf } from "../../support/tools.js";

const replyOf = async (rig, name) => (await rig.events(name)).map((event) => replyText(event) ?? "").join("");

describe("when the daemon goes", () => {
  test.each(["SIGKILL", "SIGTERM"])("by %s, turns, prompts, tokens, queues and notices go on", async (signal) => {
    const rig = await startRig();
    await rig.set("agents.subsessions.answerQuestions", true);
    const lead = await (await rig.start("lead", { prompt: "hold", env: { ...rig.env, TREE: "kept" } })).prompted();
    const [worker, done] = [await rig.child(lead, "worker"), await rig.child(lead, "done", { wake: true })];
    await rig.local.call("_acpmux/send", { sessionId: "lead", prompt: "queued" });
    worker.say("before ");
    const question = worker.question();
    worker.request("elicitation/create", claudeForm());
    const toolCallId = worker.openToolCall("AskUserQuestion");
    await worker.sync();
    const before = await rig.pending();
    await rig.kill(signal);

    worker.say("during ");
    worker.request("elicitation/create", { toolCallId, ...claudeForm() });
    done.endTurn();
    await rig.launch();
    worker.say("after");
    await worker.sync();
    expect(await rig.pending()).toMatchObject([
      ...JSON.parse(JSON.stringify(before)),
      { kind: "question", answerable: true },
    ]);
    const answer = (prompt) => rig.respond(rig.as(lead), prompt, { answers: { q1: "SQLite" } });
    expect(await reasonOf(answer(before[1]))).toBe("subsessions.not_a_question");
    await answer(before[0]);
    expect((await question).content).toEqual({ question_0: "SQLite" });
    expect(await replyOf(rig, "worker")).toBe("before during after");
    expect((await rig.child(lead, "later")).env.TREE).toBe("kept");
    lead.endTurn();
    await lead.prompted(3);
    await rig.kill(signal);
    await rig.launch();
    await rig.prompt("lead", "last");
    expect(lead.prompts).toEqual(["hold", "queued", expect.stringContaining("finished"), "last"]);
  });

  test("run, send, wait and the MCP tools reconnect by themselves", async () => {
    const rig = await startRig();
    const run = rig.spawn(["run", "-n", "lead", "hold"]);
    const lead = await (await rig.agent("lead")).prompted();
    const worker = await rig.child(lead, "worker");
    const { call } = await toolsOf(lead);
    const waits = [call("wait_for_sessions"), rig.cli(["wait", "worker"]), rig.cli(["send", "worker", "next"])];
    let printed = "";
    run.stdout.on("data", (chunk) => {
      printed += chunk;
    });
    lead.say("one ");
    await Promise.all([once(run.stdout, "data"), rig.rowWhen("worker", ({ queued }) => queued === 1)]);
    await rig.kill();
    lead.say("two");
    for (const agent of [lead, worker]) agent.endTurn();
    expect(await once(run, "close")).toEqual([0, null]);
    expect(printed).toBe("one two\n");
    expect(await Promise.all(waits)).toMatchObject([
      { timedOut: false },
      { code: 0 },
      { code: 0, stdout: "echo: next\n" },
    ]);
    expect(worker.prompts).toEqual(["hold", "next"]);
  });

  test("with no client there, the keeper starts a stand-in, which yields to a daemon launched on purpose", async () => {
    const rig = await startRig();
    const agent = await rig.start("a", { policy: "approve-all" });
    await rig.kill();
    expect(await agent.command("make")).toBe("yes");
    const { pid } = await rig.launch();
    expect(await rig.local.call("_acpmux/status", {})).toMatchObject({ pid, standIn: false, agents: 1 });
    expect(await rig.cli(["daemon", "run"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("already runs"),
    });
  });

  test("a narrowing that the agent had not confirmed is made again", async () => {
    const rig = await startRig();
    const agent = await rig.start("a", { mode: "bypassPermissions" });
    const obey = agent.handlers["session/set_mode"];
    agent.handlers["session/set_mode"] = () => new Promise(() => {});
    rig.local.call("_acpmux/set_mode", { sessionId: "a", mode: "default" }).catch(() => {});
    await agent.until(() => agent.received.at(-1).params?.modeId === "default");
    await rig.kill();
    agent.handlers["session/set_mode"] = obey;
    await rig.launch();
    await rig.prompt("a", "hi");
    expect(agent.modesAtPrompts).toEqual(["default"]);
  });

  test.runIf(hasProc)("and its home is deleted, the keeper ends the agents and leaves", async () => {
    const rig = await startRig();
    const agent = await rig.start("a");
    await rig.kill("SIGTERM");
    rmSync(rig.home, { recursive: true });
    await agent.gone();
    await vi.waitFor(() => expect(processesIn(rig.home)).toEqual([]), 10_000);
  });
});

test.each([false, true])(
  "when the keeper dies (and the daemon too: %s), the turn is unknown and is not replayed",
  async (both) => {
    const puppet = join(import.meta.dirname, "../../support/puppet-process.mjs");
    const argv = ["sh", "-c", `sleep 600 & STRAY=$! exec "${process.execPath}" "${puppet}"`];
    const rig = await startRig({ harnesses: { claude: { argv, env: { PUPPET_MODES: "auto,default" } } } });
    const bystander = spawn("sleep", ["600"]);
    onTestFinished(() => void bystander.kill());
    rig.onPuppet = (agent) => {
      agent.capabilities = { loadSession: true };
      agent.handlers["session/load"] = (params) => {
        agent.say("old words");
        return agent.open(params, params.sessionId);
      };
    };
    const first = await (await rig.start("a", { prompt: "hold" })).prompted();
    first.say("old words");
    first.command("make");
    await rig.promptOf("a");
    const { keeperPid } = await rig.local.call("_acpmux/status", {});
    if (both) await rig.kill();
    process.kill(keeperPid, "SIGKILL");
    if (both) await rig.launch();
    expect((await rig.inState("a", "failed")).lastTurn.outcome).toBe("outcome_unknown");
    await rig.prompt("a", "again");
    expect(rig.puppets.at(-1)).toMatchObject({ prompts: ["again"], modesAtPrompts: ["default"] });
    expect(await replyOf(rig, "a")).toBe("old wordsecho: again");
    expect([isRunning(first.env.STRAY), isRunning(bystander.pid), await rig.pending()]).toEqual([false, true, []]);
  },
);

describe("starting the daemon", () => {
  test("twenty commands that race over a stale socket get one daemon", async () => {
    const rig = await startRig();
    await rig.kill();
    expect(existsSync(join(rig.home, "daemon.sock"))).toBe(true);
    const results = await Promise.all(
      Array.from({ length: 20 }, () => rig.cli(["ls"]).then(() => rig.cli(["daemon", "status", "--json"]))),
    );
    expect(new Set(results.map(({ stdout }) => JSON.parse(stdout).pid)).size).toBe(1);
  });

  test("a home whose path is too long for a socket works", async () => {
    const rig = new Rig();
    rig.home = join(rig.root, "long ".repeat(40));
    rig.env.ACPMUX_HOME = rig.home;
    rig.reconfigure({});
    expect(await rig.cli(["run", "hi"])).toMatchObject({ code: 0, stdout: "echo: hi\n" });
  });

  test("a daemon of another version is named, with the way to replace it", async () => {
    const rig = new Rig();
    const result = { sessions: [], _meta: { acpmux: { actor: "local", version: "0.0.1" } } };
    const old = createServer((socket) =>
      socket.on("data", (line) => socket.write(`${JSON.stringify({ id: JSON.parse(line).id, result })}\n`)),
    );
    await once(old.listen(join(rig.home, "daemon.sock")), "listening");
    const { stderr } = await rig.cli(["ls"]);
    old.close();
    expect(stderr).toMatch(/daemon is 0\.0\.1.*acpmux daemon stop/);
  });

  test("from inside an agent's shell, it passes none of that agent's markers on", async () => {
    const rig = new Rig();
    const env = {
      CLAUDECODE: "1",
      CODEX_SANDBOX: "x",
      ACPMUX_SESSION_ID: "outer",
      ACPMUX_SESSION_TOKEN: "outer",
      ACPMUX_AGENT_ID: "outer",
      ACPMUX_PERSON_KEY: "outer",
    };
    await rig.cli(["ls"], { env });
    const agent = await rig.start("a", {}, rig.connect());
    expect(Object.keys(env).filter((name) => agent.env[name] === env[name])).toEqual([]);
  });
});

// A limit on the size of files fails a write as a full disk does, and can be lifted without being root.
test.runIf(!spawnSync("prlimit", ["--version"]).error)(
  "a disk that is full pauses the agent, and all goes on when there is room",
  async () => {
    const rig = await startRig();
    const agent = await (await rig.start("a", { prompt: "hold" })).prompted();
    const limitFiles = (size) => execFileSync("prlimit", [`--pid=${rig.process.pid}`, `--fsize=${size}:`]);
    limitFiles(statSync(join(rig.home, "acpmux.db-wal")).size);
    const pieces = Array.from({ length: 2000 }, (_, index) => `${index} ${"x".repeat(4000)}`);
    for (const piece of pieces) agent.say(piece);
    expect(await refusal(rig.set("local.maxPolicy", "ask"))).toEqual({
      reason: "disk_full",
      message: expect.stringContaining(rig.home),
    });
    expect((await rig.cli(["daemon", "status"])).stderr).toContain("disk");
    expect(await rig.names()).toEqual(["a"]);
    expect(agent.unsent).toBeGreaterThan(1_000_000);
    limitFiles("unlimited");
    agent.endTurn();
    await rig.inState("a", "idle");
    expect((await replyOf(rig, "a")) === pieces.join("")).toBe(true);
  },
);
