import { parse } from "node:path";
import { someOf } from "../../protocol/errors.js";
import type { Fed } from "../../protocol/methods/backlog.js";
import { counted } from "../../protocol/row-text.js";
import { examples, type Register } from "../cli.js";
import { usageError } from "../exit.js";
import { count, readText } from "../input.js";
import { oneLine, out } from "../output.js";
import { offerPassphraseSetup, startedLine, startFields, withTeamOptions } from "../start.js";

const CHANGE_WORDS = { add: "added", update: "updated", none: "left alone" };

export const backlogCommand: Register = (program, cli) => {
  withTeamOptions(program.command("backlog").argument("<file>", "the tickets, as Markdown or JSON, or - for stdin"))
    .description("Work through a backlog, and land each ticket on one team's branch. Run it again to add tickets")
    .option("--parallel <count>", "how many tickets are under way at once (default: 4)", count)
    .option("--resume", "take up the tickets that were stopped, or failed before their first turn")
    .option("--dry-run", "only list the tickets, and which of them a team that exists would add or update")
    .addHelpText(
      "after",
      examples(
        "acpmux backlog todo.md -n week --sandbox --budget '$50' --review codex",
        "gh issue list --label ready --json number,title,body | acpmux backlog - -n week --sandbox",
      ),
    )
    .action(async (file, { parallel, dryRun, resume, ...options }) => {
      if (file === "-" && cli.passphraseOnStdin)
        throw usageError("stdin holds the passphrase, so give the backlog as a file.");
      const text = await readText(file);
      const name = options.name ?? (/^\w[\w.-]{0,63}$/.exec(parse(file).name)?.[0] || "backlog");
      if (!dryRun) await offerPassphraseSetup(cli, true);
      const fed = await cli.persist("_acpmux/backlog", {
        ...startFields(options),
        wake: cli.insideAgent,
        name,
        text,
        parallel,
        dryRun,
        resume,
      });
      const { sessionId, tickets, added, updated, warnings } = fed;
      for (const warning of warnings) cli.warn(warning);
      if (dryRun) return cli.result({ tickets }, () => printTickets(tickets));
      if (!sessionId) return cli.result(fed, () => cli.note("The backlog has no tickets, so nothing was started."));
      const root = await cli.persist("_acpmux/info", { sessionId });
      const known = tickets.length - added.length - updated.length;
      cli.note(startedLine(root));
      cli.note(
        `${counted(added.length, "ticket")} added${added.length > 0 ? ` (${someOf(added, 12)})` : ""}, ${updated.length} updated, ${known} left as before. \`acpmux wait ${name}\` waits for the end.`,
      );
      if (options.budget && JSON.stringify(options.budget) !== JSON.stringify(root.budget))
        cli.warn(`${name} keeps the budget that it has. \`acpmux session set ${name} --budget\` changes it.`);
      cli.result(fed, name);
    });
};

function printTickets(tickets: Fed["tickets"]): void {
  const teamExists = tickets.some(({ change }) => change);
  out.table(
    ["NAME", ...(teamExists ? ["WOULD BE"] : []), "AFTER", "TITLE"],
    tickets.map(({ name, change, after, title }) => [
      name,
      ...(change ? [CHANGE_WORDS[change]] : []),
      after.join(", "),
      oneLine(title),
    ]),
  );
}
