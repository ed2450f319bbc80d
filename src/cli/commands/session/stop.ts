import { examples, type Register } from "../../cli.js";

export const stopCommand: Register = (session, cli) => {
  session
    .command("stop")
    .description("Stop a session and its descendants. Sending it a prompt resumes it")
    .argument("<sessions...>")
    .addHelpText("after", examples("acpmux session stop lead"))
    .action(async (names) => {
      const rows = await Promise.all(names.map((sessionId) => cli.persist("_acpmux/info", { sessionId })));
      for (const row of await Promise.all(rows.map(({ sessionId }) => cli.persist("_acpmux/stop", { sessionId }))))
        cli.result(row, `Stopped ${row.name}.`);
    });
};
