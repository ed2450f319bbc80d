import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { reasonOf, refusal } from "../support/daemon.js";
import { initRepository } from "../support/git.js";
import { expectFates, fateOf, startRig } from "../support/rig.js";

describe("what is sent", () => {
  test("free text is never an option, from the command line or from a parent", async () => {
    const rig = await startRig();
    await rig.set("agents.subsessions.answerQuestions", true);
    const lead = await rig.start("lead");
    const worker = await rig.child(lead, "worker");
    const ways = [
      () => rig.cli(["answer", "worker", "--text", "q1=o2"], { person: true }),
      ({ permissionId }) =>
        rig
          .as(lead)
          .call("_acpmux/subsession/answer", { sessionId: "worker", permissionId, answers: { q1: { text: "o2" } } }),
    ];
    for (const answer of ways) {
      const reply = worker.question();
      await answer(await rig.promptOf("worker"));
      expect((await reply).content).toEqual({ question_0_custom: "o2" });
    }
  });

  test("a form has its schema's defaults, labels and constraints, and a slow pattern holds nothing up", async () => {
    const rig = await startRig();
    const agent = await rig.start("api");
    const properties = {
      size: { type: "string", enum: ["s", "l"], enumNames: ["Small", "Large"], default: "l" },
      mail: { type: "string", title: "Mail", format: "email" },
      code: { type: "string", title: "Code", pattern: "^(a+)+$", minLength: 2 },
    };
    const reply = agent.request("elicitation/create", {
      mode: "form",
      message: "Sign up",
      requestedSchema: { properties, required: ["size"] },
    });
    const form = await rig.promptOf("api");
    expect(form.items[0]).toMatchObject({ default: ["o2"], options: [{ label: "Small" }, { label: "Large" }] });
    for (const [answers, message] of [
      [{ q2: "nobody" }, /"Mail" takes.*email/],
      [{ q3: "a" }, /at least 2/],
      [{ q3: `${"a".repeat(60)}!` }, /"Code" takes/],
    ])
      expect((await refusal(rig.respond(rig.person, form, { answers }))).message).toMatch(message);
    await rig.respond(rig.person, form, { answers: { q3: "aa" } });
    expect((await reply).content).toEqual({ size: "l", code: "aa" });
    agent.request("elicitation/create", {
      mode: "url",
      message: "Sign in",
      url: "https://login.example/x",
      elicitationId: "1",
    });
    await agent.sync();
    expect((await rig.cli(["pending"])).stdout).toContain("open https://login.example/x");
  });

  test("a command shows its quoting and its folder, and a denial's reason goes before the queue", async () => {
    const rig = await startRig();
    const agent = await (await rig.start("api", { prompt: "hold" })).prompted();
    await rig.person.call("_acpmux/send", { sessionId: "api", prompt: "queued" });
    const reply = agent.permission({
      kind: "execute",
      rawInput: { command: ["rm", "-rf", "my old build"], cwd: "sub" },
    });
    await agent.sync();
    expect((await rig.cli(["pending"])).stdout).toContain(`$ rm -rf 'my old build'\n  in ${rig.project}/sub`);
    await rig.cli(["deny", "api", "-m", "Keep it"]);
    expect(await reply).toBe("no");
    agent.endTurn();
    expect((await agent.prompted(3)).prompts.slice(1)).toEqual([
      expect.stringContaining("and says: Keep it"),
      "queued",
    ]);
  });

  test("narrowing a tree widens nobody, a change is all or nothing, and the released --tree says whom it widened", async () => {
    const rig = await startRig();
    const lead = await rig.start("lead", { policy: "approve-all" });
    await rig.child(lead, "locked", { policy: "deny-all" });
    await rig.child(lead, "free");
    const setLevel = (client, fields) => client.call("_acpmux/set_level", { sessionId: "lead", tree: true, ...fields });
    const policies = () =>
      Promise.all(["lead", "locked", "free"].map(async (name) => (await rig.row(name)).effectivePolicy));
    expect(await reasonOf(setLevel(rig.local, { policy: "ask", mode: "acceptEdits" }))).toBe(
      "permission.person_required",
    );
    expect((await setLevel(rig.local, { policy: "ask", dryRun: true })).effects.map(({ name }) => name)).toEqual([
      "lead",
      "free",
    ]);
    expect(await policies()).toEqual(["approve-all", "deny-all", "approve-all"]);
    await setLevel(rig.local, { policy: "approve-edits" });
    expect(await reasonOf(setLevel(rig.person, { policy: "approve-all", widening: [] }))).toBe("policy_changed");
    expect(await policies()).toEqual(["approve-edits", "deny-all", "approve-edits"]);
    expect(
      (await rig.cli(["session", "set", "free", "--policy", "approve-all", "--dry-run"], { person: true })).stdout,
    ).toContain("Its parent can then neither");
    expect((await rig.cli(["session", "set", "lead", "--policy", "ask", "--tree"], { person: true })).stdout).toContain(
      "Widened locked to ask",
    );
  });
});

