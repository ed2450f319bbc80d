import type { Register } from "../cli.js";
import { examples } from "../cli.js";
import { duration } from "../input.js";
import { printDigest } from "../print-digest.js";

export const digestCommand: Register = (program, cli) => {
  program
    .command("digest")
    .description("Say what each team has finished, landed, failed at and cost, and what waits for you")
    .argument("[session]", "only this session and its descendants")
    .option("--since <time>", "how far back, such as 12h (default: a day, or all of one session's life)", duration)
    .addHelpText("after", examples("acpmux digest", "acpmux digest lead --since 12h"))
    .action(async (sessionId, { since }) => {
      const digest = await cli.persist("_acpmux/digest", { sessionId, sinceSeconds: since });
      await cli.warnOfHosts();
      cli.result(digest, () =>
        digest.teams.length > 0 ? printDigest(digest) : cli.note("Nothing happened in that time."),
      );
    });
};
