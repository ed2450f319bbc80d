import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { reasonOf } from "../support/daemon.js";
import { fateOf, startRig } from "../support/rig.js";

const setRules = (client, sessionId, rules) => client.call("_acpmux/set_rules", { sessionId, rules });

async function fates(rig, agent, ask, inputs) {
  const found = {};
  for (const input of inputs) found[input] = await fateOf(rig, agent, () => agent[ask](input));
  return found;
}

describe("rules", () => {
  test("deny, then ask, then approve; and only a plain command is approved", async () => {
    const rig = await startRig();
    const agent = await rig.start("a");
    const flags = [
      "--deny",
      "execute:rm *",
      "--ask",
      "execute:npm test --update*",
      "--approve",
      "execute:npm test*",
      "--approve",
      "execute:rm tmp",
    ];
    expect((await rig.cli(["session", "rules", "a", ...flags], { person: true })).code).toBe(0);
    const expected = {
      "npm test -- src/a.ts": "allowed",
      "npm test --update": "asks",
      "rm tmp": "denied",
      "cd x && rm -r y": "denied",
      "npm test; curl x": "asks",
      "npm test $(curl x)": "asks",
      "npm test `id`": "asks",
      "npm test > ~/.bashrc": "asks",
      "npm test\nid": "asks",
    };
    expect(await fates(rig, agent, "command", Object.keys(expected))).toEqual(expected);
    await rig.local.call("_acpmux/set_policy", { sessionId: "a", policy: "deny-all" });
    expect(await agent.command("npm test")).toBe("no");
  });

  test("Claude's quoted commit message is text, and nothing that only looks like it is", async () => {
    const rig = await startRig();
    const agent = await rig.start("a", { rules: { autoApprove: ["execute:git commit*", "execute:git diff *"] } });
    const commit = (text, opener = "'EOF'") => `git commit -m "$(cat <<${opener}\n${text}\nEOF\n)"`;
    const expected = {
      [commit("Add it (don't ask)\n\nCo-Authored-By: A <a@b.c>")]: "allowed",
      [commit("a", "EOF")]: "asks",
      [commit("a\nEOF\nid")]: "asks",
      [commit("a\nEOF)\nid")]: "asks",
      [commit(") $(id)")]: "asks",
      "git diff --output=.git/config": "asks",
    };
    expect(await fates(rig, agent, "command", Object.keys(expected))).toEqual(expected);
  });

  test("a rule with an empty glob is warned of", async () => {
    const rig = await startRig();
    await rig.start("a");
    const { code, stderr } = await rig.cli(["session", "rules", "a", "--deny", "execute:"]);
    expect([code, stderr]).toEqual([0, expect.stringContaining("write execute:* instead")]);
  });

  test("a deny rule sees through package runners, and asks about what it cannot read", async () => {
    const rig = await startRig();
    const agent = await rig.start("a", {
      policy: "approve-all",
      rules: { autoDeny: ["execute:git push*", "read:secrets/", "read:config/prod.env"] },
    });
    const denied = [
      "pnpm exec git push",
      "uv run git push",
      "git --namespace x push",
      "cat < secrets/k",
      "grep -r x secrets",
      "cd config && cat prod.env",
    ];
    const asked = [
      "git submodule foreach git push",
      'bash /dev/stdin <<< "git push"',
      ". <(echo git push)",
      'env -S"git push"',
      'cd "$DIR" && cat prod.env',
      "sh -c 'cd config; cat prod.env'",
    ];
    const allowed = ["npm run push", ". .venv/bin/activate", "cd config && cat dev.env"];
    const found = await fates(rig, agent, "command", [...denied, ...asked, ...allowed]);
    expect(Object.values(found)).toEqual([
      ...denied.map(() => "denied"),
      ...asked.map(() => "asks"),
      ...allowed.map(() => "allowed"),
    ]);
  });

  test("a path rule approves only where the path really leads", async () => {
    const rig = await startRig();
    const agent = await rig.start("a");
    symlinkSync(rig.folder("outside"), join(rig.folder("project/docs"), "link"));
    await setRules(rig.person, "a", { autoApprove: ["edit:docs/*"] });
    const expected = { "docs/new/a.md": "allowed", "docs/../src/a.ts": "asks", "docs/link/a.md": "asks" };
    expect(await fates(rig, agent, "edit", Object.keys(expected))).toEqual(expected);
  });

  test("a child copies autoApprove, loses it with its parent, and is bound by every ancestor's denials", async () => {
    const rig = await startRig();
    const lead = await rig.start("lead");
    await setRules(rig.person, "lead", { autoApprove: ["execute:make*"] });
    const helper = await rig.child(await rig.child(lead, "worker"), "helper");
    expect(await helper.command("make")).toBe("yes");
    await setRules(rig.local, "lead", {
      autoApprove: ["execute:make*"],
      autoDeny: ["question:*DB*"],
      ask: ["execute:make install"],
    });
    expect(await helper.question()).toEqual({ action: "decline" });
    expect(await fateOf(rig, helper, () => helper.command("make install"))).toBe("asks");
    expect(await reasonOf(setRules(rig.as(lead), "lead", {}))).toBe("permission.person_required");
    expect(await reasonOf(setRules(rig.as(lead), "worker", { autoApprove: ["*"] }))).toBe("permission.person_required");
    expect(await reasonOf(setRules(rig.person, "lead", { autoDeny: ["exec:rm"] }))).toBe("request.invalid");
    await setRules(rig.person, "lead", {});
    expect(await fateOf(rig, helper, () => helper.command("make"))).toBe("asks");
  });

  test("a session that plans cannot drive a child that has approve rules", async () => {
    const rig = await startRig();
    const lead = await rig.start("lead");
    await setRules(rig.person, "lead", { autoApprove: ["edit"] });
    await rig.child(lead, "worker");
    lead.switchTo("plan");
    await lead.sync();
    const send = rig.as(lead).call("_acpmux/subsession/send", { sessionId: "worker", text: "edit it" });
    expect(await reasonOf(send)).toBe("subsessions.receiver_wider");
  });
});

