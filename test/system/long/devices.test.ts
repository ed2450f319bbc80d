import { once } from "node:events";
import { get } from "node:http";
import { expect, test } from "vitest";
import { reasonOf, refusal } from "../../support/daemon.js";
import { ALWAYS, ONCE } from "../../support/puppet.js";
import { startRig } from "../../support/rig.js";
import { pairOverWeb, webClient } from "../../support/web.js";

const WIDE = { policy: "approve-all", mode: "bypassPermissions" };

async function withPhone(config?) {
  const rig = await startRig(config);
  const { stdout } = await rig.cli(["device", "pair", "phone"], { person: true });
  const personKey = await pairOverWeb(rig, stdout.trim());
  const phone = await webClient(rig, { personKey });
  const start = (fields = {}) => phone.call("_acpmux/start", { cwd: rig.project, ...fields });
  const giveFullAccess = () => rig.cli(["device", "set", "phone", "--full-access", "on"], { person: true });
  return { rig, phone, personKey, start, giveFullAccess };
}

test("a device starts only in known folders, asking, whatever the defaults are", async () => {
  const { rig, phone, start } = await withPhone({ permissionPolicy: "approve-all" });
  expect(await refusal(start())).toEqual({
    reason: "remote.unknown_folder",
    message: expect.stringContaining("acpmux trust add"),
  });
  await rig.person.call("_acpmux/trust/add", { folder: rig.project });
  await rig.set("sessions.startLevel", "full");
  expect(await start()).toMatchObject({ policy: "ask", mode: "default", levelFrom: "ask, started by device phone" });
  expect(await start({ policy: "deny-all", mode: "plan" })).toMatchObject({ policy: "deny-all", mode: "plan" });
  for (const wider of [
    { policy: "approve-reads" },
    { mode: "acceptEdits" },
    { mode: "unlisted" },
    { env: { A: "b" } },
  ]) {
    expect(await refusal(start(wider))).toEqual({
      reason: "remote.not_allowed",
      message: expect.stringContaining("--full-access on"),
    });
  }
  const mcpServers = [{ name: "x", command: "x", args: [], env: [] }];
  expect(await reasonOf(phone.call("session/new", { cwd: rig.project, mcpServers }))).toBe("remote.not_allowed");
  expect(await reasonOf(start({ harness: "wild" }))).toBe("start.no_asking_mode");
});

test("a folder is known once the person works in it, but not by a remote's own sessions", async () => {
  const { rig, start, giveFullAccess } = await withPhone();
  await rig.start("mine");
  expect((await start()).cwd).toBe(rig.project);
  const elsewhere = { cwd: rig.folder("elsewhere") };
  await giveFullAccess();
  await start(elsewhere);
  await rig.person.call("_acpmux/device/set", { device: "phone", fullAccess: false });
  expect(await reasonOf(start(elsewhere))).toBe("remote.unknown_folder");
});

test("a device drives only what asks, until it has Full access", async () => {
  const { rig, phone, start, giveFullAccess } = await withPhone();
  await rig.start("asking");
  await rig.start("policy", { policy: "approve-reads" });
  await rig.start("mode", { mode: "acceptEdits" });
  await rig.start("rules");
  await rig.person.call("_acpmux/set_rules", { sessionId: "rules", rules: { autoApprove: ["execute:*"] } });
  expect((await rig.prompt("asking", "hi", phone)).stopReason).toBe("end_turn");
  const drives = ["policy", "mode", "rules"].flatMap((sessionId) => [
    () => rig.prompt(sessionId, "hi", phone),
    () => phone.call("_acpmux/send", { sessionId, prompt: "hi" }),
    () => start({ parent: sessionId }),
    () => phone.call("_acpmux/remove", { sessionId }),
  ]);
  for (const drive of drives) expect(await reasonOf(drive())).toBe("remote.not_allowed");
  await giveFullAccess();
  for (const drive of drives) await drive();
  expect(await rig.names()).toEqual(["asking"]);
});

