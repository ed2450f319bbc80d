import { decideCommand, describeOption, usualOption } from "../../protocol/prompt-text.js";
import { examples, type Register } from "../cli.js";
import { usageError } from "../exit.js";
import { indent, oneLine } from "../output.js";
import { pickPrompt } from "../pick-prompt.js";
import { optionLines, promptDetails } from "../prompt-details.js";

export const allowCommand: Register = (program, cli) => {
  program
    .command("allow")
    .description("Allow a permission, a plan or a folder, once")
    .argument("<session>")
    .argument("[id]", "which prompt, if it has several")
    .option("--option <id>", "choose this option, such as one that lasts or changes the mode")
    .option("--lift-ancestors", "with an option that widens the mode: widen its ancestors too")
    .addHelpText("after", examples("acpmux allow api", "acpmux allow api --option exit-plan-auto --lift-ancestors"))
    .action(async (session, id, { option: named, liftAncestors }) => {
      const prompt = await pickPrompt(cli, session, id);
      const { sessionId, permissionId, options = [] } = prompt;

      const option = named === undefined ? usualOption(prompt) : options.find(({ optionId }) => optionId === named);
      if (!option) {
        const way =
          options.length > 0
            ? `Choose with ${optionLines(prompt).join("; ")}`
            : `Use \`${decideCommand(session, prompt)}\``;
        throw usageError(
          `That ${prompt.kind} has no ${named === undefined ? "one-time option" : `option "${named}"`}. ${way}.`,
        );
      }
      // Before the passphrase is asked for, so that nobody allows what they have not seen.
      if (cli.interactive) cli.note(indent(promptDetails(prompt)));
      await cli.call("_acpmux/permission_respond", {
        sessionId,
        permissionId,
        optionId: option.optionId,
        liftAncestors,
      });
      const verb = named === undefined ? "Allowed" : `Chose "${oneLine(describeOption(option))}"`;
      cli.result(
        { sessionId, permissionId, optionId: option.optionId },
        `${verb} for ${prompt.sessionName}: ${oneLine(prompt.command ?? prompt.title)}`,
      );
    });
};
