import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { TestDaemon } from "../../support/daemon.js";

test("the demo shows a backlog's night and the two promises without a terminal, and leaves nothing behind", async () => {
  const daemon = new TestDaemon();
  const scratch = daemon.folder("tmp");
  const { code, stdout } = await daemon.cli(["demo"], { env: { TMPDIR: scratch } });
  expect(code).toBe(0);
  for (const shown of [
    "are scripted",
    "says: I looked for a key",
    "export  meets a rate limit",
    "paused: budget",
    "approve-edits, inherited from lead",
    "needs the person",
    "Answered by session lead",
    "Allowed by the person",
  ]) {
    expect(stdout).toContain(shown);
  }
  expect(stdout).toMatch(/search +is rejected.*search +has passed/s);
  expect(stdout).toMatch(
    /export +fails the project's check.*export +has passed.*export\.js is here.*mail +is blocked/s,
  );
  expect(stdout).not.toMatch(/search +fails/);
  expect(stdout).toMatch(/acpmux digest.*which mail server.*night: Not landed yet: 2 files/s);
  expect(stdout).not.toContain("Not landed: ");
  expect(readdirSync(scratch)).toEqual([]);
});

test("the demo needs nothing but Node, and says what it then cannot show", async () => {
  const daemon = new TestDaemon();
  const { code, stdout } = await daemon.cli(["demo"], {
    env: { PATH: daemon.folder("empty"), TMPDIR: daemon.folder("tmp") },
  });
  expect([code, stdout]).toEqual([0, expect.stringMatching(/cannot show a backlog.*Allowed by the person/s)]);
});
