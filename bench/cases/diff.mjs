import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Acpmux } from "../contenders.mjs";
import { medians, timed } from "../measure.mjs";
import { atMost, figure } from "../report.mjs";

const [FILES, CHANGED] = [50_000, 2000];
const pathOf = (number) => `part${number % 500}/file${number}.txt`;

export async function diff() {
  const acpmux = await new Acpmux().launch();
  const settings = ["-c", "user.name=Bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0"];
  const git = (cwd, ...args) =>
    promisify(execFile)("git", [...settings, ...args], { cwd, env: acpmux.env, maxBuffer: 1 << 28 });
  const project = join(acpmux.root, "project");
  for (let number = 0; number < 500; number++) mkdirSync(join(project, `part${number}`), { recursive: true });
  for (let number = 0; number < FILES; number++)
    writeFileSync(join(project, pathOf(number)), `line ${number}\n`.repeat(20));
  for (const args of [
    ["init", "-qb", "main"],
    ["add", "."],
    ["commit", "-qm", "Start"],
  ])
    await git(project, ...args);
  const { cwd } = await acpmux.start({ name: "worker", cwd: project, worktree: true });
  // The last few are new files.
  for (let number = 0; number < CHANGED; number++)
    appendFileSync(join(cwd, pathOf(Math.floor(number * 25.25))), "one more\n");
  // Git reads again every file that is as new as its index, until the index is written at a later time.
  await sleep(2000);
  await git(cwd, "status", "--short");

  const ourDiff = async () =>
    assert.equal((await acpmux.call("_acpmux/diff", { sessionId: "worker" })).files.length, CHANGED);
  const plainDiff = async () => {
    await git(cwd, "diff", "main");
    await git(cwd, "ls-files", "--others", "--exclude-standard");
  };
  const [ours, plain] = await medians(
    11,
    [ourDiff, plainDiff].map((work) => () => timed(work)),
  );
  atMost(1.5, "The diff of 2,000 changed files among 50,000", ours, "plain git", plain);

  let isDone = false;
  let slowest = 0;
  void ourDiff().then(() => {
    isDone = true;
  });
  while (!isDone) slowest = Math.max(slowest, await timed(() => acpmux.call("_acpmux/status")));
  figure("The slowest other call meanwhile", slowest, "ms");
}
