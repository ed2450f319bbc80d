import { examples, type Register } from "../cli.js";
import { readPrompt, withPromptOptions } from "../input.js";
import { startSession, withStartOptions } from "../start.js";
import { onPromptOption, streamTurn } from "../stream-turn.js";

export const newCommand: Register = (program, cli) => {
  withPromptOptions(withStartOptions(program.command("new").argument("[prompt...]", "its first prompt")))
    .description("Start a session")
    .option("-d, --detach", "print its name and leave it working")
    .addOption(onPromptOption())
    .addHelpText("after", examples('acpmux new -m claude -n api -d "Add rate limiting to the API"'))
    .action(async (words, options) => {
      const prompt = await readPrompt(cli, words, options, false);
      const { row, turn } = await startSession(cli, options, prompt);
      if (prompt && !options.detach) await streamTurn(cli, turn, options);
      else cli.result(row, row.name);
    });
};
