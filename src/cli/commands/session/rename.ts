import { examples, type Register } from "../../cli.js";

export const renameCommand: Register = (session, cli) => {
  session
    .command("rename")
    .description("Give a session another name")
    .argument("<session>")
    .argument("<name>")
    .addHelpText("after", examples("acpmux session rename claude-7 api"))
    .action(async (sessionId, name) => {
      const row = await cli.call("_acpmux/rename", { sessionId, name });
      cli.result(row, `${sessionId} is now ${row.name}.`);
    });
};
