import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { resolveHome } from "../../../src/system/home.js";
import { refusal } from "../../support/daemon.js";
import { hasProc, isRunning, processesIn } from "../../support/processes.js";
import { startRig } from "../../support/rig.js";

function suspend(pid) {
  const resume = () => isRunning(pid) && process.kill(pid, "SIGCONT");
  process.kill(pid, "SIGSTOP");
  onTestFinished(() => void resume());
  return resume;
}

/** A socket that leads to the daemon's. `called` resolves once a command with that `env` has sent the method. */
async function watchFor(rig, method) {
  const path = join(rig.root, "watched.sock");
  const server = createServer((command) => {
    const daemon = connect(resolveHome(rig.env).socket);
    for (const end of [command, daemon]) end.on("error", () => {});
    command.pipe(daemon).pipe(command);
    command.on("data", (chunk) => chunk.includes(`"${method}"`) && server.emit("called"));
  });
  await once(server.listen(path), "listening");
  onTestFinished(() => void server.close());
  return { env: { ACPMUX_SOCKET: path }, called: once(server, "called") };
}

describe.runIf(hasProc)("a process that does not answer", () => {
  test("a suspended daemon is named by every command, and none of them takes effect later", async () => {
    const rig = await startRig();
    await (await rig.start("a", { prompt: "hold" })).prompted();
    const resume = suspend(rig.process.pid);
    const commands = [
      ["ls"],
      ["doctor"],
      ["session", "stop", "a"],
      ["wait", "a", "--timeout", "2"],
      ["daemon", "stop"],
    ];
    for (const { code, stdout, stderr } of await Promise.all(commands.map((args) => rig.cli(args)))) {
      expect([code, stdout + stderr]).toEqual([1, expect.stringContaining(`kill -CONT ${rig.process.pid}`)]);
    }
    resume();
    expect((await rig.row("a")).state).toBe("working");
  });

  test("a command that is under way says what it waits for, and a timeout still ends it", async () => {
    const rig = await startRig();
    const agent = await (await rig.start("a", { prompt: "hold" })).prompted();
    const sending = rig.cli(["send", "a", "next"]);
    await rig.rowWhen("a", ({ queued }) => queued === 1);
    const { env, called } = await watchFor(rig, "_acpmux/wait");
    const waiting = rig.cli(["wait", "a", "--timeout", "3"], { env });
    await called;
    const resume = suspend(rig.process.pid);
    expect(await waiting).toMatchObject({ code: 3, stderr: expect.stringContaining("it is suspended") });
    resume();
    agent.endTurn();
    expect(await sending).toMatchObject({
      code: 0,
      stdout: "echo: next\n",
      stderr: expect.stringContaining("it is suspended"),
    });
  });

  test("with the keeper suspended, work is refused, and a stop still ends the agent", async () => {
    const rig = await startRig();
    const agent = await (await rig.start("a", { prompt: "hold" })).prompted();
    const { keeperPid } = await rig.status();
    const resume = suspend(keeperPid);
    const named = expect.stringContaining(`The keeper (process ${keeperPid})`);
    expect(await rig.cli(["ls"])).toMatchObject({ code: 0, stderr: named });
    expect(await rig.cli(["doctor"])).toMatchObject({ code: 1, stdout: named });
    expect(await rig.cli(["send", "a", "never"])).toMatchObject({ code: 1, stderr: named });
    expect((await rig.cli(["session", "stop", "a"])).code).toBe(0);
    expect(isRunning(agent.pid)).toBe(false);
    await rig.kill("SIGTERM");
    expect(await rig.cli(["ls"])).toMatchObject({ code: 1, stderr: named });
    resume();
    expect((await rig.cli(["send", "a", "again"])).stdout).toBe("echo: again\n");
    expect(rig.puppets.flatMap(({ prompts }) => prompts)).toEqual(["hold", "again"]);
  });

  test("with the keeper suspended and no daemon, the agents can still be ended", async () => {
    const rig = await startRig();
    const agent = await rig.start("a");
    const { keeperPid } = await rig.status();
    await rig.kill("SIGTERM");
    suspend(keeperPid);
    expect((await rig.cli(["daemon", "stop", "--end-agents"])).code).toBe(0);
    expect([agent.pid, keeperPid].filter(isRunning)).toEqual([]);
  });
});

test("a machine that sleeps during a change of mode loses no turn", async () => {
  const rig = await startRig({}, { drivenClock: true });
  const agent = await (await rig.start("a", { prompt: "hold", mode: "acceptEdits" })).prompted();
  let confirm: (result: object) => void;
  agent.handlers["session/set_mode"] = () =>
    new Promise((resolve) => {
      confirm = resolve;
    });
  const changed = rig.local.call("_acpmux/set_mode", { sessionId: "a", mode: "default" });
  await agent.until(() => confirm);
  await rig.pass(3600, { asleep: true });
  confirm({});
  expect(await changed).toMatchObject({ state: "working", mode: "default", live: true });
});

