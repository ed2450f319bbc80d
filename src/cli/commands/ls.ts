import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { Option } from "@commander-js/extra-typings";
import { byUrgency, Plan } from "../../protocol/plan.js";
import { branches, counted, inTreeOrder } from "../../protocol/row-text.js";
import type { Row } from "../../protocol/rows.js";
import { type Cli, examples, type Register } from "../cli.js";
import { printRows, STATE_STYLES } from "../show-rows.js";

export const lsCommand: Register = (program, cli) => {
  program
    .command("ls")
    .description("List the sessions")
    .option("-t, --tree", "show each under its parent")
    .option("-a, --all", "also show tickets' reviewers that have finished")
    .addOption(
      new Option("--state <states...>", "only those in one of these states").choices([
        ...Object.keys(STATE_STYLES),
        "paused",
      ]),
    )
    .option("--cwd <folder>", "only those that work in it, or in a worktree of it")
    .addHelpText("after", examples("acpmux ls --tree", "acpmux ls --state input failed --cwd ."))
    .action(({ tree, all, state, cwd }) => {
      const folder = cwd && (existsSync(cwd) ? realpathSync(cwd) : resolve(cwd));
      const isIn = (path?: string) => !folder || `${path}/`.startsWith(folder === "/" ? folder : `${folder}/`);
      const isInState = (row: Row) =>
        !state || state.includes(row.state) || (state.includes("paused") && Boolean(row.paused));
      return listSessions(
        cli,
        tree ?? false,
        all || state || folder ? (row) => isInState(row) && (isIn(row.cwd) || isIn(row.source)) : undefined,
      );
    });
};

/** Without `wanted`, the table leaves out the finished reviewers of tickets, as the digest and `list_sessions` do. */
export async function listSessions(cli: Cli, tree: boolean, wanted?: (row: Row) => boolean): Promise<void> {
  const all = (await cli.persist("_acpmux/sessions", {})).sessions;
  const hidden = new Set(wanted || cli.json ? [] : finishedReviewersOfTickets(all));
  const sessions = all.filter((row) => wanted?.(row) ?? !hidden.has(row));
  await cli.warnOfHosts();
  const trails = new Map(tree ? inTreeOrder(sessions.toSorted(byUrgency)).map(({ row, trail }) => [row, trail]) : []);
  const rows = tree ? [...trails.keys()] : sessions;
  cli.result({ sessions: rows }, () => {
    if (rows.length === 0)
      cli.note(wanted ? "No session matches." : 'No sessions yet. Start one with `acpmux run "your prompt"`.');
    else printRows(rows, (row) => branches(trails.get(row) ?? []) + row.name, new Plan(all));
    if (hidden.size > 0)
      cli.note(`Not shown: ${counted(hidden.size, "finished reviewer")}. \`acpmux ls --all\` lists every session.`);
  });
}

function finishedReviewersOfTickets(rows: Row[]): Row[] {
  const tickets = new Set(rows.flatMap(({ ticket, sessionId }) => (ticket ? sessionId : [])));
  return rows.filter(
    ({ reviewOf, parent, state }) =>
      reviewOf && parent && tickets.has(parent) && (state === "idle" || state === "stopped"),
  );
}
