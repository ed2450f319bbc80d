import { cancelTurn } from "../../../client/acp-calls.js";
import { isResting } from "../../../protocol/states.js";
import { examples, type Register } from "../../cli.js";

export const cancelCommand: Register = (session, cli) => {
  session
    .command("cancel")
    .description("Cancel the running turn. Queued prompts still run")
    .argument("<session>")
    .addHelpText("after", examples("acpmux session cancel api"))
    .action(async (sessionId) => {
      const row = await cli.call("_acpmux/info", { sessionId });
      await cancelTurn(cli, sessionId);
      const resting = isResting(row.state) || row.state === "stopped";
      cli.result(
        { sessionId: row.sessionId },
        resting ? `${row.name} has no turn to cancel.` : `Cancelled ${row.name}'s turn.`,
      );
    });
};
