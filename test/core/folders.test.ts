import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { reasonOf } from "../support/daemon.js";
import { fateOf, startRig } from "../support/rig.js";

const editing = (rig, agent, path) => fateOf(rig, agent, () => agent.edit(path));

function git(rig, cwd, ...args) {
  const identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"];
  return execFileSync("git", [...identity, ...args], { cwd, env: rig.env, encoding: "utf8" }).trim();
}

function makeRepository(rig, folder) {
  writeFileSync(join(folder, "file"), "text");
  for (const args of [
    ["init", "-q"],
    ["add", "."],
    ["commit", "-qm", "first"],
  ])
    git(rig, folder, ...args);
}

describe("choosing a child's folder gains nothing", () => {
  test("an ancestor's path rules are read from its own folder, in worktrees too", async () => {
    const rig = await startRig();
    for (const name of ["secrets", "docs", "package"]) rig.folder(`project/${name}`);
    makeRepository(rig, rig.project);
    const lead = await rig.start("lead");
    const rules = { autoDeny: ["edit:secrets/*"], autoApprove: ["edit:docs/*"] };
    await rig.person.call("_acpmux/set_rules", { sessionId: "lead", rules });
    for (const worktree of [false, true]) {
      const child = (cwd, parent = lead) => rig.child(parent, `c${rig.puppets.length}`, { cwd, worktree });
      const inPackage = await child("package");
      mkdirSync(join(inPackage.cwd, "../secrets"), { recursive: true });
      expect({
        secret: await editing(rig, await child("secrets"), "key.pem"),
        secretFromBeside: await editing(rig, inPackage, "../secrets/key.pem"),
        secretOfGrandchild: await editing(rig, await child("../secrets", inPackage), "key.pem"),
        otherDocs: await editing(rig, inPackage, "docs/a.md"),
        docs: await editing(rig, await child("docs"), "a.md"),
      }).toEqual({
        secret: "denied",
        secretFromBeside: "denied",
        secretOfGrandchild: "denied",
        otherDocs: "asks",
        docs: "allowed",
      });
    }
  });

  test("a harness's settings stay the person's inside that harness's own worktree", async () => {
    const rig = await startRig();
    const cwd = rig.folder("project/.claude/worktrees/feature");
    mkdirSync(join(cwd, ".claude"));
    const lead = await rig.start("lead", { policy: "approve-edits", cwd });
    expect(await editing(rig, lead, "a.ts")).toBe("allowed");
    const inside = await rig.start("inside", { policy: "approve-edits", cwd: join(cwd, ".claude") });
    expect(await editing(rig, inside, "settings.json")).toBe("asks");
  });

  test("a child that is started in .git inherits no edits mode", async () => {
    const rig = await startRig();
    makeRepository(rig, rig.project);
    await rig.person.call("_acpmux/trust/add", { folder: rig.project });
    const lead = await rig.start("lead", { mode: "acceptEdits" });
    const modeIn = async (name, cwd) => (await rig.child(lead, name, { cwd })).mode;
    expect([await modeIn("a", rig.folder("project/src")), await modeIn("b", ".git/hooks")]).toEqual([
      "acceptEdits",
      "default",
    ]);
  });

  test("a rule binds a child in a worktree that lies inside its parent's folder", async () => {
    const rig = await startRig();
    makeRepository(rig, rig.project);
    git(rig, rig.project, "worktree", "add", "-q", ".claude/worktrees/x");
    const lead = await rig.start("lead", { policy: "approve-edits" });
    await rig.person.call("_acpmux/set_rules", { sessionId: "lead", rules: { autoDeny: ["edit:secrets/*"] } });
    const worker = await rig.child(lead, "worker", { cwd: rig.folder("project/.claude/worktrees/x/secrets") });
    expect(await editing(rig, worker, "key.pem")).toBe("denied");
  });

  test.each([
    ["_acpmux/set_policy", { policy: "approve-edits" }],
    ["_acpmux/set_mode", { mode: "acceptEdits" }],
  ])("a child elsewhere that is lifted to its parent's level by %s is out of its reach", async (method, level) => {
    const rig = await startRig();
    const cwd = rig.folder("elsewhere");
    await rig.person.call("_acpmux/trust/add", { folder: cwd });
    const lead = await rig.start("lead", level);
    await rig.child(lead, "worker", { cwd });
    const send = () => rig.as(lead).call("_acpmux/subsession/send", { sessionId: "worker", text: "more" });
    expect(await send()).toMatchObject({ queued: 1 });
    await rig.person.call(method, { sessionId: "worker", ...level });
    expect(await reasonOf(send())).toBe("subsessions.receiver_wider");
  });
});

describe("git runs no program that an agent chose", () => {
  const withFilter = (rig, gitDir) => {
    git(rig, rig.root, "config", "--file", join(gitDir, "config"), "filter.x.smudge", `touch ${rig.root}/ran; cat`);
    mkdirSync(join(gitDir, "info"), { recursive: true });
    writeFileSync(join(gitDir, "info/attributes"), "* filter=x\n");
  };

  test("from a repository that is not trusted", async () => {
    const rig = await startRig();
    const cwd = rig.folder("elsewhere");
    makeRepository(rig, cwd);
    withFilter(rig, join(cwd, ".git"));
    const lead = await rig.start("lead");
    expect(await reasonOf(rig.child(lead, "worker", { cwd, worktree: true }))).toBe("start.untrusted");
    expect(existsSync(join(rig.root, "ran"))).toBe(false);
  });

  test("from a folder that is laid out as a bare repository", async () => {
    const rig = await startRig();
    makeRepository(rig, rig.project);
    git(rig, rig.project, "clone", "-q", "--bare", ".", "sub");
    withFilter(rig, join(rig.project, "sub"));
    const lead = await rig.start("lead", { policy: "approve-edits" });
    const start = rig.as(lead).call("_acpmux/subsession/start", { prompt: "hi", cwd: "sub", worktree: true });
    expect([await reasonOf(start), existsSync(join(rig.root, "ran"))]).toEqual(["worktree.failed", false]);
  });
});
