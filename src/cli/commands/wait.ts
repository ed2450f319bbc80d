import { AcpmuxError, hasReason, someOf } from "../../protocol/errors.js";
import { Plan, reasonOf } from "../../protocol/plan.js";
import { stateText } from "../../protocol/row-text.js";
import type { Row } from "../../protocol/rows.js";
import { resolveHome } from "../../system/home.js";
import { answerOf } from "../../system/liveness.js";
import { type Cli, examples, type Register } from "../cli.js";
import { number } from "../input.js";
import { err } from "../output.js";
import { printRows } from "../show-rows.js";

export const waitCommand: Register = (program, cli) => {
  program
    .command("wait")
    .description("Wait until a session has finished or needs a decision")
    .argument("<sessions...>")
    .option("--all", "wait for all of them, not the first")
    .option("--timeout <seconds>", "give up after this long, with exit code 3", number)
    .addHelpText("after", examples("acpmux wait api docs --all --timeout 600"))
    .action(async (names, { all, timeout }) => {
      const client = await cli.client();
      // By id from here on, since a name may be given to another session meanwhile.
      const sessionIds = await Promise.all(
        names.map(async (sessionId) => (await cli.persist("_acpmux/info", { sessionId })).sessionId),
      );
      const deadline = timeout === undefined ? undefined : Date.now() + timeout * 1000;
      if (err.isTerminal && !cli.json) await showProgress(cli, sessionIds);
      const waited = client.persist(() => {
        const timeoutSeconds = deadline && Math.max(0, deadline - Date.now()) / 1000;
        return client.call("_acpmux/wait", { sessionIds, all, timeoutSeconds });
      });
      const result = await (timeout === undefined ? waited : Promise.race([waited, overdue(timeout, waited)]));
      cli.result(result, () => printRows(result.sessions));
      assertDone(result.sessions, result.timedOut ? timeout : undefined);
      await assertTicketsLanded(cli, result.sessions);
    });
};

/** So that `acpmux wait week && acpmux land week` lands only a whole backlog. */
async function assertTicketsLanded(cli: Cli, rows: Row[]): Promise<void> {
  const blocked = rows.find(({ ticket }) => ticket === "blocked");
  if (blocked) throw new AcpmuxError("turn.failed", `${blocked.name} is blocked. ${reasonOf(blocked).line}`);
  const roots = rows.filter(({ backlog }) => backlog);
  const waiting = rows.filter(({ paused }) => paused?.reason === "after");
  const plan = new Plan(roots.length + waiting.length > 0 ? (await cli.persist("_acpmux/sessions", {})).sessions : []);
  for (const row of waiting) assertNotStuck(row, plan.stuckBehind(row));
  for (const root of roots) {
    const progress = `${root.name}: ${plan.summaryText(root)}`;
    const states = plan.ticketsOf(root).map(({ ticket }) => ticket);
    const isOver = !states.some((state) => state === "working" || state === "checking" || state === "reviewing");
    if (isOver && states.some((state) => state === "blocked" || state === "waiting"))
      throw new AcpmuxError("turn.failed", `${progress}. \`acpmux digest ${root.name}\` says why.`);
    cli.note(progress);
  }
}

function assertNotStuck({ name }: Row, behind: Row[]): void {
  const [first] = behind;
  if (!first) return;
  const names = someOf(behind.map((each) => `${each.name} (${each.ticket})`));
  const why = first.ticket === "blocked" ? ` ${first.name}: ${reasonOf(first).line}` : "";
  throw new AcpmuxError(
    "turn.failed",
    `${name} cannot begin: it is stuck behind ${names}.${why} \`acpmux send ${first.name} "…"\` revives that ticket.`,
  );
}

/** The daemon keeps the time. This is for one that has stopped answering. */
async function overdue<Answer>(seconds: number, answer: Promise<Answer>): Promise<Answer> {
  await new Promise((resolve) => setTimeout(resolve, Math.min(seconds * 1000, 2 ** 31 - 1)).unref());
  return answerOf(resolveHome(), "daemon", answer).catch((error) => {
    throw hasReason(error, "daemon.unresponsive")
      ? new AcpmuxError("timeout", `No result after ${seconds} s. ${error.message}`)
      : error;
  });
}

async function showProgress(cli: Cli, names: string[]): Promise<void> {
  const shown = new Map<string, string>();
  (await cli.client()).watch({ deltas: true }, ({ sessions }) => {
    for (const row of sessions.filter(({ name, sessionId }) => names.includes(name) || names.includes(sessionId))) {
      if (shown.get(row.name) !== stateText(row)) cli.note(`${row.name}: ${stateText(row)}`);
      shown.set(row.name, stateText(row));
    }
  });
}

function assertDone(rows: Row[], timedOutAfter: number | undefined): void {
  const paused = rows.find((row) => row.paused);
  if (timedOutAfter !== undefined && paused)
    throw new AcpmuxError("timeout", `After ${timedOutAfter} s, ${paused.name} is ${stateText(paused)}.`);
  if (timedOutAfter !== undefined)
    throw new AcpmuxError("timeout", `Still working after ${timedOutAfter} s. Wait again, or cancel it.`);
  const asking = rows.find(({ state }) => state === "input");
  if (asking)
    throw new AcpmuxError("prompt.pending", `${asking.name} waits for a decision. \`acpmux pending\` shows it.`);
  const failed = rows.find(({ state }) => state === "failed");
  if (failed) throw new AcpmuxError("turn.failed", failed.lastTurn?.error?.message ?? `${failed.name} failed.`);
}
