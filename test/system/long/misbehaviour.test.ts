import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, expect, test } from "vitest";
import { LIMITS } from "../../../src/protocol/limits.js";
import { refusal } from "../../support/daemon.js";
import { isRunning, residentMiB } from "../../support/processes.js";
import { repeatUntil } from "../../support/real-time.mjs";
import { startRig } from "../../support/rig.js";

const PUPPET = `"${process.execPath}" "${join(import.meta.dirname, "../../support/puppet-process.mjs")}"`;
const behindShell = (script) => ({ harnesses: { shell: { argv: ["sh", "-c", script] } } });
const last = async (rig, sessionId) => (await rig.local.call("_acpmux/last", { sessionId })).text;

async function working(rig, fields = {}) {
  return (await rig.start("a", { prompt: "hold", ...fields })).prompted();
}

describe("an agent", () => {
  test("that prints banners, log lines and nonsense, and megabytes on stderr, still works", async () => {
    const rig = await startRig(behindShell(`echo Welcome; head -c 20000000 /dev/zero >&2; exec ${PUPPET}`));
    const agent = await working(rig, { harness: "shell" });
    agent.say("one ");
    agent.write(
      `[info] {not json}\r\n\n42\n{"level":"info"}\n{"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk"}}}\n`,
    );
    agent.write(
      `{"method":"session/update","params":{"update":{"sessionUpdate":"x","deep":${"[".repeat(50_000)}${"]".repeat(50_000)}}}}\n`,
    );
    agent.write("Loading… ");
    agent.say("two");
    agent.endTurn();
    await rig.inState("a", "idle");
    expect(await last(rig, "a")).toBe("one two");
  });

  test("with a 30 MB tool result, replayed at every load, has it in the journal once", async () => {
    const rig = await startRig();
    const result = {
      sessionUpdate: "tool_call",
      toolCallId: "big",
      title: "Read",
      status: "completed",
      rawOutput: "x".repeat(30e6),
    };
    rig.onPuppet = (agent) => {
      agent.capabilities = { loadSession: true };
      agent.handlers["session/load"] = (params) => {
        agent.update(result);
        return agent.open(params, params.sessionId);
      };
    };
    const first = await working(rig);
    first.update(result);
    first.endTurn();
    for (let load = 0; load < 2; load++) {
      await rig.inState("a", "idle");
      await rig.local.call("_acpmux/stop", { sessionId: "a" });
      await rig.prompt("a", "again");
    }
    expect((await rig.events("a", "update")).flatMap(({ update }) => update.rawOutput?.length ?? [])).toEqual([30e6]);
  });

  test("that writes a line past the limit fails that turn alone", async () => {
    const rig = await startRig();
    const [agent, other] = [await working(rig), await (await rig.start("b", { prompt: "hold" })).prompted()];
    agent.say("x".repeat(LIMITS.agentLineBytes));
    expect((await rig.inState("a", "failed")).lastTurn.error.message).toContain("64 MiB");
    other.endTurn();
    expect((await rig.inState("b", "idle")).lastTurn.outcome).toBe("completed");
    expect(await rig.prompt("a", "again")).toEqual({ stopReason: "end_turn" });
  });

  test("behind sh -c that ignores EOF and SIGTERM leaves no descendant when stopped", async () => {
    const detached = `"${process.execPath}" -p 'c = child_process.spawn("sleep", ["600"], {detached: true, stdio: "ignore"}); c.unref(); c.pid'`;
    const rig = await startRig(
      behindShell(`trap '' TERM; env -i sleep 600 & PIDS="$$ $! $(${detached})" ${PUPPET}; sleep 600`),
    );
    const agent = await working(rig, { harness: "shell" });
    const pids = [agent.pid, ...agent.env.PIDS.split(" ")];
    expect(pids.map(isRunning)).toEqual([true, true, true, true]);
    await rig.local.call("_acpmux/stop", { sessionId: "a" });
    expect(pids.filter(isRunning)).toEqual([]);
  });

  test("that goes on after its turn is heard and answered, and background work keeps it alive", async () => {
    const rig = await startRig({ timeouts: { idleSeconds: 0.2 } });
    const agent = await working(rig);
    agent.update({
      sessionUpdate: "tool_call_update",
      toolCallId: "1",
      _meta: { claudeCode: { toolResponse: { backgroundTaskId: "b" } } },
    });
    agent.endTurn();
    await rig.inState("a", "idle");
    await (await rig.start("idles-out")).gone();
    agent.say("woke up");
    const reply = agent.command("make");
    await rig.respond(rig.person, await rig.promptOf("a"), { optionId: "yes" });
    expect([await reply, await last(rig, "a")]).toEqual(["yes", "woke up"]);
    agent.update({
      sessionUpdate: "usage_update",
      used: 1,
      size: 2,
      _meta: { "_claude/origin": { kind: "task-notification" } },
    });
    await agent.gone();
  });

  test("that never answers initialize is ended, and leaves no session", async () => {
    const rig = await startRig({ timeouts: { startSeconds: 1 }, ...behindShell("exec sleep 600") });
    expect((await refusal(rig.start("a", { harness: "shell" }))).message).toContain("no answer to initialize in 1 s");
    expect(await rig.local.call("_acpmux/status", {})).toMatchObject({ sessions: 0, agents: 0 });
  });

  test.runIf(process.platform === "linux")("that finds no open files left fails alone, and says so", async () => {
    const rig = await startRig();
    await rig.start("a");
    const { keeperPid } = await rig.local.call("_acpmux/status", {});
    const allowFiles = (count) => execFileSync("prlimit", [`--pid=${keeperPid}`, `--nofile=${count}:`]);
    allowFiles(16);
    expect((await refusal(rig.start("b"))).message).toContain("Too many files are open: stop some sessions");
    await rig.prompt("a", "still here");
    expect(await last(rig, "a")).toBe("echo: still here");
    allowFiles(256);
    await rig.start("b");
    expect((await rig.names()).sort()).toEqual(["a", "b"]);
  });

  test("that streams on and ignores a cancel is ended, and the next prompt runs", async () => {
    const rig = await startRig({ timeouts: { cancelSeconds: 0.3 } });
    const agent = await working(rig);
    agent.handlers["session/cancel"] = () => {};
    const next = rig.local.call("session/cancel", { sessionId: "a" }).then(() => rig.prompt("a", "next"));
    await repeatUntil(next, 5, () => agent.say("more "));
    expect([agent.alive, await last(rig, "a")]).toEqual([false, "echo: next"]);
  });

  test("that is silent shows as stalled until it speaks", async () => {
    const rig = await startRig({ timeouts: { stalledSeconds: 1 } });
    const agent = await working(rig);
    await rig.rowWhen("a", ({ stalled }) => stalled);
    expect((await rig.cli(["ls"])).stdout).toContain("stalled");
    const recovered = rig.rowWhen("a", ({ stalled }) => !stalled);
    expect((await repeatUntil(recovered, 50, () => agent.say("back"))).state).toBe("working");
  });

  test("that is cancelled with a prompt pending gets its answer before the next prompt", async () => {
    const rig = await startRig();
    const agent = await working(rig);
    agent.handlers["session/cancel"] = () => {};
    agent.command("make").then((outcome) => agent.endTurn({ stopReason: outcome }));
    await rig.promptOf("a");
    await Promise.all([rig.local.call("session/cancel", { sessionId: "a" }), rig.prompt("a", "next", rig.local)]);
    expect((await rig.events("a", "turn_result")).map(({ outcome }) => outcome)).toEqual(["cancelled", "completed"]);
    expect([agent.alive, await rig.pending()]).toEqual([true, []]);
  });

  test("with 16,000 updates to one tool call is opened in the memory of a page", async () => {
    const rig = await startRig();
    const agent = await working(rig);
    for (let index = 0; index < 16_000; index++)
      agent.update({ sessionUpdate: "tool_call_update", toolCallId: "1", rawOutput: "x".repeat(10_000) });
    agent.endTurn();
    await rig.inState("a", "idle");
    await rig.kill("SIGTERM");
    const { pid } = await rig.launch();
    const before = residentMiB(pid);
    const { events, hasMore } = await rig.local.call("_acpmux/events", { sessionId: "a" });
    await last(rig, "a");
    expect([hasMore, events.at(-1).kind]).toEqual([true, "turn_result"]);
    // The history is 160 MB.
    expect(residentMiB(pid) - before).toBeLessThan(60);
  });
});