describe("when the keeper dies", () => {
  test("while a session resumes, its prompts run on the next agent", async () => {
    const rig = await startRig();
    await rig.start("a", { prompt: "first" });
    await rig.inState("a", "idle");
    await rig.local.call("_acpmux/stop", { sessionId: "a" });
    rig.onPuppet = (agent) => {
      agent.handlers["session/resume"] = () => new Promise(() => {});
    };
    const prompts = ["1", "2", "3", "4", "5"];
    for (const prompt of prompts) await rig.local.call("_acpmux/send", { sessionId: "a", prompt });
    await (await rig.agent("a")).until((agent) => agent.methods().includes("session/resume"));
    rig.onPuppet = () => {};
    process.kill((await rig.status()).keeperPid, "SIGKILL");
    await rig.inState("a", "idle");
    expect(rig.puppets.at(-1).prompts).toEqual(prompts);
  });

  test.runIf(hasProc)(
    "with the daemon, during a stop, the next daemon kills an agent that ignores SIGTERM",
    async () => {
      const puppet = join(import.meta.dirname, "../../support/puppet-process.mjs");
      const argv = ["sh", "-c", `trap '' TERM; STUBBORN=$$ "${process.execPath}" "${puppet}"; sleep 600`];
      const rig = await startRig({ harnesses: { claude: { argv, env: { PUPPET_MODES: "auto,default" } } } });
      const agent = await rig.start("a");
      const { keeperPid } = await rig.status();
      rig.local.call("_acpmux/stop", { sessionId: "a" }).catch(() => {});
      await agent.gone();
      process.kill(keeperPid, "SIGSTOP");
      await rig.kill();
      process.kill(keeperPid, "SIGKILL");
      expect(isRunning(agent.env.STUBBORN)).toBe(true);
      await rig.launch();
      await expect.poll(() => isRunning(agent.env.STUBBORN)).toBe(false);
    },
  );
});

describe.runIf(hasProc)("files that are deleted under a running daemon", () => {
  test.each(["", "acpmux.db"])(
    "without its home or its database (%s) it ends its agents, and spares its successor",
    async (name) => {
      const rig = await startRig();
      const agent = await (await rig.start("a", { prompt: "hold" })).prompted();
      const { pid, keeperPid } = await rig.status();
      const resume = suspend(pid);
      rmSync(join(rig.home, name), { recursive: true });
      const successor = name === "" && (await rig.launch());
      resume();
      await agent.gone();
      await expect.poll(() => [pid, keeperPid].filter(isRunning)).toEqual([]);
      if (successor) expect(JSON.parse((await rig.cli(["daemon", "status", "--json"])).stdout).pid).toBe(successor.pid);
      else expect(processesIn(rig.home)).toEqual([]);
      expect((await rig.cli(["ls", "--json"])).code).toBe(0);
    },
  );

  test("it puts back its socket and its lock, and `daemon stop` finds it", async () => {
    const rig = await startRig();
    const { pid } = await rig.status();
    for (const name of ["daemon.sock", "daemon.lock"]) rmSync(join(rig.home, name));
    await expect.poll(() => existsSync(join(rig.home, "daemon.lock"))).toBe(true);
    expect((await rig.cli(["daemon", "run"])).stderr).toContain("already runs");
    rmSync(join(rig.home, "daemon.sock"));
    expect((await rig.cli(["daemon", "stop"])).stdout).toBe("The daemon has stopped.\n");
    expect(isRunning(pid)).toBe(false);
  });

  test("without its write-ahead log it saves what that held, and makes way for a daemon that has one", async () => {
    const rig = await startRig();
    const agent = await (await rig.start("a", { prompt: "hold", policy: "approve-all" })).prompted();
    const { pid } = await rig.status();
    rmSync(join(rig.home, "acpmux.db-wal"));
    await expect.poll(() => isRunning(pid)).toBe(false);
    expect(await agent.command("make")).toBe("yes");
    expect((await rig.cli(["ls"])).stdout).toMatch(/a +working/);
  });
});

test.each([
  ["empty", ""],
  ["blank", " \n"],
  ["missing", undefined],
])("a config.json that is %s widens nothing", async (_kind, text) => {
  const rig = await startRig({ permissionPolicy: "deny-all" });
  const agent = await rig.start("a");
  if (text === undefined) rmSync(join(rig.home, "config.json"));
  else rig.configure(text);
  expect((await rig.cli(["ls"])).stderr).toContain("write {} in it");
  await rig.kill();
  await rig.launch();
  expect(await agent.command("make")).toBe("no");
  rig.configure({});
  expect((await rig.row("a")).effectivePolicy).toBe("ask");
  expect((await refusal(rig.start("b", { harness: "acme" }))).reason).toBe("harness.not_found");
});
