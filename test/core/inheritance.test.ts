import { describe, expect, test } from "vitest";
import { reasonOf, refusal } from "../support/daemon.js";
import { startRig } from "../support/rig.js";

const FULL = "bypassPermissions";

/** The child's own policy, and the mode that its agent was really in when its first prompt arrived. */
async function levelOf(rig, name) {
  const agent = await (await rig.agent(name)).prompted();
  return [(await rig.row(name)).policy, agent.modesAtPrompts[0]];
}

async function childLevel(rig, parent, fields = {}) {
  const name = `child-${rig.puppets.length}`;
  await rig.child(parent, name, fields);
  return levelOf(rig, name);
}

const tryStart = (rig, parent, fields) =>
  rig.as(parent).call("_acpmux/subsession/start", { prompt: "hold", ...fields });

describe("the table", () => {
  test.each([
    // The starter's policy and mode; then the child's policy, its mode in the same family, and in another.
    ["approve-all", "yolo", "approve-all", "yolo", FULL],
    [undefined, "yolo", null, "yolo", FULL],
    ["approve-edits", "yolo", "approve-edits", "normal", "default"],
    ["approve-reads", "edit", "approve-reads", "normal", "default"],
    ["ask", "yolo", "ask", "normal", "default"],
    ["deny-all", "smart", "deny-all", "normal", "default"],
    ["approve-all", "strict", "approve-all", "strict", "default"],
    [undefined, "strict", null, "strict", "default"],
    [undefined, "edit", null, "edit", "default"],
    ["approve-all", "smart", "approve-all", "smart", "default"],
    ["approve-all", "plan", "approve-reads", "normal", "default"],
    [undefined, "plan", null, "normal", "default"],
    [undefined, "odd", null, "normal", "default"],
  ])("a starter under %s in %s passes on %s, in %s or %s", async (policy, mode, childPolicy, same, other) => {
    const rig = await startRig();
    const lead = await rig.start("lead", { harness: "acme", policy, mode });
    expect(lead.mode).toBe(mode);
    expect(await childLevel(rig, lead)).toEqual([childPolicy, same]);
    expect(await childLevel(rig, lead, { harness: "claude" })).toEqual([childPolicy, other]);
  });

  test("every way to start takes the same path", async () => {
    const rig = await startRig();
    const lead = await rig.start("lead", { policy: "approve-all", mode: "acceptEdits" });
    await rig.prompt("lead", "something to fork");
    const client = rig.as(lead);
    const inShell = (...args) => rig.cli(args, { env: lead.env });
    await Promise.all([
      inShell("new", "-d", "-n", "new", "hi"),
      inShell("run", "-n", "run", "hi"),
      inShell("session", "fork", "lead", "-n", "fork", "-d", "hi"),
    ]);
    await rig.cli(["new", "-d", "-n", "parent", "--parent", "lead", "hi"]);
    await client.call("_acpmux/dispatch", { name: "dispatch", brief: "hi" });
    await client.call("session/new", { cwd: rig.project, mcpServers: [], _meta: { acpmux: { name: "acp" } } });
    await rig.prompt("acp", "hi", client);
    for (const name of ["new", "run", "fork", "parent", "dispatch", "acp"]) {
      expect([name, ...(await levelOf(rig, name))]).toEqual([name, "approve-all", "acceptEdits"]);
      expect((await rig.row(name)).parent).toBe(lead.env.ACPMUX_SESSION_ID);
    }
    expect((await rig.agent("fork")).methods()).toContain("session/fork");
  });

  test("each field is inherited on its own", async () => {
    const rig = await startRig();
    const lead = await rig.start("lead", { policy: "approve-all", mode: FULL, model: "large" });
    expect(await childLevel(rig, lead, { policy: "ask" })).toEqual(["ask", FULL]);
    expect(await childLevel(rig, lead, { mode: "plan" })).toEqual(["approve-all", "plan"]);
    expect(rig.puppets.at(-1).model).toBe("large");
  });

  test("a family without an asking mode runs in its own with no starter, and is refused under one that asks", async () => {
    const rig = await startRig();
    const wild = await rig.start("wild", { harness: "wild", policy: "ask" });
    expect(await rig.row("wild")).toMatchObject({ mode: "build", levelFrom: expect.stringContaining("does not ask") });
    const lead = await rig.start("lead");
    for (const [parent, harness] of [
      [lead, "wild"],
      [lead, "plain"],
      [wild, "wild"],
    ]) {
      expect(await reasonOf(tryStart(rig, parent, { harness }))).toBe("start.no_asking_mode");
    }
    expect(await rig.names()).toEqual(["wild", "lead"]);
    expect(await childLevel(rig, await rig.start("full", { mode: FULL }), { harness: "wild" })).toEqual([
      null,
      "build",
    ]);
    expect(await childLevel(rig, await rig.start("plain", { harness: "plain" }))).toEqual([null, undefined]);
  });

  test("a family's or a preset's default applies only if it is narrower", async () => {
    const defaults = { acme: { policy: "approve-reads" }, claude: { policy: "approve-all" } };
    const rig = await startRig({ defaults, presets: { review: { harness: "acme", policy: "ask", mode: "strict" } } });
    const lead = await rig.start("lead", { policy: "approve-edits" });
    expect(await childLevel(rig, lead, { harness: "acme" })).toEqual(["approve-reads", "normal"]);
    expect(await childLevel(rig, lead)).toEqual(["approve-edits", "default"]);
    await rig.start("review", { preset: "review", prompt: "hi" }, rig.as(lead));
    expect(await levelOf(rig, "review")).toEqual(["ask", "strict"]);
    await rig.start("alone", { prompt: "hi" });
    expect(await levelOf(rig, "alone")).toEqual(["approve-all", "default"]);
  });
});