describe("once", () => {
  test("three workers that edit, test and commit interrupt the person three times, and the project's next team never", async () => {
    const rig = await startRig();
    initRepository(rig.project);
    async function team(leadName) {
      const lead = await rig.start(leadName);
      const workers = await Promise.all(
        ["a", "b", "c"].map((name) => rig.child(lead, `${leadName}-${name}`, { worktree: true })),
      );
      const steps = [
        (agent) => agent.edit(`${agent.name}.js`),
        (agent) => agent.command("npm test 2>&1"),
        (agent) => agent.command(`git add -A && git commit -m "${agent.name}; done"`),
      ];
      let interruptions = 0;
      for (const step of steps) {
        const replies = workers.map(step);
        await Promise.all(workers.map((agent) => agent.sync()));
        for (let [first] = await rig.pending(); first; [first] = await rig.pending(), interruptions++)
          await rig.cli(["allow", first.sessionName, "--remember", "project"], { person: true });
        expect(await Promise.all(replies)).toEqual(["yes", "yes", "yes"]);
      }
      return interruptions;
    }
    expect([await team("first"), await team("second")]).toEqual([3, 0]);
    const worker = await rig.agent("second-a");
    await expectFates(rig, worker, "edit", { "../x.js": "asks", ".claude/settings.json": "asks" });
    await expectFates(rig, await rig.start("elsewhere", { cwd: rig.folder("other") }), "command", {
      "npm test": "asks",
    });
    expect((await rig.cli(["rules", "--remove", "execute:npm test*"])).stdout).toMatch(
      /edit:\.\/\*\n.*git add\*\n.*git commit\*\n$/,
    );
    await expectFates(rig, worker, "command", { "npm test": "asks", "git push": "asks" });
  });

  test("a team's rule reaches its sessions old and new, needs the person, and can be revoked", async () => {
    const rig = await startRig();
    const lead = await rig.start("lead", {}, rig.local);
    const [one, two] = [await rig.child(lead, "one"), await rig.child(lead, "two")];
    one.command("make build");
    const request = await rig.promptOf("one");
    expect(await reasonOf(rig.respond(rig.local, request, { optionId: "yes", remember: "team" }))).toBe(
      "permission.person_required",
    );
    await rig.respond(rig.person, request, { remember: "team" });
    for (const agent of [two, await rig.child(lead, "three")])
      await expectFates(rig, agent, "command", { "make build -j2": "allowed", "make clean": "asks" });
    expect((await rig.cli(["allow", "lead", "--all"], { person: true })).stdout).toMatch(
      /two: make clean\n.*three: make clean/,
    );
    await rig.cli(["rules", "--all", "--remove", "execute:make build*"]);
    await expectFates(rig, two, "command", { "make build": "asks" });
    await rig.cli(["session", "rules", "lead", "--tree", "--approve", "execute:ls"], { person: true });
    await expectFates(rig, two, "command", { ls: "allowed" });
  });
});

describe("rules", () => {
  test("cover a command in a subfolder, and see a push behind whatever stands before it", async () => {
    const rig = await startRig();
    symlinkSync(rig.folder("outside"), join(rig.project, "out"));
    await rig.cli(["new", "-n", "api", "--approve", "execute:npm test", "--deny", "execute:git push*"]);
    await expectFates(rig, await rig.agent("api"), "command", {
      "cd sub && npm test": "allowed",
      "npm test 2>&1": "allowed",
      ...Object.fromEntries(
        [
          "cd .. && npm test",
          "cd out && npm test",
          "cd /tmp; npm test",
          "cd && npm test",
          "cd $X && npm test",
          "cd sub",
        ].map((each) => [each, "asks"]),
      ),
      ...Object.fromEntries(
        ["HUSKY=0 git push", "timeout 60 git push", "if true; then git push; fi", "bash -lc 'git push'"].map((each) => [
          each,
          "denied",
        ]),
      ),
    });
  });

  test.each([
    ["./secrets/*", "secrets/a"],
    ["secrets/", "secrets/deep/a"],
    ["~/notes/*", "USER/notes/a"],
    ["../shared/*", "../shared/a"],
    ["link/*", "real/a"],
  ])("edit:%s binds %s", async (glob, path) => {
    const rig = await startRig();
    symlinkSync(rig.folder("project/real"), join(rig.project, "link"));
    const denying = await rig.start("denying", { policy: "approve-all", rules: { autoDeny: [`edit:${glob}`] } });
    const target = path.replace("USER", rig.env.HOME);
    await expectFates(rig, denying, "edit", { [target]: "denied", "other/a": "allowed" });
    const approving = rig.start("approving", { rules: { autoApprove: [`edit:${glob}`] } });
    if (glob === "link/*") expect((await refusal(approving)).message).toContain(`Write edit:${rig.project}/real/*`);
    else await expectFates(rig, await approving, "edit", { [target]: "allowed", "other/a": "asks" });
  });

  test("a command past the stated size is asked about", async () => {
    const rig = await startRig();
    const autoDeny = Array.from({ length: 200 }, (_, index) => `${index % 2 ? "read" : "execute"}:*secret${index}*`);
    const agent = await rig.start("api", { policy: "approve-all", rules: { autoDeny } });
    for (const command of [
      `cat <<EOF\n${"a line\n".repeat(15_000)}EOF`,
      "a;".repeat(40_000),
      `ls ${"a ".repeat(40_000)}`,
    ])
      expect(await fateOf(rig, agent, () => agent.command(command))).toBe("asks");
  });
});
