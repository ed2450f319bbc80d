import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git, initRepository, writeFiles } from "../support/git.js";
import { expectFates, fateOf, startRig } from "../support/rig.js";

const setRules = (rig, rules) => rig.person.call("_acpmux/set_rules", { sessionId: "a", rules });

test("approve-edits asks about every file that makes something run, wherever a link puts it", async () => {
  const rig = await startRig();
  initRepository(rig.project, { "shared/keep": "", "servers.json": "{}", "tools/hooks/keep": "" });
  symlinkSync("shared", join(rig.project, ".claude"));
  symlinkSync("servers.json", join(rig.project, ".mcp.json"));
  git(rig.project, "config", "core.hooksPath", "tools/hooks");
  await expectFates(rig, await rig.start("a", { policy: "approve-edits" }), "edit", {
    "src/a.ts": "allowed",
    "tools/build.sh": "allowed",
    "shared/settings.json": "asks",
    "servers.json": "asks",
    "tools/hooks/pre-commit": "asks",
    "sub/.envrc": "asks",
    ".vscode/tasks.json": "asks",
    ".acpmux.json": "asks",
  });
});

test("in the user's home, the shell's and git's files are protected", async () => {
  const rig = await startRig();
  writeFiles(rig.env.HOME, { "dotfiles/zshrc": "" });
  symlinkSync("dotfiles/zshrc", join(rig.env.HOME, ".zshrc"));
  await expectFates(rig, await rig.start("a", { policy: "approve-edits", cwd: rig.env.HOME }), "edit", {
    "notes.md": "allowed",
    ".bashrc": "asks",
    ".gitconfig": "asks",
    ".config/git/config": "asks",
    "dotfiles/zshrc": "asks",
  });
});

test("an approve rule covers a protected file only by naming it", async () => {
  const rig = await startRig();
  const agent = await rig.start("a");
  await setRules(rig, { autoApprove: ["edit:*", "edit:*.json", "edit:.envrc"] });
  await expectFates(rig, agent, "edit", {
    "package.json": "allowed",
    ".envrc": "allowed",
    ".claude/settings.json": "asks",
    [join(rig.home, "config.json")]: "asks",
  });
});

test("an approved command is asked about when it runs in another folder", async () => {
  const rig = await startRig();
  const agent = await rig.start("a");
  await setRules(rig, { autoApprove: ["execute:make"] });
  const fateIn = (cwd) =>
    fateOf(rig, agent, () => agent.permission({ kind: "execute", rawInput: { command: "make", cwd } }));
  expect([await fateIn(rig.folder("project/sub")), await fateIn(rig.folder("other"))]).toEqual(["allowed", "asks"]);
});

test("setting a rule that a harness cannot honour says so", async () => {
  const rig = await startRig();
  await rig.start("a", { mode: "bypassPermissions" });
  const { stderr } = await rig.cli(["session", "rules", "a", "--deny", "execute:git push*"]);
  expect(stderr).toContain("a in mode bypassPermissions does much without asking");
});
