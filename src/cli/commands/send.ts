import { randomKey } from "../../client/connect.js";
import { examples, type Register } from "../cli.js";
import { readPrompt, withPromptOptions } from "../input.js";
import { onPromptOption, streamTurn } from "../stream-turn.js";

export const sendCommand: Register = (program, cli) => {
  withPromptOptions(program.command("send").argument("<session>").argument("[text...]", "the prompt (default: stdin)"))
    .description("Send a session a prompt, and stream the reply")
    .option("--no-wait", "queue it and return")
    .option("--now", "reach the running turn, or else cancel it and go first")
    .option("--retry", "wait out rate limits and overloads")
    .option("-q, --quiet", "print only the reply")
    .option("--prompt-id <id>", "a prompt with this id never runs twice")
    .addOption(onPromptOption())
    .addHelpText("after", examples('acpmux send api "Now add tests"'))
    .action(async (sessionId, words, options) => {
      const prompt = (await readPrompt(cli, words, options, true)) ?? [];
      // A host may be older than this daemon, and then never retries.
      const isForeground = options.wait && !sessionId.includes("/");
      const retry = options.retry ?? (isForeground ? await cli.ifSupported("_acpmux/send", "retry", false) : undefined);
      const turn = await cli.persist("_acpmux/send", {
        sessionId,
        prompt,
        retry,
        now: options.now,
        promptId: options.promptId ?? randomKey(),
      });
      if (options.wait) await streamTurn(cli, turn, options);
      else
        cli.result(
          turn,
          () => options.quiet || cli.note(`Queued for ${turn.name}. \`acpmux wait ${turn.name}\` waits for it.`),
        );
    });
};
