import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { TestDaemon } from "../../support/daemon.js";

test("the demo shows a night and the two promises without a terminal, and leaves nothing behind", async () => {
  const daemon = new TestDaemon();
  const scratch = daemon.folder("tmp");
  const { code, stdout } = await daemon.cli(["demo"], { env: { TMPDIR: scratch } });
  expect(code).toBe(0);
  for (const shown of [
    "are scripted",
    "did not land export",
    "export passed the project's check",
    "paused: budget",
    "approve-edits, inherited from lead",
    "needs the person",
    "Answered by session lead",
    "Allowed by the person",
  ]) {
    expect(stdout).toContain(shown);
  }
  expect(stdout).toMatch(/night: Not landed yet: 2 files.*│ [^\n]*test is not\./s);
  expect(stdout).not.toContain("Not landed: ");
  expect(readdirSync(scratch)).toEqual([]);
});

test("the demo needs nothing but Node, and says what it then cannot show", async () => {
  const daemon = new TestDaemon();
  const { code, stdout } = await daemon.cli(["demo"], {
    env: { PATH: daemon.folder("empty"), TMPDIR: daemon.folder("tmp") },
  });
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/cannot show the sandbox.*cannot show worktrees.*paused: budget/s),
  ]);
});
