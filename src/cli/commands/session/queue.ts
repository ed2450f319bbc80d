import { promptText } from "../../../protocol/events.js";
import type { Register } from "../../cli.js";
import { examples } from "../../cli.js";
import { usageError } from "../../exit.js";
import { oneLine, out } from "../../output.js";

export const queueCommand: Register = (session, cli) => {
  session
    .command("queue")
    .description("List the prompts that wait for their turn, or change one")
    .argument("<session>")
    .argument("[text...]", "with --edit: what it is to say")
    .option("--drop <id>", "withdraw it")
    .option("--edit <id>", "replace its text, which also lets one that is held run")
    .addHelpText("after", examples("acpmux session queue api", "acpmux session queue api --drop 3f9a"))
    .action(async (sessionId, words, { drop, edit }) => {
      const list = () => cli.persist("_acpmux/queue", { sessionId });
      const named = drop ?? edit;
      if (named !== undefined) {
        const ids = (await list()).queue.map(({ promptId }) => promptId);
        const [promptId = named, ...others] = ids.includes(named) ? [] : ids.filter((id) => id.startsWith(named));
        if (others.length > 0) throw usageError(`Several queued prompts begin with "${named}". Give more of the id.`);
        await cli.call("_acpmux/queue/edit", {
          sessionId,
          promptId,
          prompt: drop === undefined ? words.join(" ") : null,
        });
      }
      const result = await list();
      const rows = result.queue.map(({ promptId, prompt, held }) => [
        promptId,
        `${held ? "(held for an edit) " : ""}${oneLine(promptText(prompt), 100)}`,
      ]);
      cli.result(result, () => (rows.length > 0 ? out.table(["ID", "PROMPT"], rows) : cli.note("Nothing is queued.")));
    });
};
