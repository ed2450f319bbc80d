import { examples, type Register } from "../cli.js";
import { readPrompt, withPromptOptions } from "../input.js";
import { startAndStream, withStartOptions } from "../start.js";
import { onPromptOption } from "../stream-turn.js";

export const newCommand: Register = (program, cli) => {
  withPromptOptions(withStartOptions(program.command("new").argument("[prompt...]", "its first prompt")))
    .description("Start a session")
    .option("-d, --detach", "print its name and leave it working")
    .addOption(onPromptOption())
    .addHelpText("after", examples('acpmux new -m claude -n api -d "Add rate limiting to the API"'))
    .action(async (words, options) => startAndStream(cli, options, await readPrompt(cli, words, options, false)));
};
