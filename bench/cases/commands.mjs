import assert from "node:assert/strict";
import { Acpmux, Acpx } from "../contenders.mjs";
import { medians } from "../measure.mjs";
import { atMost, faster } from "../report.mjs";

async function replying(running) {
  const run = await running;
  assert.match(run.stdout, /done/);
  return run.exit;
}

export async function send() {
  const acpmux = await new Acpmux().launch();
  await acpmux.start({ name: "warm" });
  const [ours, node] = await medians(41, [
    () => replying(acpmux.cli("send", "warm", "hello")),
    async () => (await acpmux.node(["-e", "0"])).exit,
  ]);
  atMost(1.7, "`acpmux send`, the whole process", ours, "`node -e 0`", node);
}

export async function run() {
  const [acpmux, acpx] = [await new Acpmux().launch(), new Acpx()];
  const [ours, theirs] = await medians(15, [
    () => replying(acpmux.cli("run", "hello")),
    () => replying(acpx.cli("exec", "hello")),
  ]);
  faster(3, "`acpmux run`", ours, "`acpx exec`", theirs);
}
