import { examples, type Register } from "../../cli.js";
import { readPrompt, withPromptOptions } from "../../input.js";
import { startAndStream, withStartOptions } from "../../start.js";
import { onPromptOption } from "../../stream-turn.js";

export const forkCommand: Register = (session, cli) => {
  withPromptOptions(
    withStartOptions(session.command("fork").argument("<session>").argument("[prompt...]", "its first prompt")),
  )
    .description("Start a session that carries on from another's conversation. It gets a level as any new session does")
    .option("-d, --detach", "print its name and leave it working")
    .addOption(onPromptOption())
    .addHelpText("after", examples('acpmux session fork api -n api-redis "Try it with Redis instead"'))
    .action(async (fork, words, options) =>
      startAndStream(cli, { ...options, fork }, await readPrompt(cli, words, options, false)),
    );
};
