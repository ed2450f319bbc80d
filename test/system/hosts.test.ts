import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Client } from "../../src/client/client.js";
import { dialOverSsh } from "../../src/hosts/ssh.js";
import { replyText } from "../../src/transcript/updates.js";
import { reasonOf, refusal } from "../support/daemon.js";
import { fleet, hostState, passphraseOf, programFor } from "../support/fleet.js";
import { commit, git, initRepository } from "../support/git.js";
import { ALWAYS, ONCE } from "../support/puppet.js";
import { fateOf } from "../support/rig.js";
import { pairOverWeb, webClient } from "../support/web.js";

test("a dispatched session is listed, sent to, waited for, searched and removed as HOST/name", async () => {
  const { here, hosts, sshd } = await fleet("gpu");
  const logins = sshd.logins;
  writeFileSync(join(here.project, "brief.md"), "\ufeffTrain the zebra.\r\n");
  const started = await here.cli(["dispatch", "brief.md", "--host", "gpu", "-n", "job"], { env: { MY_SECRET: "x" } });
  expect([started.code, started.stdout]).toEqual([0, "gpu/job\n"]);
  expect((await here.cli(["wait", "gpu/job"])).stdout).toMatch(/gpu\/job +idle/);
  const agent = await hosts[0].agent("job");
  expect([agent.prompts, agent.modesAtPrompts, agent.env.MY_SECRET]).toEqual([
    ["Train the zebra."],
    ["default"],
    undefined,
  ]);
  expect((await here.cli(["send", "gpu/job", "again"])).stdout).toBe("echo: again\n");
  expect(await here.prompt("gpu/job", "by ACP")).toEqual({ stopReason: "end_turn" });
  expect((await here.cli(["last", "gpu/job"])).stdout).toBe("echo: by ACP\n");
  expect((await here.cli(["search", "zebra"])).stdout).toMatch(/gpu\/job +echo: Train the zebra/);
  expect((await here.cli(["host", "ls"])).stdout).toMatch(
    /gpu +connected +\d\S+ +[\d.]+ on \d+ cores +1 +guarded +box/,
  );
  expect((await here.cli(["last", "gpu/jbo"])).code).toBe(4);
  expect((await here.cli(["session", "rm", "gpu/job"])).code).toBe(0);
  expect([await here.names(), await hosts[0].names(), sshd.logins]).toEqual([[], [], logins]);
});

