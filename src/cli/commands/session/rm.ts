import { examples, type Register } from "../../cli.js";

export const rmCommand: Register = (session, cli) => {
  session
    .command("rm")
    .description("Stop a session and its descendants, and delete their transcripts. A worktree that holds work is kept")
    .argument("<session>")
    .addHelpText("after", examples("acpmux session rm lead"))
    .action(async (sessionId) => {
      const result = await cli.call("_acpmux/remove", { sessionId });
      const others = result.removed.length - 1;
      const descendants = others > 0 ? ` and ${others} ${others === 1 ? "descendant" : "descendants"}` : "";
      cli.result(result, [`Removed ${sessionId}${descendants}.`, ...result.kept].join("\n"));
    });
};
