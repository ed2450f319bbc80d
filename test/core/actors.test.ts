import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { PERSON_KEY, reasonOf, refusal } from "../support/daemon.js";
import { ALWAYS, ONCE } from "../support/puppet.js";
import { Rig, startRig } from "../support/rig.js";

const PASSPHRASE = "correct horse battery";

test("a session that also shows a person key cannot shed its token by opening a link", async () => {
  const rig = await startRig();
  const { env } = await rig.start("lead");
  const callerSession = { sessionId: env.ACPMUX_SESSION_ID, token: env.ACPMUX_SESSION_TOKEN };
  const client = rig.connect({ callerSession, personKey: PERSON_KEY });
  expect(await reasonOf(client.call("_acpmux/link/open", {}))).toBe("pairing.required");
  const widen = client.call("_acpmux/set_policy", { sessionId: "lead", policy: "approve-all" });
  expect(await reasonOf(widen)).toBe("permission.person_required");
});

describe("who may decide", () => {
  test("the person allows; a local client can only deny; a parent can do neither", async () => {
    const rig = await startRig();
    const lead = await rig.start("lead");
    const worker = await rig.child(lead, "worker");
    const allowed = worker.command("make");
    const prompt = await rig.promptOf("worker");
    for (const [client, choice] of [
      [rig.local, { optionId: "yes" }],
      [rig.as(lead), { optionId: "yes" }],
      [rig.as(lead), { optionId: "no" }],
      [rig.as(worker), { optionId: "yes" }],
    ]) {
      expect(await refusal(rig.respond(client, prompt, choice))).toEqual({
        reason: "permission.person_required",
        message: expect.stringContaining(`acpmux allow worker ${prompt.permissionId}`),
      });
    }
    await rig.respond(rig.person, prompt, { optionId: "yes" });
    expect(await allowed).toBe("yes");
    expect(await reasonOf(rig.respond(rig.person, prompt))).toBe("permission.already_decided");
    const denied = worker.command("rm -r /");
    await rig.respond(rig.local, await rig.promptOf("worker"));
    expect(await denied).toBe("no");
    expect((await rig.events("worker", "permission_decision")).map(({ by }) => by)).toEqual(["person", "local"]);
  });

  test("the opener decides for its tree by one-time options, while local.maxPolicy is approve-all", async () => {
    const rig = await startRig();
    const opener = rig.connect();
    const worker = await rig.child(await rig.start("lead", {}, opener), "worker");
    const first = worker.command("make", [...ONCE, ALWAYS]);
    const prompt = await rig.promptOf("worker");
    expect(await reasonOf(rig.respond(opener, prompt, { optionId: "always" }))).toBe("permission.person_required");
    expect(await reasonOf(rig.respond(rig.local, prompt, { optionId: "yes" }))).toBe("permission.person_required");
    await rig.respond(opener, prompt, { optionId: "yes" });
    expect(await first).toBe("yes");
    expect((await rig.events("worker", "permission_decision"))[0].by).toBe("opener");
    await rig.set("local.maxPolicy", "approve-edits");
    worker.command("make");
    expect(await reasonOf(rig.respond(opener, await rig.promptOf("worker"), { optionId: "yes" }))).toBe(
      "permission.person_required",
    );
  });

  test("settings are the person's, and answering is off until they turn it on", async () => {
    const rig = await startRig();
    const change = { key: "agents.subsessions.answerQuestions", value: true };
    expect((await rig.local.call("_acpmux/settings/get", change)).value).toBe(false);
    for (const client of [rig.local, rig.as(await rig.start("a")), rig.connect({ personKey: "a guess" })]) {
      expect(await reasonOf(client.call("_acpmux/settings/set", change))).toBe("settings.user_only");
    }
    expect(await reasonOf(rig.set(change.key, "yes"))).toBe("settings.invalid");
    await rig.set(change.key, true);
    await rig.kill();
    await rig.launch();
    expect((await rig.local.call("_acpmux/settings/get", change)).value).toBe(true);
  });
});