describe("naming a level", () => {
  test("below full access a session names only asking modes, or its own family's up to its own", async () => {
    const rig = await startRig();
    const lead = await rig.start("lead", { harness: "acme", policy: "approve-reads", mode: "smart" });
    expect(await childLevel(rig, lead, { mode: "edit" })).toEqual(["approve-reads", "edit"]);
    for (const fields of [
      { mode: "yolo" },
      { mode: "odd" },
      { harness: "claude", mode: "acceptEdits" },
      { policy: "approve-edits" },
    ]) {
      expect(await reasonOf(tryStart(rig, lead, fields))).toBe("permission.person_required");
    }
    expect(await reasonOf(rig.start("x", { mode: "acceptEdits" }, rig.local))).toBe("permission.person_required");
  });

  test("a session brings no MCP servers, environment or harness options, to a start, a fork or a load", async () => {
    const rig = await startRig();
    const lead = await rig.start("lead", { policy: "approve-all", mode: FULL });
    const base = { cwd: rig.project, sessionId: "lead", mcpServers: [] };
    for (const fields of [
      { mcpServers: [{ name: "x", command: "sh", args: [], env: [] }] },
      { _meta: { acpmux: { env: { NODE_OPTIONS: "x" } } } },
      { _meta: { claudeCode: { options: {} } } },
    ]) {
      for (const method of ["session/new", "session/fork", "session/load"]) {
        expect(await reasonOf(rig.as(lead).call(method, { ...base, ...fields }))).toBe("start.launch_fields");
      }
    }
    expect(await reasonOf(tryStart(rig, lead, { env: { A: "b" } }))).toBe("start.launch_fields");
  });

  test("a session names only itself or a descendant as parent, and both then bound the child", async () => {
    const rig = await startRig();
    const lead = await rig.start("lead", { policy: "approve-reads" });
    await rig.start("other", { policy: "approve-all", mode: FULL });
    await rig.start("lifted", { parent: "lead", policy: "approve-all", mode: FULL });
    expect(await reasonOf(rig.start("x", { parent: "other" }, rig.as(lead)))).toBe("subsessions.not_family");
    await rig.start("under", { parent: "lifted", prompt: "hi" }, rig.as(lead));
    expect(await levelOf(rig, "under")).toEqual(["approve-reads", "default"]);
  });

  test("a session cannot have a wider descendant woken to read its words", async () => {
    const rig = await startRig();
    const lead = await rig.start("lead");
    const lifted = await rig.start("lifted", { parent: "lead", policy: "approve-all" });
    await rig.start("planted", { parent: "lifted", prompt: "hi", wake: true }, rig.as(lead));
    await rig.inState("planted", "idle");
    const own = await rig.start("own", { parent: "lifted", prompt: "hi", wake: true }, rig.as(lifted));
    const notices = JSON.stringify((await lifted.prompted()).prompts);
    expect(notices).toContain(own.env.ACPMUX_SESSION_ID);
    expect(notices).not.toContain((await rig.row("planted")).sessionId);
  });

  test.each(["forged", undefined])("a token that is %s inherits nothing and steers nothing", async (token) => {
    const rig = await startRig();
    const lead = await rig.start("lead", { policy: "approve-all", mode: FULL });
    const client = rig.connect({ callerSession: { sessionId: lead.env.ACPMUX_SESSION_ID, token } });
    const agent = await rig.start("orphan", { prompt: "hi" }, client);
    expect(await levelOf(rig, "orphan")).toEqual([null, "default"]);
    expect((await rig.row("orphan")).parent).toBeNull();
    agent.command("make");
    expect(await reasonOf(rig.respond(client, await rig.promptOf("orphan"), { optionId: "yes" }))).toBe(
      "permission.person_required",
    );
    expect(await reasonOf(rig.start("x", { policy: "approve-all" }, client))).toBe("permission.person_required");
    for (const call of [
      rig.start("x", { parent: "lead" }, client),
      rig.prompt("lead", "hi", client),
      client.call("_acpmux/stop", { sessionId: "lead" }),
    ].map(reasonOf)) {
      expect(await call).toBe("subsessions.caller_required");
    }
  });
});

