import { undoneLine } from "../../transcript/wording.js";
import { examples, type Register } from "../cli.js";
import { printLanded } from "../print-landed.js";

export const undoCommand: Register = (program, cli) => {
  program
    .command("undo")
    .description("Take a session's landed work back with a new commit, if the project's check passes without it")
    .argument("<session>", "its latest land is undone, on the branch that has it now")
    .option("--no-check", "do not run the check")
    .addHelpText("after", examples("acpmux undo api"))
    .action(async (sessionId, { check }) => {
      const undone = await cli.persist("_acpmux/undo", { sessionId, check });
      printLanded(cli, undone, `${sessionId}: ${undoneLine(undone)}.`);
    });
};
