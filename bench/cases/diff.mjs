import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Acpmux } from "../contenders.mjs";
import { medians, timed } from "../measure.mjs";
import { git, makeProject, pathOf } from "../project.mjs";
import { atMost, figure } from "../report.mjs";

const [FILES, CHANGED] = [50_000, 2000];

export async function diff() {
  const acpmux = await new Acpmux().launch();
  const project = await makeProject(acpmux, "project", FILES);
  const { cwd } = await acpmux.start({ name: "worker", cwd: project, worktree: true });
  // The last few are new files.
  for (let number = 0; number < CHANGED; number++)
    appendFileSync(join(cwd, pathOf(Math.floor(number * 25.25))), "one more\n");
  // Git reads again every file that is as new as its index, until the index is written at a later time.
  await sleep(2000);
  await git(acpmux, cwd, "status", "--short");

  const ourDiff = async () =>
    assert.equal((await acpmux.call("_acpmux/diff", { sessionId: "worker" })).files.length, CHANGED);
  const plainDiff = async () => {
    await git(acpmux, cwd, "diff", "main");
    await git(acpmux, cwd, "ls-files", "--others", "--exclude-standard");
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