test("a land on a host says that the branch is that host's", async () => {
  const { here, dispatch, giveFullAccess } = await fleet("gpu");
  await giveFullAccess("gpu");
  initRepository(here.project);
  await dispatch({ name: "job", brief: "hello", worktree: true });
  await here.cli(["wait", "gpu/job"]);
  commit((await here.row("gpu/job")).worktree.path, { "new.txt": "new" });
  const { stdout } = await here.cli(["land", "gpu/job"], { person: true });
  expect(stdout).toMatch(/^gpu\/job: Landed 1 file on main .* That is main in gpu's repository, not yours/);
});

test("auto spreads a burst, and passes over a machine that will not run it", async () => {
  const { here, hosts, dispatch } = await fleet("a", "b");
  const counts = () =>
    Promise.all([here, ...hosts].map(async (rig) => (await rig.names()).filter((name) => !name.includes("/")).length));
  await Promise.all([1, 2, 3].map(() => dispatch({ host: "auto" })));
  expect(await counts()).toEqual([1, 1, 1]);
  await here.start("one-more");
  await hosts[0].person.call("_acpmux/trust/remove", { folder: here.project });
  expect((await dispatch({ host: "auto" })).sessionId).toMatch(/^b\//);
  const { message } = await refusal(dispatch({ host: "auto", harness: "nope" }));
  expect(message).toMatch(/No machine will run it.*On a: There is no harness/s);
});

test("a repeated dispatch starts nothing new, though the link dropped before the answer", async () => {
  const { here, hosts, sshd, dispatch } = await fleet("a", "b");
  await here.start("load");
  sshd.loseReplies();
  const first = dispatch({ host: "auto", name: "job", idempotencyKey: "k" });
  await (await hosts[0].agent("job")).prompted();
  sshd.cut();
  await hostState(here, (problems) => problems.includes("Host a is unreachable"));
  sshd.mend();
  const { sessionId } = await first;
  for (const host of ["auto", "b", "local"])
    expect(await dispatch({ host, idempotencyKey: "k" })).toEqual({ sessionId });
  expect([await hosts[0].names(), await hosts[1].names(), (await hosts[0].agent("job")).prompts]).toEqual([
    ["job"],
    [],
    ["hold"],
  ]);
});

test("a dispatch that waits out a dropped link is capped at its caller's level when it is sent again", async () => {
  const { here, sshd, dispatch, giveFullAccess } = await fleet("gpu");
  await giveFullAccess("gpu");
  const boss = here.as(await here.start("boss", { policy: "approve-all" }));
  const policyOf = async (started) => (await here.row((await started).sessionId)).effectivePolicy;
  expect(await policyOf(dispatch({}, boss))).toBe("approve-all");
  const lost = sshd.loseRequests();
  const started = dispatch({}, boss);
  await lost;
  sshd.cut();
  await here.person.call("_acpmux/set_policy", { sessionId: "boss", policy: "ask" });
  sshd.mend();
  expect(await policyOf(started)).toBe("ask");
});

test("a session that tries to steer a host's session is told why not, though the link is down", async () => {
  const { here, hosts, sshd, dispatch } = await fleet("gpu");
  const boss = here.as(await here.start("boss"));
  await dispatch({ name: "job" });
  await (await hosts[0].agent("job")).prompted();
  await here.inState("gpu/job", "working");
  sshd.cut();
  await here.inState("gpu/job", "unreachable");
  expect(await reasonOf(boss.call("_acpmux/stop", { sessionId: "gpu/job" }))).toBe("subsessions.not_family");
});

test("a host's prompt is allowed by the person here, once, and by no session or local caller", async () => {
  const { here, hosts, dispatch } = await fleet("gpu");
  await dispatch({ name: "job" });
  const agent = await (await hosts[0].agent("job")).prompted();
  const decided = agent.command("make", [...ONCE, ALWAYS]);
  const prompt = await here.promptOf("gpu/job");
  const session = here.as(await here.start("boss", { policy: "approve-all", mode: "bypassPermissions" }));
  for (const client of [here.local, session]) {
    for (const choice of [{ optionId: "yes" }, { optionId: "always" }, { optionId: "unheard-of" }, { answers: {} }]) {
      expect(await reasonOf(here.respond(client, prompt, choice))).toBe("permission.person_required");
    }
  }
  expect(await reasonOf(here.respond(session, prompt))).toBe("permission.person_required");
  expect(await reasonOf(here.prompt("gpu/job", "do it", session))).toBe("subsessions.not_family");
  expect((await refusal(here.respond(here.person, prompt, { optionId: "always" }))).message).toMatch(
    /^On gpu: An option that lasts.*acpmux allow job/,
  );
  expect((await here.cli(["pending"])).stdout).toContain(`acpmux allow gpu/job ${prompt.permissionId}`);
  expect((await here.cli(["allow", "gpu/job"], { person: true })).code).toBe(0);
  expect(await decided).toBe("yes");
  expect(await here.events("gpu/job", "permission_decision")).toMatchObject([
    { by: "remote", byRemote: expect.stringMatching(/^host /) },
  ]);
  const second = agent.command("rm -r .");
  await here.respond(here.local, await here.promptOf("gpu/job"));
  expect(await second).toBe("no");
});

test("a caller token counts for nothing over a link, and a link without a key is not local", async () => {
  const { here, hosts, sshd } = await fleet("gpu");
  const { env } = await hosts[0].start("wide", { policy: "approve-all", mode: "bypassPermissions" });
  const callerSession = { sessionId: env.ACPMUX_SESSION_ID, token: env.ACPMUX_SESSION_TOKEN };
  const route = { target: "box", sshConfig: sshd.config, program: programFor(hosts[0]) };
  const overLink = (proof) => new Client((listener) => dialOverSsh(route, here.env, listener), proof);
  const stranger = overLink({ callerSession });
  expect(await reasonOf(stranger.call("_acpmux/sessions", {}))).toBe("pairing.required");
  const { key } = await stranger.call("_acpmux/link/pair", { name: "other", passphrase: passphraseOf("gpu") });
  const paired = overLink({ callerSession, personKey: key });
  expect(await reasonOf(paired.call("_acpmux/subsession/list", {}))).toBe("subsessions.caller_required");
  expect(await paired.call("_acpmux/start", { cwd: here.project })).toMatchObject({
    parent: null,
    effectivePolicy: "ask",
    mode: "default",
  });
  for (const client of [stranger, paired]) client.close();
});

test("a host that gives Full access still runs a dispatch no more freely than its caller", async () => {
  const { here, hosts, dispatch, giveFullAccess } = await fleet("gpu");
  const [gpu] = hosts;
  gpu.reconfigure({ permissionPolicy: "approve-all" });
  await gpu.set("sessions.startLevel", "full");
  const wide = { policy: "approve-all", mode: "bypassPermissions" };
  const levelOf = async (started) => {
    const { effectivePolicy, mode } = await here.row((await started).sessionId);
    return [effectivePolicy, mode];
  };
  const boss = here.as(await here.start("boss", wide));
  expect((await refusal(dispatch(wide))).message).toMatch(/^On gpu: .*needs Full access.*acpmux device set/);
  expect(await levelOf(dispatch({}, boss))).toEqual(["ask", "default"]);

  await giveFullAccess("gpu");
  const asking = here.as(await here.start("asking"));
  await here.person.call("_acpmux/set_rules", { sessionId: "asking", rules: { autoDeny: ["execute:git push*"] } });
  for (const named of [{ policy: "approve-all" }, { mode: "bypassPermissions" }, { mode: "acceptEdits" }]) {
    expect(await reasonOf(dispatch(named, asking))).toBe("permission.person_required");
  }
  expect(await reasonOf(dispatch({ env: { NODE_OPTIONS: "x" } }, asking))).toBe("start.launch_fields");
  expect(await reasonOf(dispatch({ harness: "wild" }, asking))).toBe("start.no_asking_mode");
  expect(await reasonOf(dispatch({ cwd: gpu.folder("new") }, asking))).toBe("remote.unknown_folder");
  expect(await levelOf(dispatch({ name: "job" }, asking))).toEqual(["ask", "default"]);
  const agent = await (await gpu.agent("job")).prompted();
  expect(await fateOf(gpu, agent, () => agent.command("git push"))).toBe("denied");
  expect(await fateOf(gpu, agent, () => agent.command("make"))).toBe("asks");

  expect(await levelOf(dispatch({}, boss))).toEqual(["approve-all", "bypassPermissions"]);
  expect(await levelOf(dispatch({}, here.local))).toEqual(["approve-all", "default"]);
  expect(await levelOf(dispatch({ ...wide, name: "wide", cwd: gpu.folder("new") }))).toEqual([
    "approve-all",
    "bypassPermissions",
  ]);
  const phone = await webClient(here, {
    personKey: await pairOverWeb(here, (await here.person.call("_acpmux/device/invite", { kind: "device" })).link),
  });
  expect(await levelOf(dispatch({}, phone))).toEqual(["ask", "default"]);
  expect(await reasonOf(here.prompt("gpu/wide", "go", phone))).toBe("remote.unknown_folder");
});

test("a link cut mid-turn loses and doubles nothing, and local work goes on", async () => {
  const { here, hosts, sshd, dispatch } = await fleet("gpu");
  const { sessionId } = await dispatch({ name: "job", brief: "first" });
  const agent = await hosts[0].agent("job");
  const sent = here.cli(["send", "gpu/job", "hold", "--on-prompt", "wait"]);
  await agent.prompted(2);
  const waited = here.cli(["wait", "gpu/job"]);
  const seen = [];
  here.connect().follow(sessionId, 0, (event) => seen.push(event));
  let said = "";
  const say = async (count) => {
    for (let piece = 0; piece < count; piece++) {
      const text = `${said.length} `;
      said += text;
      agent.say(text);
      await agent.sync();
    }
  };
  for (let round = 0; round < 3; round++) {
    await say(20);
    sshd.loseReplies();
    await say(20);
    sshd.cut();
    await here.inState("gpu/job", "unreachable");
    await say(250);
    await here.start(`local-${round}`);
    expect((await here.prompt(`local-${round}`, "hi")).stopReason).toBe("end_turn");
    expect(await reasonOf(here.prompt("gpu/job", "lost?"))).toBe("host.unreachable");
    expect((await here.cli(["ls"])).stderr).toContain("Host gpu is unreachable");
    sshd.mend();
    await here.inState("gpu/job", "working");
  }
  agent.endTurn();
  expect(await sent).toMatchObject({ code: 0, stdout: `${said}\n` });
  expect((await waited).code).toBe(0);
  await expect.poll(() => seen).toEqual(await hosts[0].events("job"));
  expect(seen.map((event) => replyText(event) ?? "").join("")).toBe(`echo: first${said}`);
});

test("the link's key is not on disk, is locked after a restart, and outlasts a new passphrase", async () => {
  const { here, dispatch } = await fleet("gpu");
  await dispatch({ name: "job" });
  await here.kill();
  for (const file of readdirSync(here.home).filter((name) => /\.(db|db-wal|log)$/.test(name))) {
    expect(readFileSync(join(here.home, file), "latin1")).not.toMatch(/amx_[\w-]{43}/);
  }
  await here.launch();
  expect((await here.cli(["ls"])).stderr).toMatch(/Host gpu is locked.*acpmux unlock/);
  expect(await reasonOf(dispatch({}))).toBe("host.locked");
  expect(await reasonOf(here.person.call("_acpmux/person/setup", { passphrase: "another one" }))).toBe("host.locked");
  const changed = await here.cli(["person", "setup", "--passphrase-stdin"], {
    input: `${passphraseOf("here")}\nanother one\n`,
  });
  expect(changed.code).toBe(0);
  await here.kill();
  await here.launch();
  const info = await here.cli(["session", "info", "gpu/job", "--passphrase-stdin"], { input: "another one\n" });
  expect(info.stdout).toMatch(/state +working/);
});

test("a host runs a sandbox of its own for a dispatch", async () => {
  const {
    hosts: [gpu],
    dispatch,
  } = await fleet("gpu");
  const agent = join(gpu.folder("agent"), "shell-agent.mjs");
  copyFileSync(join(import.meta.dirname, "../support/shell-agent.mjs"), agent);
  gpu.reconfigure({ harnesses: { shell: { argv: [process.execPath, agent], family: "claude" } } });
  const brief = `ls ${gpu.home}/acpmux.db`;
  for (const [name, sandbox] of [
    ["boxed", true],
    ["free", undefined],
  ])
    await dispatch({ name, harness: "shell", brief, sandbox });
  await gpu.person.call("_acpmux/wait", { sessionIds: ["boxed", "free"], all: true });
  expect((await gpu.cli(["last", "boxed"])).stdout).toContain("No such file");
  expect((await gpu.cli(["last", "free"])).stdout.trim()).toBe(`${gpu.home}/acpmux.db`);
});

test("`wait` on a host's ticket ends when that is stuck behind a blocked one", async () => {
  const { here, hosts } = await fleet("gpu");
  const [gpu] = hosts;
  git(gpu.project, "init", "--quiet");
  commit(gpu.project, { "a.txt": "" });
  await gpu.person.call("_acpmux/backlog", { name: "week", cwd: gpu.project, text: "## a: One\n## b: Two\nAfter: a" });
  await gpu.person.call("_acpmux/stop", { sessionId: "a" });
  const { stderr } = await here.cli(["wait", "gpu/b", "--timeout", "30"]);
  expect(stderr).toContain("gpu/b cannot begin: it is stuck behind gpu/a (blocked)");
});

test("either side can end a pairing at once", async () => {
  const { here, hosts } = await fleet("a", "b");
  const [{ id }] = (await hosts[0].person.call("_acpmux/device/list", {})).devices;
  await hosts[0].person.call("_acpmux/device/remove", { device: id });
  await hostState(here, (problems) => problems.includes("Host a is unpaired. It has revoked"));
  expect(await reasonOf(here.local.call("_acpmux/host/remove", { name: "b" }))).toBe("permission.person_required");
  expect(await here.person.call("_acpmux/host/remove", { name: "b" })).toEqual({ revoked: true });
  expect((await hosts[1].person.call("_acpmux/device/list", {})).devices).toEqual([]);
});

test("two machines that link to each other show each session once", async () => {
  const { here, hosts, sshd } = await fleet("gpu");
  const route = { target: "box", sshConfig: sshd.config, program: programFor(here) };
  await hosts[0].person.call("_acpmux/host/add", { name: "desk", ...route, passphrase: passphraseOf("here") });
  await Promise.all([here.start("mine"), hosts[0].start("yours")]);
  await Promise.all([here.inState("gpu/yours", "idle"), hosts[0].inState("desk/mine", "idle")]);
  expect([await here.names(), await hosts[0].names()]).toEqual([
    ["mine", "gpu/yours"],
    ["yours", "desk/mine"],
  ]);
  expect(await reasonOf(here.row("gpu/desk/mine"))).toBe("session.not_found");
  await hosts[0].person.call("_acpmux/host/remove", { name: "desk" });
});
