import assert from "node:assert/strict";
import { Acpmux, Acpx } from "../contenders.mjs";
import { median } from "../measure.mjs";
import { atMost, faster } from "../report.mjs";

/** Like `medians`, for processes, which have two figures each. */
async function processMedians(rounds, contenders) {
  const runs = contenders.map(() => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [index, contender] of contenders.entries()) runs[index].push(await contender());
  }
  const medianOf = (all, field) => median(all.slice(1).map((run) => run[field]));
  return runs.map((all) => ({ exit: medianOf(all, "exit"), firstOutput: medianOf(all, "firstOutput") }));
}

async function replying(running) {
  const run = await running;
  assert.match(run.stdout, /done/);
  return run;
}

export async function send() {
  const [acpmux, acpx] = [await new Acpmux().launch(), new Acpx()];
  await acpmux.start({ name: "warm" });
  await acpx.start("warm");
  const [ours, node, theirs] = await processMedians(21, [
    () => replying(acpmux.cli("send", "warm", "hello")),
    () => acpmux.node(["-e", "0"]),
    () => replying(acpx.send("warm", "hello")),
  ]);
  atMost(2, "`acpmux send`, the whole process", ours.exit, "`node -e 0`", node.exit);
  faster(4, "Its first output", ours.firstOutput, "acpx", theirs.firstOutput);
}

export async function run() {
  const [acpmux, acpx] = [await new Acpmux().launch(), new Acpx()];
  const [ours, theirs] = await processMedians(15, [
    () => replying(acpmux.cli("run", "hello")),
    () => replying(acpx.cli("exec", "hello")),
  ]);
  faster(3, "`acpmux run`", ours.exit, "`acpx exec`", theirs.exit);
}
