import { randomKey } from "../../client/connect.js";
import { AcpmuxError, hasReason, someOf, WORKER_CAN_MEND } from "../../protocol/errors.js";
import { landedLine } from "../../transcript/wording.js";
import type { Cli, Register } from "../cli.js";
import { examples } from "../cli.js";
import { oneLine } from "../output.js";

export const landCommand: Register = (program, cli) => {
  program
    .command("land")
    .description("Merge sessions' work into the branch that it came from, if the project's check passes on the result")
    .argument("<sessions...>", "each is checked on top of the last; the first failure stops the rest")
    .option("--squash", "land it as one commit")
    .option("--no-check", "do not run the check")
    .option("--keep", "keep the worktree")
    .option("--pr", "push it and open a pull request with gh, and move no branch")
    .addHelpText("after", examples("acpmux land api docs", "acpmux land api --squash --pr"))
    .action(async (names, order) => {
      for (const sessionId of names) {
        const landed = await cli
          .persist("_acpmux/land", { sessionId, ...order })
          .catch((error) => offerToSend(cli, sessionId, error));
        cli.result(landed, `${sessionId}: ${landedLine(landed)}.`);
        if (landed.runsCode) cli.note(`These run code: ${oneLine(someOf(landed.runsCode, 10), 1000)}`, "yellow");
        if (landed.kept) cli.note(landed.kept);
      }
    });
};

async function offerToSend(cli: Cli, sessionId: string, error: unknown): Promise<never> {
  if (!hasReason(error, ...WORKER_CAN_MEND) || cli.json) throw error;
  if (!cli.interactive)
    throw new AcpmuxError(
      error.reason,
      `${error.message}\nTo have it mended, pass that on with \`acpmux send ${sessionId}\`.`,
    );
  cli.note(error.message, "red");
  const isSent = await (await import("../ask.js")).confirm(
    `Send that to ${sessionId}?`,
    true,
    new AbortController().signal,
  );
  if (isSent)
    await cli.persist("_acpmux/send", { sessionId, prompt: error.message, literal: true, promptId: randomKey() });
  throw new AcpmuxError(
    error.reason,
    `Not landed.${isSent ? ` ${sessionId} is mending it: \`acpmux wait ${sessionId}\`, then land again.` : ""}`,
  );
}
