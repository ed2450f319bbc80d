import { once } from "node:events";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { TestDaemon } from "../support/daemon.js";
import { Rig, startRig } from "../support/rig.js";

test("run starts the daemon, and puts the reply alone on stdout", async () => {
  const rig = new Rig();
  expect((await rig.cli(["daemon", "status"])).code).toBe(1);
  const run = await rig.cli(["run", "-n", "a", "hello", "there"]);
  expect(run).toMatchObject({
    code: 0,
    stdout: "echo: hello there\n",
    stderr: expect.stringContaining("a: claude in mode default"),
  });
  expect((await rig.cli(["last", "a"])).stdout).toBe("echo: hello there\n");
  expect((await rig.cli(["session", "tail", "a"])).stdout).toBe("> hello there\necho: hello there\n");
  for (const args of [
    ["--json", "ls"],
    ["ls", "--json"],
  ]) {
    expect(JSON.parse((await rig.cli(args)).stdout)).toMatchObject({
      sessions: [{ name: "a", state: "idle", cwd: rig.project }],
    });
  }
  expect(JSON.parse((await rig.cli(["send", "a", "again", "--json"])).stdout)).toMatchObject({ text: "echo: again" });
});

test("without a terminal a prompt stays pending with exit code 5, and the person decides it", async () => {
  const rig = await startRig();
  const running = rig.cli(["run", "-n", "a", "hold"]);
  const agent = await (await rig.agent("a")).prompted();
  const allowed = agent.command("make test");
  expect(await running).toMatchObject({ code: 5, stderr: expect.stringContaining("acpmux allow a") });
  expect((await rig.cli(["pending"])).stdout).toContain("$ make test");
  expect((await rig.cli(["wait", "a"])).code).toBe(5);
  expect(await rig.cli(["allow", "a"])).toMatchObject({ code: 1, stderr: expect.stringContaining("needs the person") });
  expect((await rig.cli(["allow", "a"], { person: true })).code).toBe(0);
  expect(await allowed).toBe("yes");

  const answered = agent.question(
    { text: "Is a=b?", options: ["Yes", "No"] },
    { text: "Extras?", options: ["A", "B"], many: true },
  );
  await rig.promptOf("a");
  expect((await rig.cli(["answer", "a", "Is a=b?=No", "q2=A", "q2=o2"], { person: true })).code).toBe(0);
  expect((await answered).content).toEqual({ question_0: "No", question_1: ["A", "B"] });
  expect((await rig.cli(["wait", "a", "--timeout", "0"])).code).toBe(3);
  agent.endTurn();
  expect((await rig.cli(["wait", "a"])).code).toBe(0);
});

test("--on-prompt denies, or waits for someone else", async () => {
  const rig = await startRig();
  const agent = await rig.start("a");
  for (const [index, [action, expected]] of [
    ["deny", "no"],
    ["wait", "yes"],
  ].entries()) {
    const sending = rig.cli(["send", "a", "--on-prompt", action, "hold"]);
    const reply = (await agent.prompted(index + 1)).command("make");
    if (action === "wait") await rig.respond(rig.person, await rig.promptOf("a"), { optionId: "yes" });
    expect(await reply).toBe(expected);
    agent.endTurn();
    expect((await sending).code).toBe(0);
  }
});

test("Ctrl-C cancels the turn and exits with 130", async () => {
  const rig = await startRig();
  const run = rig.spawn(["run", "-n", "a", "hold"]);
  (await (await rig.agent("a")).prompted()).say("working");
  await once(run.stdout, "data");
  run.kill("SIGINT");
  expect(await once(run, "exit")).toEqual([130, null]);
  expect((await rig.inState("a", "idle")).lastTurn.outcome).toBe("cancelled");
});

test("a prompt that is withdrawn from the queue is not called a cancelled turn", async () => {
  const rig = await startRig();
  await rig.cli(["run", "-n", "a", "--detach", "hold"]);
  await (await rig.agent("a")).prompted();
  const queued = rig.cli(["send", "a", "later"]);
  await rig.rowWhen("a", ({ queued }) => queued > 0);
  await rig.person.call("_acpmux/stop", { sessionId: "a" });
  expect((await queued).stderr).toContain("The prompt was withdrawn before a began it.");
});

test("a harness on PATH is found without configuration", async () => {
  const rig = new Rig();
  rig.configure({});
  const bin = rig.folder("bin");
  const puppet = join(import.meta.dirname, "../support/puppet-process.mjs");
  writeFileSync(join(bin, "claude-agent-acp"), `#!/bin/sh\nPUPPET_MODES=auto,default exec node "${puppet}"\n`, {
    mode: 0o755,
  });
  const env = { PATH: `${bin}:${rig.env.PATH}` };
  expect((await rig.cli(["harness", "ls"], { env })).stdout).toContain("claude (default)");
  expect((await rig.cli(["run", "hi"], { env })).stdout).toBe("echo: hi\n");
});

describe("bad input gets one sentence, its exit code, and leaves no session", () => {
  const harnesses = {
    gone: { argv: ["no-such-program"] },
    crashes: { argv: [process.execPath, "-e", "throw new Error('bad install')"] },
  };
  test.each([
    [["run", "-m", "claud", "hi"], 1, 'Did you mean "claude"?'],
    [["run", "-m", "gone", "hi"], 1, "harnesses.gone.argv"],
    [["run", "-m", "crashes", "hi"], 1, "bad install"],
    [["run", "-n", "signed-out", "hi"], 1, "not signed in"],
    [["run", "-m", "claude/huge", "hi"], 1, "Choose from small, large"],
    [["run", "-p", "nope", "hi"], 1, "no preset"],
    [["run", "--cwd", "missing", "hi"], 1, "does not exist"],
    [["run", "--policy", "yolo", "hi"], 2, "approve-all"],
    [["run", "-n", "a b", "hi"], 2, "letters, digits"],
    [["run"], 2, "prompt is empty"],
    [["send", "nobody", "hi"], 4, "acpmux ls"],
    [["settings", "get", "answerQuestions"], 1, "agents.subsessions.answerQuestions"],
    [["sned"], 2, "Did you mean send?"],
  ])("%j", async (args, code, hint) => {
    const rig = await startRig({ harnesses });
    rig.onPuppet = (puppet) => {
      if (puppet.name !== "signed-out") return;
      puppet.handlers["session/new"] = () => Promise.reject({ code: -32000, message: "Authentication required" });
    };
    const result = await rig.cli(args, { person: true });
    expect(result).toMatchObject({ code, stdout: "", stderr: expect.stringContaining(hint) });
    expect(result.stderr.trim().split("\n")).toHaveLength(1);
    expect(await rig.names()).toEqual([]);
  });

  test("no harness at all, a bad config value, and errors as JSON", async () => {
    const daemon = new TestDaemon();
    mkdirSync(join(daemon.root, "bin"));
    symlinkSync(process.execPath, join(daemon.root, "bin", "node"));
    daemon.env.PATH = join(daemon.root, "bin");
    daemon.configure({ permissionPolicy: "allow" });
    const { error } = JSON.parse((await daemon.cli(["ls", "--json"])).stderr);
    expect(error).toEqual({
      reason: "config.invalid",
      message: expect.stringMatching(/config\.json: permissionPolicy.*approve-all/),
    });
    daemon.configure({});
    expect(await daemon.cli(["run", "hi"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("harness install claude"),
    });
  });
});
