import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startSshd } from "../../test/support/engines/index.mjs";
import { AcpClient, Acpmux, INSTANT } from "../contenders.mjs";
import { HARNESSES, installHarnesses, linkHarnesses } from "../harnesses.mjs";
import { medians, processesWithHome, proportionalMemory, scheduling, sum, timed } from "../measure.mjs";
import { makeProject } from "../project.mjs";
import { atMost, figure, under } from "../report.mjs";
import { FLOOD, FLOOD_CHARACTERS } from "./turns.mjs";

const CLAUDE = join(HARNESSES, "claude/node_modules/.bin/claude-agent-acp");
const FILES = 200;
const STAND_INS = 200;
const AT_ONCE = 4;
/** Nothing listens there, and no turn is run. */
const NO_MODEL = {
  ANTHROPIC_BASE_URL: "http://127.0.0.1:9",
  ANTHROPIC_API_KEY: "dummy",
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
};

/** A daemon whose runner `far` is a real sshd on loopback. */
async function withRunner(work) {
  const sshd = await startSshd();
  const acpmux = new Acpmux();
  try {
    Object.assign(acpmux.env, NO_MODEL);
    acpmux.configure({ runners: { far: sshd.runner } });
    linkHarnesses(acpmux);
    const cwd = await makeProject(acpmux, "project", FILES);
    await acpmux.launch();
    await work({
      acpmux,
      sshd,
      cwd,
      start: (harness) => acpmux.start({ cwd, harness, on: ["far"], mode: harness === "light" ? "ask" : "default" }),
    });
  } finally {
    await acpmux.stop();
    await sshd.close();
  }
}

export async function runner() {
  installHarnesses();
  await withRunner(async ({ acpmux, sshd, cwd, start }) => {
    const overSsh = async (...words) => {
      const { args, ssh } = sshd.runner;
      const child = spawn("ssh", ["-T", ...args, ssh, ...words], {
        env: acpmux.env,
        stdio: ["pipe", "pipe", "ignore"],
      });
      return { child, client: await new AcpClient(child.stdout, child.stdin).open(cwd) };
    };

    const bare = await overSsh(process.execPath, INSTANT);
    const clients = [await acpmux.acpClient((await start("instant")).sessionId), bare.client];
    const turnOn = (client) => () => timed(async () => assert.equal(await client.prompt(FLOOD), FLOOD_CHARACTERS));
    const [ours, theirs] = await medians(11, clients.map(turnOn));
    atMost(1.5, "A turn of 50,000 chunks from a runner", ours, "bare ssh", theirs);
    bare.child.kill();

    const onRunner = async () => {
      const began = performance.now();
      const { sessionId } = await start("claude");
      while ((await acpmux.call("_acpmux/info", { sessionId })).state !== "idle") await sleep(10);
      const time = performance.now() - began;
      await acpmux.call("_acpmux/remove", { sessionId });
      return time;
    };
    const onBareSsh = async () => {
      const began = performance.now();
      const { child } = await overSsh("env", ...Object.entries(NO_MODEL).map((pair) => pair.join("=")), CLAUDE);
      const time = performance.now() - began;
      child.stdin.end();
      await once(child, "exit");
      return time;
    };
    const [started, bareStart] = await medians(9, [onRunner, onBareSsh]);
    atMost(1.5, "Starting real Claude on a runner with a warm cache", started, "bare ssh", bareStart);
  });
}

/** In MiB, of the processes on the daemon's side: those whose HOME is its own, and not the runner's. */
function memoryHere({ root }) {
  const memoryOf = ({ pid }) => {
    try {
      return proportionalMemory(pid);
    } catch {
      // The git of a checkpoint may have ended since it was listed.
      return 0;
    }
  };
  return sum(processesWithHome(root).map(memoryOf));
}

export function fleet() {
  return withRunner(async ({ acpmux, start }) => {
    const [pid] = await acpmux.pids();
    const sessions = [];
    const before = scheduling(pid).cpu;
    const inTurns = (work) =>
      Promise.all(
        Array.from({ length: AT_ONCE }, async (_, first) => {
          for (let index = first; index < STAND_INS; index += AT_ONCE) await work(index);
        }),
      );
    await inTurns(async (index) => {
      sessions[index] = (await start("light")).sessionId;
      await acpmux.reply(sessions[index], "hello");
    });
    const started = scheduling(pid).cpu;
    await inTurns((index) => acpmux.reply(sessions[index], "hello"));
    const turned = scheduling(pid).cpu;
    await sleep(30_000);
    assert.equal((await acpmux.call("_acpmux/runners")).runners[0].live, STAND_INS);
    const memory = memoryHere(acpmux) / STAND_INS;
    under(20, `The memory here for each of ${STAND_INS} sessions on a runner`, memory, "MiB");
    figure("The daemon's CPU to start one, with its first turn", (started - before) / STAND_INS, "ms");
    figure("Its CPU for each later turn", (turned - started) / STAND_INS, "ms");
  });
}
