import { someOf } from "../../protocol/errors.js";
import { counted } from "../../protocol/row-text.js";
import { examples, type Register } from "../cli.js";
import { duration } from "../input.js";
import { sizeText } from "../show.js";

export const gcCommand: Register = (program, cli) => {
  program
    .command("gc")
    .description("Remove old teams with their transcripts, and give the space back. A worktree that holds work is kept")
    .option(
      "--older-than <time>",
      "remove every team in which nothing has happened for that long, such as 30d",
      duration,
    )
    .option("--dry-run", "only list what would be removed")
    .addHelpText("after", examples("acpmux gc --older-than 30d"))
    .action(async ({ olderThan, dryRun }) => {
      const result = await cli.call("_acpmux/gc", { olderThanSeconds: olderThan, dryRun });
      const names = result.removed.map(({ name }) => name);
      const which =
        counted(names.length, "session") + (names.length > 0 ? ` (${someOf(names, dryRun ? 1000 : 5)})` : "");
      cli.result(
        result,
        dryRun
          ? `Would remove ${which}.`
          : [`Removed ${which}, and freed ${sizeText(result.freedBytes)}.`, ...result.kept].join("\n"),
      );
      if (olderThan === undefined) cli.note("Add --older-than, such as 30d, to remove sessions.");
    });
};
