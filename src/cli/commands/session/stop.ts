import { examples, type Register } from "../../cli.js";

export const stopCommand: Register = (session, cli) => {
  session
    .command("stop")
    .description("Stop a session and its descendants. Sending it a prompt resumes it")
    .argument("<session>")
    .addHelpText("after", examples("acpmux session stop lead"))
    .action(async (sessionId) => {
      const row = await cli.persist("_acpmux/stop", { sessionId });
      cli.result(row, `Stopped ${row.name}.`);
    });
};
