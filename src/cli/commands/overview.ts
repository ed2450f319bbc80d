import { examples, type Register } from "../cli.js";
import { listSessions } from "./ls.js";

export const overviewCommand: Register = (program, cli) => {
  program
    .command("overview")
    .description("Show the live tree and what waits; decide or attach from there. Bare `acpmux` does this")
    .addHelpText("after", examples("acpmux"))
    .action(async () => {
      if (!cli.ownsTerminal) return listSessions(cli, true);
      // First, since the client takes its environment for the agents as it connects.
      await cli.client();
      const { Overview } = await import("../live/overview.js");
      await new Overview(cli).run();
    });
};