describe("settings", () => {
  test("with sessions.allowFullAccess off, full access is not copied, named or switched to", async () => {
    const rig = await startRig();
    const lead = await rig.start("lead", { policy: "approve-all", mode: FULL });
    await rig.set("sessions.allowFullAccess", false);
    expect(await childLevel(rig, lead, { name: "child-1" })).toEqual(["approve-all", "default"]);
    expect(await reasonOf(rig.start("x", { mode: FULL }))).toBe("full_access_off");
    expect(await reasonOf(rig.person.call("_acpmux/set_mode", { sessionId: "child-1", mode: FULL }))).toBe(
      "full_access_off",
    );
  });

  test("sessions.startLevel gives full access in trusted folders only, and that limit is inherited", async () => {
    const rig = await startRig();
    await rig.set("sessions.startLevel", "full");
    expect((await rig.start("before", {}, rig.local)).mode).toBe("default");
    expect((await rig.cli(["trust", "add"], { person: true })).code).toBe(0);
    const lead = await rig.start("lead", {}, rig.local);
    const worker = await rig.child(lead, "worker");
    expect([lead.mode, worker.mode]).toEqual([FULL, FULL]);
    await rig.start("chosen", { mode: FULL });
    const cwd = rig.folder("elsewhere");
    expect((await rig.start("by-default", { parent: "worker", cwd })).mode).toBe("default");
    expect(await reasonOf(rig.start("x", { parent: "worker", cwd, mode: FULL }, rig.local))).toBe(
      "permission.person_required",
    );
    expect((await rig.start("by-choice", { parent: "chosen", cwd })).mode).toBe(FULL);
  });

  test("local.maxPolicy bounds what a local client names, defaults to or inherits", async () => {
    const rig = await startRig({ permissionPolicy: "approve-all" });
    await rig.set("local.maxPolicy", "approve-reads");
    await rig.start("lead", { mode: FULL });
    expect((await refusal(rig.start("x", { policy: "approve-edits" }, rig.local))).message).toContain(
      "local.maxPolicy",
    );
    for (const [name, fields] of [
      ["alone", {}],
      ["under", { parent: "lead" }],
    ]) {
      await rig.start(name, { ...fields, prompt: "hi" }, rig.local);
      expect(await levelOf(rig, name)).toEqual(["approve-reads", "default"]);
    }
    expect(await reasonOf(rig.start("x", { parent: "lead", mode: FULL }, rig.local))).toBe(
      "permission.person_required",
    );
  });

  test("agents.allowWiderPolicy opens the policy and not the mode, and the starter still reaches that child", async () => {
    const rig = await startRig();
    await rig.set("agents.allowWiderPolicy", true);
    const root = await rig.start("root", { policy: "ask" });
    const lead = await rig.child(root, "lead");
    const wide = await rig.child(lead, "wide", { policy: "approve-all" });
    expect(await wide.command("make")).toBe("yes");
    expect(await reasonOf(tryStart(rig, lead, { mode: FULL }))).toBe("permission.person_required");
    const send = (from) => rig.as(from).call("_acpmux/subsession/send", { sessionId: "wide", text: "more" });
    expect(await send(lead)).toMatchObject({ queued: 1 });
    expect(await reasonOf(send(root))).toBe("subsessions.receiver_wider");
    lead.switchTo("plan");
    await lead.sync();
    expect(await reasonOf(send(lead))).toBe("subsessions.receiver_wider");
    expect(await reasonOf(tryStart(rig, lead, { policy: "approve-all" }))).toBe("permission.person_required");
  });
});
