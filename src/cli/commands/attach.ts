import { examples, type Register } from "../cli.js";
import { usageError } from "../exit.js";
import { count } from "../input.js";

export const attachCommand: Register = (program, cli) => {
  program
    .command("attach")
    .alias("a")
    .description("Follow a session, prompt it, and decide what it and its descendants ask")
    .argument("<session>")
    .option("--at <seq>", "first show that place, as search names it", count)
    .addHelpText("after", examples("acpmux attach api      # Ctrl-C cancels the turn, Ctrl-D detaches"))
    .action(async (sessionId, { at }) => {
      const row = await cli.persist("_acpmux/info", { sessionId });
      if (!cli.ownsTerminal) {
        throw usageError(`attach needs a terminal. Use \`acpmux session tail ${row.name} -f\` and \`acpmux send\`.`);
      }
      const { Attachment } = await import("../live/attach.js");
      await new Attachment(cli, row).run(at);
      cli.note(`Detached. \`acpmux attach ${row.name}\` comes back.`);
    });
};
