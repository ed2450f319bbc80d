/** One set of behaviours, on each real engine and in this machine's own sandbox. */
import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { JOB_TOOL_SERVER } from "../../src/runner/job.js";
import { firstLine } from "../../src/system/programs.js";
import { ENGINES } from "../support/engines/index.mjs";
import { commit, writeFiles } from "../support/git.js";
import { serve } from "../support/loopback.js";
import { projectFile, Workshop } from "../support/workshop.js";
import { startEngine } from "./support/engines.js";

const UNPRIVILEGED = { uid: process.getuid() || 65534, slots: 4 };
const SLOW = { timeout: 480_000 };

/** The image has no curl. With `proxy`, this asks the sandbox's proxy, and otherwise the address itself. */
const GET = `const [url, proxy] = process.argv.slice(2);
const { hostname, port } = new URL(proxy ? process.env.HTTP_PROXY : url);
require("http").get({ hostname, port, path: proxy ? url : "/" }, (reply) => reply.pipe(process.stdout))
  .on("error", (error) => console.log(error.code));`;

/** Starts the tool server that is named after it, as a harness would, and calls one tool. */
const CALL_TOOL = `const [name, program, ...args] = process.argv.slice(2);
const server = require("child_process").spawn(program, args);
const send = (id, method, params) => server.stdin.write(JSON.stringify({ jsonrpc: "2.0", id, method, params }) + "\\n");
send(1, "initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "0" } });
require("readline").createInterface({ input: server.stdout }).on("line", (line) => {
  const { id, result } = JSON.parse(line);
  if (id === 1) send(2, "tools/call", { name, arguments: {} });
  else console.log(result.content[0].text), server.kill();
});`;

const STATE = "git log --format=%s main..; git status --porcelain; cat staged.txt ~/note";

