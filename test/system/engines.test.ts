import { spawn } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { runner as runnerSchema } from "../../src/config/runners.js";
import { shellQuote } from "../../src/system/programs.js";
import { ENGINES } from "../support/engines/index.mjs";
import { isRunning } from "../support/processes.js";

const NOBODY = 65534;
const USERS = process.getuid() === 0 ? [0, NOBODY] : [process.getuid()];
const SUPPORT = resolve(import.meta.dirname, "../support");
const WAIT = "console.log('up'); process.stdin.resume()";
const digest = (bytes) => createHash("sha256").update(bytes).digest("hex");

function commandOf(entry, words) {
  const runner = runnerSchema.parse(entry);
  if (runner.kind === "command") return [...runner.command, ...words];
  if (runner.kind === "ssh")
    return ["ssh", "-T", "-o", "BatchMode=yes", ...runner.args, runner.ssh, words.map(shellQuote).join(" ")];
  const confined = ["--network", "none", "--cap-drop", "ALL", "--user", "0"];
  // By default, the bytes of Ctrl-P and Ctrl-Q detach the client.
  return [runner.engine, "run", "--rm", "-i", "--detach-keys=", ...confined, ...runner.args, runner.image, ...words];
}

describe.each(USERS)("as user %i", (uid) => {
  async function start(name) {
    const engine = await ENGINES[name]({ uid, folders: [SUPPORT] });
    onTestFinished(() => engine.close());
    const job = (script) => {
      const [program, ...args] = commandOf(engine.runner, ["node", "-e", script]);
      const user = uid === NOBODY ? { uid, gid: uid } : {};
      const client = spawn(program, args, { ...user, cwd: "/", env: { PATH: "/usr/bin:/bin" } });
      return Object.assign(client, { errors: text(client.stderr), ended: once(client, "exit") });
    };
    return { engine, job };
  }

  test.each(Object.keys(ENGINES))("%s carries binary data, has the tools, and lists and ends jobs", async (name) => {
    const { engine, job } = await start(name);
    const sent = randomBytes(5_000_000);
    const echo = job("process.stdin.pipe(process.stdout)");
    echo.stdin.on("error", () => {}).end(sent);
    expect(digest(await buffer(echo.stdout)), await echo.errors).toBe(digest(sent));

    const own =
      name === "podman"
        ? `test -f ${SUPPORT}/shell-agent.mjs`
        : "bwrap --unshare-all --unshare-user --ro-bind / / --proc /proc --dev /dev true";
    const check = `cd && git init -q . && git lfs version >&2 && ${own} && pwd`;
    const tools = job(`child_process.execSync(${JSON.stringify(check)}, { stdio: "inherit" })`);
    expect(await text(tools.stdout), await tools.errors).toBe(`${engine.home}\n`);
    await expect.poll(engine.jobs).toEqual([]);

    const killed = job(WAIT);
    await once(killed.stdout, "data");
    const jobs = await engine.jobs();
    expect(jobs).toHaveLength(1);
    await engine.kill(jobs[0]);
    expect(await killed.ended).not.toEqual([0, null]);
    await expect.poll(engine.jobs).toEqual([]);

    const left = job("console.log('up'); setInterval(() => {}, 1000)");
    await once(left.stdout, "data");
    await engine.close();
    await left.ended;
    expect([isRunning(left.pid), existsSync(engine.home)]).toEqual([false, false]);
    expect(readFileSync("/proc/mounts", "utf8")).not.toContain(dirname(engine.home));
  });

  test("on Slurm, a job waits for a free slot", async () => {
    const { engine, job } = await start("slurm");
    const running = [1, 2].map(() => job("console.log(process.env.SLURMD_NODENAME); process.stdin.resume()"));
    const nodes = await Promise.all(running.map(async ({ stdout }) => String(await once(stdout, "data")).trim()));
    expect(nodes.sort()).toEqual(["n1", "n2"]);
    const third = job("process.stdin.pipe(process.stdout)");
    third.stdin.end("sent while it waited");
    await expect.poll(engine.queued).toHaveLength(1);
    expect(await engine.jobs()).toHaveLength(3);
    running[0].stdin.end();
    expect(await text(third.stdout)).toBe("sent while it waited");
  });
});