test("a device decides by one-time options, and even with Full access widens and sets nothing", async () => {
  const { rig, phone, giveFullAccess } = await withPhone();
  await giveFullAccess();
  const agent = await rig.start("api");
  const decided = agent.command("make", [...ONCE, ALWAYS]);
  const prompt = await rig.promptOf("api");
  expect((await refusal(rig.respond(phone, prompt, { optionId: "always" }))).message).toMatch(
    /acpmux allow api.*A paired device cannot/,
  );
  await rig.respond(phone, prompt, { optionId: "yes" });
  expect(await decided).toBe("yes");
  expect((await rig.cli(["audit"])).stdout).toContain("Allowed by device phone: make");
  expect(await reasonOf(phone.call("_acpmux/settings/set", { key: "sessions.startLevel", value: "full" }))).toBe(
    "settings.user_only",
  );
  const barred = {
    "_acpmux/set_policy": { sessionId: "api", policy: "approve-all" },
    "_acpmux/set_mode": { sessionId: "api", mode: "acceptEdits" },
    "_acpmux/trust/add": { folder: "/" },
    "_acpmux/device/invite": {},
    "_acpmux/device/set": { device: "phone", fullAccess: true },
    "_acpmux/person/unlock": { passphrase: "a guess" },
    "_acpmux/shutdown": {},
  };
  for (const [method, params] of Object.entries(barred)) {
    expect(await refusal(phone.call(method, params)), method).toEqual({
      reason: "permission.person_required",
      message: expect.stringContaining("run `acpmux "),
    });
  }
  expect(await reasonOf(phone.call("_acpmux/link/set", { fullAccess: true, passphrase: "a guess" }))).toBe(
    "pairing.required",
  );
});

test("a session that a remote started passes nothing on, and gets no tools", async () => {
  const { rig, start, giveFullAccess } = await withPhone();
  await giveFullAccess();
  await start({ name: "wide", ...WIDE });
  const wide = await rig.agent("wide");
  expect([wide.mode, wide.opened.mcpServers]).toEqual(["bypassPermissions", []]);
  const child = await rig.child(wide, "child");
  expect([await rig.row("child"), child.opened.mcpServers]).toMatchObject([
    { effectivePolicy: "ask", mode: "default" },
    [],
  ]);
});

test("a device's key is remote on the unix socket too, where it has no caller", async () => {
  const { rig, personKey } = await withPhone();
  const { env } = await rig.start("wide", WIDE);
  const client = rig.connect({
    personKey,
    callerSession: { sessionId: env.ACPMUX_SESSION_ID, token: env.ACPMUX_SESSION_TOKEN },
  });
  expect(await client.call("_acpmux/start", { cwd: rig.project })).toMatchObject({
    parent: null,
    effectivePolicy: "ask",
  });
});

test("removing a device closes its connections at once", async () => {
  const { rig, phone } = await withPhone();
  await phone.greeting();
  const watch = phone.watch({}, () => {});
  expect((await rig.cli(["device", "rm", "phone"])).code).toBe(1);
  expect((await rig.cli(["device", "rm", "phone"], { person: true })).code).toBe(0);
  expect(await reasonOf(watch.failed)).toBe("pairing.required");
});

test("pairing for a tunnel's address allows that host name and no other", async () => {
  const rig = await startRig();
  const { webUrl } = await rig.person.call("_acpmux/status", {});
  const statusAs = async (Host) => {
    const [response] = await once(get(webUrl, { headers: { Host, Origin: `https://${Host}` } }), "response");
    return response.resume().statusCode;
  };
  expect(await statusAs("box.example.ts.net")).toBe(403);
  const { stdout, stderr } = await rig.cli(["device", "pair", "--url", "https://Box.example.ts.net"], { person: true });
  expect([stdout, stderr]).toEqual([
    expect.stringMatching(/^https:\/\/box\.example\.ts\.net\/#pair=/),
    expect.stringContaining("█"),
  ]);
  expect([await statusAs("box.example.ts.net"), await statusAs("example.ts.net")]).toEqual([200, 403]);
  expect((await rig.cli(["device", "pair", "--url", "box:80"], { person: true })).stderr).toContain("such as https://");
});

test("nobody guesses the passphrase at the dashboard's port", async () => {
  const rig = await startRig();
  await rig.person.call("_acpmux/person/setup", { passphrase: "the right one" });
  const stranger = await webClient(rig);
  expect(await reasonOf(stranger.call("_acpmux/link/pair", { name: "x", passphrase: "the right one" }))).toBe(
    "pairing.required",
  );
});