test.each([...Object.keys(ENGINES), "this machine"])("a session on %s", SLOW, async (name) => {
  const engine = name in ENGINES ? await startEngine(name, UNPRIVILEGED) : undefined;
  const jobs = async () => (await engine?.jobs())?.length;
  const expectJobs = (count) => expect.poll(jobs).toBe(engine && count);
  const jobsAtRequests = [];
  const server = await serve(async (_request, response) => {
    jobsAtRequests.push(await jobs());
    response.end("served");
  });
  const shop = await new Workshop().open({
    unprivileged: true,
    config: { runners: { far: engine?.runner ?? { command: ["false"] }, other: { command: ["false"] } } },
    files: {
      "get.cjs": GET,
      "tool.cjs": CALL_TOOL,
      ".gitignore": "made/\n",
      ...projectFile({
        setup: "mkdir -p made; echo set up > made/by-setup",
        check: `test -e made/by-setup && node get.cjs ${server.url}/check proxy | grep served`,
      }),
    },
  });
  const secrets = [shop.env.HOME, shop.home, engine?.home ?? shop.env.HOME];
  for (const folder of secrets) writeFiles(folder, { secret: "not for agents\n" });
  shop.handOver();
  const sh = (script) => shop.sh("api", script);
  const where = engine ? ["--on", "far"] : ["--sandbox"];
  expect(await shop.cli(["new", "-d", "-n", "api", ...where])).toMatchObject({ code: 0 });

  expect(await sh("cat made/by-setup")).toBe("set up");
  const { runner, worktree } = await shop.row("api");
  expect([runner ?? undefined, existsSync(join(worktree.path, "made"))], "where the setup ran").toEqual([
    engine && "far",
    !engine,
  ]);
  await expectJobs(1);

  const closed = [...secrets.map((folder) => join(folder, "secret")), join(shop.home, "config.json")];
  expect(await sh(`cat ${closed.join(" ")} ${shop.project}/get.cjs 2>/dev/null; node get.cjs ${server.url}`)).toBe(
    "ECONNREFUSED",
  );
  expect(await sh("node -p 'Object.keys(os.networkInterfaces()).join()'")).toBe("lo");

  const fetching = sh(`node get.cjs ${server.url}/first proxy`);
  const asked = await shop.promptOf("api");
  expect([asked.title, server.seen]).toEqual([`Connect to ${server.host}`, []]);
  await shop.respond(shop.person, asked, { optionId: "team" });
  expect(await fetching).toBe("served");

  const tools = engine ? JOB_TOOL_SERVER : `node ${dirname(shop.bin)}/shim.js`;
  expect(await sh(`acpmux new -d -n kid &>/dev/null; node tool.cjs list_sessions ${tools}`)).toContain('"kid"');
  expect(await shop.sh("kid", `node get.cjs ${server.url}/kid proxy; acpmux report --done Fetched.`)).toMatch(
    /^served/,
  );
  const kid = await shop.row("kid");
  expect([kid.runner, kid.sandbox.hosts]).toEqual([runner, [server.host]]);
  await expectJobs(2);
  for (const elsewhere of engine ? ["other", "local"] : ["other"])
    expect(await sh(`acpmux new -d -n astray --worktree --on ${elsewhere}`)).toContain("runs only on");
  expect(await shop.cli(["session", "rm", "kid"])).toMatchObject({ code: 0 });
  expect(await shop.names()).toEqual(["api"]);
  await expectJobs(1);

  // The turn lasts until a request reaches the server that it has started.
  const turn = sh(`echo one > committed.txt; git add .; git commit -qm One; echo staged > staged.txt; git add .
    echo edited > staged.txt; echo loose > loose.txt; echo noted > ~/note
    node -e 'http.createServer((_, reply) => reply.end("inside", process.exit)).listen(8123, () => console.log("listening"))'`);
  await expect.poll(async () => JSON.stringify((await shop.events("api")).slice(-3))).toContain("listening\\n");
  const { stdout: diff } = await shop.cli(["diff", "api"]);
  expect(diff.match(/^\+\w+$/gm)).toEqual(["+one", "+loose", "+edited"]);
  const address = await firstLine(shop.spawn(["session", "forward", "api", "8123"]).stdout);
  expect(await (await fetch(address)).text()).toBe("inside");
  await turn;

  await shop.person.call("_acpmux/stop", { sessionId: "api" });
  await expectJobs(0);
  expect(await sh(`${STATE}; git show :staged.txt; cat made/by-setup`)).toBe(
    "One\nAM staged.txt\n?? loose.txt\nedited\nnoted\nstaged\nset up",
  );

  expect(await shop.land("api")).toMatchObject({ files: 3 });
  expect([server.seen.at(-1), jobsAtRequests.at(-1)], "the check has a job of its own").toEqual([
    "/check",
    engine && 2,
  ]);
  expect(["committed", "staged", "loose"].map((file) => shop.git("show", `main:${file}.txt`))).toEqual([
    "one",
    "edited",
    "loose",
  ]);
  expect([shop.git("status", "--porcelain"), shop.git("fsck", "--no-dangling")]).toEqual(["", ""]);
  await shop.cli(["session", "rm", "api"]);
  await expectJobs(0);
  expect(await shop.leftovers()).toEqual([]);
});

test("without bubblewrap a container is the sandbox, and with none the refusal says how to get one", SLOW, async () => {
  const engine = await startEngine("podman", UNPRIVILEGED);
  const shop = new Workshop();
  const programs = shop.folder("programs");
  for (const name of readdirSync("/usr/bin"))
    if (name !== "bwrap") symlinkSync(`/usr/bin/${name}`, join(programs, name));
  shop.env.PATH = programs;
  await shop.open({ unprivileged: true });
  const start = () => shop.cli(["run", "-n", "api", "--sandbox", "echo new > new.txt; cat README.md"]);
  expect(await start()).toMatchObject({ code: 1, stderr: expect.stringMatching(/Containerfile.*"runners"/s) });
  expect(await shop.names()).toEqual([]);

  shop.reconfigure({ runners: { box: engine.runner } });
  expect((await shop.cli(["doctor"])).stdout).toMatch(/sandbox +the container runner box/);
  expect(await start()).toMatchObject({ code: 0, stdout: "hello\n" });
  expect((await shop.row("api")).runner).toBe("box");
  expect((await shop.cli(["diff", "api"])).stdout).toContain("\n+new\n");
  commit(shop.project, { "later.txt": "later\n" });
  shop.handOver();
  await shop.land("api");
  expect(shop.git("ls-tree", "--name-only", "main")).toBe("README.md\nlater.txt\nnew.txt");
  await shop.cli(["session", "rm", "api"]);
  await expect.poll(engine.jobs).toEqual([]);
});
