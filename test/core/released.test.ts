import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeMethods } from "../../src/protocol/methods/index.js";
import { ADDED_FIELDS } from "../../src/protocol/support.js";
import { firstLine } from "../../src/system/programs.js";
import { RELEASES, releasedBin, releasedFolder } from "../released/build.mjs";
import { BIN, PERSON_KEY, reasonOf } from "../support/daemon.js";
import { initRepository } from "../support/git.js";
import { Rig, startRig } from "../support/rig.js";
import { pairOverWeb, webClient } from "../support/web.js";

async function releasedRig(version) {
  const rig = new Rig();
  rig.bin = releasedBin(version);
  await rig.launch();
  return rig;
}

test.each([
  // A daemon that ignores these two only sends more than it was asked to.
  ["0.1.0", ["initialize version", "_acpmux/watch deltas"]],
  ["0.2.0", []],
])("every field that a method has gained since %s is one that clients check for", (version, harmless) => {
  const fieldsOf = (schema) => {
    const { _meta, ...own } = schema.properties ?? {};
    return Object.keys({ ...own, ..._meta?.anyOf?.[0].properties.acpmux.properties });
  };
  const { methods: released } = JSON.parse(
    execFileSync(process.execPath, [releasedBin(version), "daemon", "schema"], { encoding: "utf8" }),
  );
  const current = describeMethods();
  const unchecked = Object.entries(released).flatMap(([name, { params }]) =>
    fieldsOf(current[name].params)
      .filter((field) => !fieldsOf(params).includes(field) && !ADDED_FIELDS[name]?.includes(field))
      .map((field) => `${name} ${field}`),
  );
  expect(unchecked).toEqual(harmless);
});