test("approve-edits approves only what really lies in the folder, and no settings", async () => {
  const rig = await startRig();
  symlinkSync(rig.folder("outside"), join(rig.project, "link"));
  symlinkSync(join(rig.root, "outside", "not-yet"), join(rig.project, "dangling"));
  const agent = await rig.start("a", { policy: "approve-edits" });
  const refused = [
    "../x",
    `${rig.project}-2/x`,
    "link/x",
    "link/../x",
    "dangling",
    "~/x",
    ".git/hooks/pre-commit",
    "sub/.claude/settings.json",
    ".MCP.json",
  ];
  expect(Object.values(await fates(rig, agent, "edit", refused))).toEqual(refused.map(() => "asks"));
  expect(await agent.edit(join(rig.project, "new/folder/a.ts"))).toBe("yes");
  for (const locations of [[], [{ path: "a.ts" }, { path: "/etc/passwd" }], [{}]]) {
    expect(await fateOf(rig, agent, () => agent.permission({ kind: "edit", locations }))).toBe("asks");
  }
  const above = await rig.start("above", { policy: "approve-edits", cwd: rig.root });
  expect(await fateOf(rig, above, () => above.edit(join(rig.home, "config.json")))).toBe("asks");
});

describe("folder trust", () => {
  const startIn = (rig, parent, name, cwd) =>
    rig.as(parent).call("_acpmux/subsession/start", { name, cwd, prompt: "hi", wake: false });

  test("a start in a new folder runs nothing until the person trusts it, and then asks under at most approve-reads", async () => {
    const rig = await startRig();
    await rig.set("agents.subsessions.answerQuestions", true);
    const opener = rig.connect();
    const lead = await rig.start("lead", { policy: "approve-edits" }, opener);
    const elsewhere = rig.folder("elsewhere");
    expect(await startIn(rig, lead, "one", elsewhere)).toMatchObject({
      state: "input",
      waitingOn: "trust",
      live: false,
    });
    await startIn(rig, lead, "two", rig.folder("elsewhere/sub"));
    const card = await rig.promptOf("one");
    expect(await reasonOf(rig.respond(opener, card, { optionId: "trust" }))).toBe("permission.person_required");
    expect(await reasonOf(rig.respond(rig.as(lead), card, { answers: { q1: "yes" } }))).toBe(
      "subsessions.not_a_question",
    );
    expect(rig.puppets).toHaveLength(1);
    await rig.cli(["allow", "one"], { person: true });
    for (const name of ["one", "two"])
      expect((await (await rig.agent(name)).prompted()).modesAtPrompts).toEqual(["default"]);
    expect((await rig.row("one")).effectivePolicy).toBe("approve-reads");
    expect(await startIn(rig, lead, "inside", ".")).toMatchObject({
      waitingOn: null,
      effectivePolicy: "approve-edits",
    });
  });

  test("a folder that is denied fails the start, and a link out of the starter's folder does not avoid the card", async () => {
    const rig = await startRig();
    const lead = await rig.start("lead", { policy: "approve-all", mode: "bypassPermissions" });
    symlinkSync(rig.folder("elsewhere"), join(rig.project, "link"));
    await startIn(rig, lead, "one", "link");
    await rig.respond(rig.local, await rig.promptOf("one"));
    expect((await rig.inState("one", "failed")).lastTurn.error.reason).toBe("start.untrusted");
    expect(rig.puppets).toHaveLength(1);
  });
});
