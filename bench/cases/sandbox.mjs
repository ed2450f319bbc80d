import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Acpmux } from "../contenders.mjs";
import { installHarnesses, linkHarnesses } from "../harnesses.mjs";
import { medians, proportionalMemory, sum, timed } from "../measure.mjs";
import { atMost, under } from "../report.mjs";

const AGENTS = 24;
const DOWNLOAD = Buffer.alloc(200e6);

/** In MiB, of every process of these sessions. */
function memoryOf(rows) {
  const isTheirs = (pid) =>
    rows.some(({ sessionId }) => readFileSync(`/proc/${pid}/environ`, "latin1").includes(sessionId));
  return sum(
    readdirSync("/proc").map((pid) => {
      try {
        return /^\d+$/.test(pid) && isTheirs(pid) ? proportionalMemory(pid) : 0;
      } catch {
        return 0;
      }
    }),
  );
}

export async function sandbox() {
  installHarnesses();
  const server = createServer(({ url }, response) =>
    url === "/big" ? response.end(DOWNLOAD) : response.writeHead(404).end("{}"),
  ).unref();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${server.address().port}`;
  const acpmux = new Acpmux();
  Object.assign(acpmux.env, {
    ANTHROPIC_BASE_URL: `http://${host}`,
    ANTHROPIC_API_KEY: "dummy",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  });
  linkHarnesses(acpmux);
  const cwd = join(acpmux.root, "project");
  mkdirSync(cwd);
  await acpmux.launch();
  await acpmux.call("_acpmux/settings/set", { key: "sessions.maxLive", value: 3 * AGENTS });
  const start = (harness, sandbox) => acpmux.start({ cwd, harness, sandbox, mode: "default" });

  const startingClaude = (sandbox) => async () => {
    const began = performance.now();
    const { sessionId } = await start("claude", sandbox);
    const time = performance.now() - began;
    await acpmux.call("_acpmux/remove", { sessionId });
    return time;
  };
  const [boxed, free] = await medians(15, [true, false].map(startingClaude));
  atMost(1.15, "Starting real Claude in a sandbox", boxed, "outside", free);

  const shells = [await start("shell", { hosts: [host] }), await start("shell", false)];
  const downloading =
    ({ sessionId }) =>
    async () => {
      let size = "";
      const time = await timed(async () => {
        size = await acpmux.reply(sessionId, `curl -so /dev/null -w '%{size_download}' http://${host}/big`);
      });
      assert.equal(Number(size), DOWNLOAD.length);
      return time;
    };
  const [proxied, direct] = await medians(11, shells.map(downloading));
  atMost(2, "Downloading 200 MB through its proxy", proxied, "directly", direct);

  const teams = [[], []];
  while (teams[1].length < AGENTS)
    for (const [index, team] of teams.entries()) team.push(await start("shell", index === 0));
  await sleep(30_000);
  under(
    15,
    "The memory that a sandbox adds to each of 24 agents",
    (memoryOf(teams[0]) - memoryOf(teams[1])) / AGENTS,
    "MiB",
  );
}