test("nothing is started on the daemon of 0.1.0 with a limit that it would ignore", async () => {
  const rig = await releasedRig("0.1.0");
  rig.bin = BIN;
  for (const flags of [["--sandbox"], ["--budget", "$5"], ["--deny", "execute"], ["--base", "main"]]) {
    for (const command of [["run", "hi"], ["new"], ["dispatch", "-"]]) {
      const { code, stderr } = await rig.cli([...command, ...flags, "--json"], { input: "hi" });
      expect([code, JSON.parse(stderr).error.reason]).toEqual([1, "daemon.unsupported"]);
    }
  }
  const editor = rig.spawn(["acp"]);
  const params = { cwd: rig.project, mcpServers: [], _meta: { acpmux: { sandbox: true } } };
  editor.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "session/new", params })}\n`);
  expect(JSON.parse(await firstLine(editor.stdout)).error.data.reason).toBe("daemon.unsupported");
  expect([await rig.names(), rig.puppets]).toEqual([[], []]);
  expect((await rig.cli(["run", "hi"])).stdout).toBe("echo: hi\n");
});

test.each(RELEASES)("a home that %s wrote opens whole, and its queued prompts run", async (version) => {
  const rig = await releasedRig(version);
  const passphrase = "the passphrase of the release";
  initRepository(rig.project);
  await rig.person.call("_acpmux/person/setup", { passphrase });
  await rig.person.call("_acpmux/trust/add", { folder: rig.project });
  await rig.set("agents.subsessions.maxDepth", 4);
  const lead = await rig.start("lead", { policy: "approve-all", mode: "bypassPermissions" });
  const rules = { autoDeny: ["execute:rm *"], ask: ["edit:*.lock"], autoApprove: ["execute:npm test*"] };
  await rig.person.call("_acpmux/set_rules", { sessionId: "lead", rules });
  await rig.child(lead, "barred", { harness: "wild" });
  await rig.person.call("_acpmux/set_mode", { sessionId: "lead", mode: "default" });
  await rig.child(lead, "stopped");
  await rig.local.call("_acpmux/stop", { sessionId: "stopped" });
  await rig.as(lead).call("_acpmux/subsession/start", { name: "untrusted", prompt: "hi", cwd: rig.folder("other") });
  await rig.child(lead, "worker", { worktree: true });
  for (const prompt of ["second", "third"]) await rig.local.call("_acpmux/send", { sessionId: "worker", prompt });
  await rig.as(lead).call("_acpmux/subsession/suggest", { title: "Tidy", prompt: "Tidy up." });
  await rig.prompt("lead", "a zebra");
  const personKey = await pairOverWeb(rig, (await rig.person.call("_acpmux/device/invite", {})).link);

  const everything = async () => ({
    sessions: await Promise.all((await rig.names()).map((name) => rig.row(name))),
    events: await Promise.all((await rig.names()).map((name) => rig.events(name))),
    pending: await rig.pending(),
    ...(await rig.person.call("_acpmux/tasks", {})),
    ...(await rig.person.call("_acpmux/trust/list", {})),
    ...(await rig.person.call("_acpmux/device/list", {})),
    ...(await rig.person.call("_acpmux/search", { query: "zebra" })),
    ...(await rig.person.call("_acpmux/audit", {})),
    depth: (await rig.person.call("_acpmux/settings/get", { key: "agents.subsessions.maxDepth" })).value,
  });
  await rig.rowWhen("barred", ({ live }) => !live);
  const before = await everything();
  // These are the daemon's own words, which may get better.
  for (const row of before.sessions) row.levelFrom = expect.stringContaining(row.effectivePolicy);
  await rig.upgrade();
  expect(await everything()).toMatchObject(before);
  expect((await (await webClient(rig, { personKey })).greeting()).actor).toBe("person");
  expect((await rig.local.call("_acpmux/person/unlock", { passphrase })).key).toBeTruthy();

  const worker = await rig.agent("worker");
  worker.endTurn();
  expect((await worker.prompted(3)).prompts.slice(1)).toEqual(["second", "third"]);
  expect(await reasonOf(rig.prompt("barred", "go"))).toBe("start.no_asking_mode");
  expect(await reasonOf(rig.prompt("stopped", "go", rig.as(lead)))).toBe("session.stopped");
  await rig.person.call("_acpmux/trust/add", { folder: rig.folder("other") });
  await (await rig.agent("untrusted")).prompted();
});

test("a team that 0.2.0 paused at its budget stays paused, and goes on when that is raised", async () => {
  const rig = await releasedRig("0.2.0");
  const lead = await (await rig.start("lead", { prompt: "hold", budget: { tokens: 1000 } })).prompted();
  const worker = await rig.child(lead, "worker");
  await rig.person.call("_acpmux/send", { sessionId: "worker", prompt: "queued" });
  await worker.spend(1100);
  await rig.rowWhen("lead", ({ paused, queued }) => paused && queued === 1);
  await rig.rowWhen("worker", ({ paused, queued }) => paused && queued === 2);
  const requests = await rig.pending();
  await rig.upgrade();
  expect(await rig.pending()).toMatchObject(requests);
  expect(await rig.row("worker")).toMatchObject({ paused: { reason: "budget" }, queued: 2 });
  expect(worker.prompts).toEqual(["hold"]);
  await rig.respond(rig.person, requests[0], { optionId: "raise" });
  expect((await worker.prompted(3)).prompts.at(-1)).toBe("queued");
});

test.each(RELEASES)("the keeper of %s is adopted in mid-turn, with a question pending", async (version) => {
  const rig = await releasedRig(version);
  await rig.set("agents.subsessions.answerQuestions", true);
  const lead = await rig.start("lead");
  const worker = await rig.child(lead, "worker");
  worker.say("Before. ");
  const reply = worker.question();
  const { permissionId } = await rig.promptOf("worker");
  const { keeperPid } = await rig.person.call("_acpmux/status", {});
  await rig.upgrade("SIGKILL");
  expect(await rig.person.call("_acpmux/status", {})).toMatchObject({ keeperPid, agents: 2 });
  await rig
    .as(lead)
    .call("_acpmux/subsession/answer", { sessionId: "worker", permissionId, answers: { q1: "SQLite" } });
  expect((await reply).content).toEqual({ question_0: "SQLite" });
  worker.say("After.");
  worker.endTurn();
  expect((await rig.inState("worker", "idle")).lastTurn.outcome).toBe("completed");
  expect((await rig.cli(["last", "worker"])).stdout).toMatch(/Before\.\s+After\./);
  await (await rig.child(lead, "later")).prompted();
});

test.each(RELEASES)("the library and command line of %s drive this daemon", async (version) => {
  const rig = await startRig();
  const { connect, replyText, AcpmuxError } = await import(join(releasedFolder(version), "dist/index.js"));
  const client = await connect({ env: rig.env, personKey: PERSON_KEY, start: false });
  const { sessionId } = await client.call("_acpmux/start", { name: "old", cwd: rig.project, prompt: "hold" });
  const agent = await (await rig.agent("old")).prompted();
  const allowed = agent.command("ls");
  const request = await new Promise((resolve) => client.watch({}, ({ prompts }) => prompts[0] && resolve(prompts[0])));
  await client.call("_acpmux/permission_respond", { ...request, optionId: "yes" });
  agent.say(await allowed);
  agent.endTurn();
  const said = [];
  await new Promise((resolve) =>
    client.follow(sessionId, 0, (event) => (event.kind === "turn_result" ? resolve() : said.push(replyText(event)))),
  );
  expect(said.join("")).toBe("yes");
  await expect(client.call("_acpmux/info", { sessionId: "none" })).rejects.toBeInstanceOf(AcpmuxError);
  client.close();
  rig.bin = releasedBin(version);
  expect((await rig.cli(["send", "old", "hello"])).stdout).toBe("echo: hello\n");
  expect((await rig.cli(["ls"])).stdout).toMatch(/old +idle/);
});
