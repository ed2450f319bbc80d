import { branches, inTreeOrder } from "../../protocol/row-text.js";
import { type Cli, examples, type Register } from "../cli.js";
import { printRows } from "../show-rows.js";

export const lsCommand: Register = (program, cli) => {
  program
    .command("ls")
    .description("List the sessions")
    .option("-t, --tree", "show each under its parent")
    .addHelpText("after", examples("acpmux ls --tree"))
    .action(({ tree }) => listSessions(cli, tree ?? false));
};

export async function listSessions(cli: Cli, tree: boolean): Promise<void> {
  const { sessions } = await cli.persist("_acpmux/sessions", {});
  await cli.warnOfHosts();
  const trails = new Map(tree ? inTreeOrder(sessions).map(({ row, trail }) => [row, trail]) : []);
  const rows = tree ? [...trails.keys()] : sessions;
  cli.result({ sessions: rows }, () => {
    if (rows.length === 0) cli.note('No sessions yet. Start one with `acpmux run "your prompt"`.');
    else printRows(rows, (row) => branches(trails.get(row) ?? []) + row.name);
  });
}