describe("a client", () => {
  const raw = (rig) => connect(join(rig.home, "daemon.sock"));

  test("that sends what is malformed, too deep or too large is refused, and can go on", async () => {
    const rig = await startRig();
    const socket = raw(rig);
    const lines = createInterface({ input: socket })[Symbol.asyncIterator]();
    const exchange = async (line) => {
      socket.write(`${line}\n`);
      const { id, error, result } = JSON.parse((await lines.next()).value);
      return [id, error?.data.reason ?? result];
    };
    const request = (params) => `{"jsonrpc":"2.0","id":7,"method":"_acpmux/info","params":${params}}`;
    for (const line of ["{oops", "[]", "null", "\0\xff"])
      expect(await exchange(line)).toEqual([null, "request.invalid"]);
    expect(await exchange(request('{"sessionId":5}'))).toEqual([7, "request.invalid"]);
    expect(await exchange('{"id":7,"method":"constructor"}')).toEqual([7, "method.not_found"]);
    expect(await exchange(request("[".repeat(100_000) + "]".repeat(100_000)))).toEqual([7, "request.too_large"]);
    expect(await exchange(request(`"${"x".repeat(LIMITS.requestBytes)}"`))).toEqual([7, "request.too_large"]);
    expect(await exchange('{"id":8,"method":"_acpmux/sessions"}')).toEqual([8, { sessions: [] }]);
    socket.destroy();
  });

  test("that stops reading neither slows the agent nor grows the daemon, and is caught up from the journal", async () => {
    const rig = await startRig();
    const agent = await working(rig);
    const sockets = Array.from({ length: 10 }, () => raw(rig));
    for (const socket of sockets) {
      socket.write('{"id":1,"method":"_acpmux/attach","params":{"sessionId":"a"}}\n');
      await once(socket, "readable");
    }
    const before = residentMiB(rig.process.pid);
    for (let index = 0; index < 4000; index++) agent.say(`${"x".repeat(9999)} `);
    agent.endTurn();
    await rig.inState("a", "idle");
    // Buffering for all ten would take 400 MB.
    expect(residentMiB(rig.process.pid) - before).toBeLessThan(150);
    let received = 0;
    for await (const line of createInterface({ input: sockets[0] })) {
      const { event } = JSON.parse(line).params ?? {};
      if (event?.kind === "turn_result") break;
      received += event?.update.content.text.length ?? 0;
    }
    expect(received).toBe(40e6);
    for (const socket of sockets) socket.destroy();
  });
});
