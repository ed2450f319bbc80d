import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { initRepository, writeFiles } from "../support/git.js";
import { Rig } from "../support/rig.js";

const KEY = "SECRET-of-the-fallback";

test("a sandbox falls back in the same checkout, with a fresh HOME and a stand-in for the other key", async () => {
  const rig = new Rig();
  rig.admitSandboxes();
  rig.env.ANTHROPIC_API_KEY = KEY;
  initRepository(rig.project, { "README.md": "A project\n" });
  writeFiles(rig.env.HOME, { ".claude/settings.json": JSON.stringify({ env: { ANTHROPIC_API_KEY: KEY } }) });
  await rig.launch();
  const lead = await rig.start("lead", { harness: "acme", sandbox: true });
  const first = await rig.child(lead, "worker", { fallback: "claude" });
  const elsewhere = rig.folder("elsewhere");
  symlinkSync(elsewhere, join(first.env.HOME, ".claude"));
  writeFiles(first.env.HOME, { "left-behind": "" });

  first.failTurn("You have hit your usage limit");
  await first.gone();
  await rig.kill();
  await rig.launch();
  expect(await rig.inState("worker", "idle")).toMatchObject({ harness: "claude", mode: "bypassPermissions" });
  const next = await rig.agent("worker");
  expect(next.cwd).toBe(first.cwd);
  expect([readdirSync(elsewhere), existsSync(join(next.env.HOME, "left-behind"))]).toEqual([[], false]);
  expect(readFileSync(join(next.env.HOME, ".claude/settings.json"), "utf8")).toContain("acpmux-stand-in");
  expect(JSON.stringify(next.env)).not.toContain(KEY);
});
