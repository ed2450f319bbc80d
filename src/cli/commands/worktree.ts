import { counted } from "../../protocol/row-text.js";
import type { Register } from "../cli.js";
import { examples } from "../cli.js";
import { out } from "../output.js";
import { sizeText } from "../show.js";
import { shortPath } from "../show-rows.js";

export const worktreeCommand: Register = (program, cli) => {
  const worktree = program
    .command("worktree")
    .description("List or tidy the worktrees that sessions have made")
    .addHelpText("after", examples("acpmux worktree ls"));

  worktree
    .command("ls")
    .alias("list")
    .description("List every worktree, with its session and its size")
    .addHelpText("after", examples("acpmux worktree ls"))
    .action(async () => {
      const result = await cli.persist("_acpmux/worktree/list", {});
      const names = new Map(
        (await cli.persist("_acpmux/sessions", {})).sessions.map(({ sessionId, name }) => [sessionId, name]),
      );
      const rows = result.worktrees.map(({ path, branch, sessionId, bytes }) => [
        names.get(sessionId ?? "") ?? "(removed)",
        branch,
        sizeText(bytes),
        shortPath(path),
      ]);
      cli.result(result, () =>
        rows.length > 0 ? out.table(["SESSION", "BRANCH", "SIZE", "FOLDER"], rows) : cli.note("There is no worktree."),
      );
    });

  worktree
    .command("gc")
    .description("Remove the worktrees of removed sessions, unless they hold work that exists nowhere else")
    .option("--force", "remove those too")
    .addHelpText("after", examples("acpmux worktree gc"))
    .action(async ({ force }) => {
      const result = await cli.persist("_acpmux/worktree/gc", { force });
      cli.result(result, [`Removed ${counted(result.removed.length, "worktree")}.`, ...result.kept].join("\n"));
    });
};
