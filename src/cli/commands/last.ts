import { examples, type Register } from "../cli.js";
import { out } from "../output.js";

export const lastCommand: Register = (program, cli) => {
  program
    .command("last")
    .description("Print a session's latest reply")
    .argument("<session>")
    .addHelpText("after", examples("acpmux last api"))
    .action(async (sessionId) => {
      const last = await cli.persist("_acpmux/last", { sessionId });
      cli.result(last, () => (last.text ? out.write(last.text) : cli.note(`${sessionId} has no reply to show.`)));
    });
};