describe("proofs", () => {
  test("a claim to be a session beats a person key, and a second initialize changes nothing", async () => {
    const rig = await startRig();
    const { env } = await rig.start("a");
    const actorFor = async (callerSession) =>
      (await rig.connect({ callerSession, personKey: PERSON_KEY }).greeting()).actor;
    expect(await actorFor({ sessionId: env.ACPMUX_SESSION_ID, token: env.ACPMUX_SESSION_TOKEN })).toBe("session");
    expect(await actorFor({ sessionId: env.ACPMUX_SESSION_ID, token: "forged" })).toBe("unproven");
    expect(await actorFor({ sessionId: env.ACPMUX_SESSION_ID })).toBe("unproven");
    const again = await rig.local.call("initialize", { _meta: { acpmux: { personKey: PERSON_KEY } } });
    expect(again._meta.acpmux.actor).toBe("local");
  });

  test("the passphrase gives a key that expires, and guessing it is rate-limited", async () => {
    const rig = await startRig();
    expect(await reasonOf(rig.local.call("_acpmux/person/setup", { passphrase: PASSPHRASE }))).toBe(
      "permission.person_required",
    );
    await rig.person.call("_acpmux/person/setup", { passphrase: PASSPHRASE });
    const unlock = (passphrase, seconds?) => rig.local.call("_acpmux/person/unlock", { passphrase, seconds });
    const { key } = await unlock(PASSPHRASE);
    const brief = await unlock(PASSPHRASE, 0.001);
    const reasons = await Promise.all(Array.from({ length: 7 }, () => reasonOf(unlock("a wrong guess"))));
    expect(reasons).toEqual([
      ...Array(5).fill("person.wrong_passphrase"),
      "person.rate_limited",
      "person.rate_limited",
    ]);
    expect(await rig.connect({ personKey: key }).greeting()).toMatchObject({ actor: "person" });
    expect(await rig.connect({ personKey: brief.key }).greeting()).toMatchObject({ actor: "local", keyRejected: true });

    const { env } = await rig.start("a", { harness: "acme" });
    const files = readdirSync(rig.home, { recursive: true }).map((name) => join(rig.home, name));
    const stored = files
      .filter((path) => statSync(path).isFile())
      .map((path) => readFileSync(path, "latin1"))
      .join();
    for (const secret of [PASSPHRASE, key, PERSON_KEY, env.ACPMUX_SESSION_TOKEN]) expect(stored).not.toContain(secret);
    expect([rig.home, join(rig.home, "daemon.sock")].map((path) => statSync(path).mode & 0o777)).toEqual([
      0o700, 0o600,
    ]);
  });

  test("the first enrolment waits until no agent is alive, and a lost passphrase is reset without losing a session", async () => {
    const rig = new Rig();
    const withPassphrase = (args, input = PASSPHRASE) =>
      rig.cli([...args, "--passphrase-stdin"], { input: `${input}\r\n` });
    expect((await rig.cli(["new", "-d", "-n", "a"])).stderr).toContain("Nobody is enrolled");
    expect((await withPassphrase(["person", "setup"])).stderr).toContain("--end-agents");
    expect((await withPassphrase(["person", "setup", "--end-agents"])).code).toBe(0);
    expect((await withPassphrase(["session", "set", "a", "--policy", "approve-all"])).code).toBe(0);
    const key = (await withPassphrase(["unlock", "--print"])).stdout.trim();
    const setting = ["settings", "set", "local.maxPolicy", "ask"];
    expect((await rig.cli(setting, { env: { ACPMUX_PERSON_KEY: key } })).code).toBe(0);

    expect((await rig.cli(["person", "reset"])).stderr).toContain("daemon stop --end-agents");
    await rig.cli(["daemon", "stop", "--end-agents"]);
    expect((await rig.cli(["person", "reset"])).code).toBe(0);
    expect((await rig.cli(setting, { env: { ACPMUX_PERSON_KEY: key } })).stderr).toContain("wrong or has expired");
    expect((await withPassphrase(["person", "setup"], "another passphrase")).code).toBe(0);
    expect((await rig.cli(["send", "a", "still here?"])).stdout).toBe("echo: still here?\n");
  });
});
