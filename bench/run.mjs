// `npm run bench [CASE…]`. docs/performance.md says what each case measures.

import { spawnSync } from "node:child_process";
import { realpathSync } from "node:fs";
import { availableParallelism, cpus, totalmem } from "node:os";
import { newerNode } from "../scripts/acpx.mjs";
import { backlog, tickets } from "./cases/backlog.mjs";
import { run, send } from "./cases/commands.mjs";
import { crowd } from "./cases/crowd.mjs";
import { diff } from "./cases/diff.mjs";
import { history } from "./cases/history.mjs";
import { land } from "./cases/land.mjs";
import { lead } from "./cases/lead.mjs";
import { idle, memory } from "./cases/memory.mjs";
import { meter } from "./cases/meter.mjs";
import { fleet, runner } from "./cases/runner.mjs";
import { sandbox } from "./cases/sandbox.mjs";
import { fairness, flood, turn } from "./cases/turns.mjs";
import { closeAll } from "./contenders.mjs";
import { heading } from "./report.mjs";

const CASES = {
  flood,
  turn,
  fairness,
  send,
  run,
  memory,
  crowd,
  history,
  idle,
  diff,
  land,
  sandbox,
  meter,
  runner,
  fleet,
  lead,
  backlog,
  tickets,
};
const named = process.argv.slice(2);

if (named.some((name) => !Object.hasOwn(CASES, name))) {
  console.error(`The cases are ${Object.keys(CASES).join(", ")}. Name some, or none for all.`);
  process.exit(2);
}
const node = realpathSync(process.env.BENCH_NODE ?? newerNode());
if (node !== process.execPath) process.exit(spawnSync(node, process.argv.slice(1), { stdio: "inherit" }).status ?? 1);

process.on("SIGINT", () => closeAll().finally(() => process.exit(130)));
console.log(
  `Node ${process.versions.node}, ${availableParallelism()} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB\n`,
);
heading();
for (const name of named.length > 0 ? named : Object.keys(CASES)) await CASES[name]().finally(closeAll);
