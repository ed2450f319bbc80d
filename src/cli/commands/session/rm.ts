import { counted } from "../../../protocol/row-text.js";
import type { Register } from "../../cli.js";
import { examples } from "../../cli.js";

export const rmCommand: Register = (session, cli) => {
  session
    .command("rm")
    .description(
      "Stop sessions and their descendants, and delete their transcripts. A worktree that holds work is kept",
    )
    .argument("<sessions...>")
    .option("--force", "delete their worktrees even if they hold work that exists nowhere else")
    .addHelpText("after", examples("acpmux session rm lead", "acpmux session rm api docs --force"))
    .action(async (names, { force }) => {
      // All are looked up first, so that a misspelt name removes none.
      const rows = await Promise.all(names.map((sessionId) => cli.persist("_acpmux/info", { sessionId })));
      const result = { removed: [] as string[], kept: [] as string[] };
      for (const { sessionId } of rows) {
        if (result.removed.includes(sessionId)) continue;
        const { removed, kept } = await cli.call("_acpmux/remove", { sessionId, force });
        result.removed.push(...removed);
        result.kept.push(...kept);
      }
      const others = result.removed.filter((id) => !rows.some(({ sessionId }) => sessionId === id)).length;
      cli.result(
        result,
        [
          `Removed ${names.join(", ")}${others > 0 ? ` and ${counted(others, "descendant")}` : ""}.`,
          ...result.kept,
        ].join("\n"),
      );
      if (result.kept.length > 0 && !cli.insideAgent) cli.note("`acpmux worktree gc --force` removes what was kept.");
    });
};
