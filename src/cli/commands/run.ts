import { examples, type Register } from "../cli.js";
import { number, readPrompt, withPromptOptions } from "../input.js";
import { startAndStream, withStartOptions } from "../start.js";
import { onPromptOption } from "../stream-turn.js";

export const runCommand: Register = (program, cli) => {
  withPromptOptions(withStartOptions(program.command("run").argument("[prompt...]", "the prompt (default: stdin)")))
    .description("Start a session, and stream its reply to one prompt")
    .option("-d, --detach", "print its name and leave it working")
    .option("-q, --quiet", "print only the reply")
    .option("--timeout <seconds>", "cancel the turn after this long, with exit code 3", number)
    .option("--rm", "remove the session afterwards")
    .addOption(onPromptOption())
    .addHelpText(
      "after",
      examples(
        'acpmux run -m claude --policy approve-reads "Why does the build fail?"',
        "git diff | acpmux run -f - Review this",
      ),
    )
    .action(async (words, options) => startAndStream(cli, options, await readPrompt(cli, words, options, true)));
};
