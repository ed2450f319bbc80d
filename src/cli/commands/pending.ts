import { examples, type Register } from "../cli.js";
import { indent, out } from "../output.js";
import { optionLines, promptDetails } from "../prompt-details.js";
import { howToDecide, promptHeading } from "../show.js";

export const pendingCommand: Register = (program, cli) => {
  program
    .command("pending")
    .description("List what waits for a decision, oldest first")
    .argument("[session]", "only this session and its descendants")
    .addHelpText("after", examples("acpmux pending"))
    .action(async (sessionId) => {
      const { prompts } = await cli.persist("_acpmux/pending", { sessionId, tree: true });
      const { tasks } = await cli.persist("_acpmux/tasks", {});
      await cli.warnOfHosts();
      if (tasks.length > 0) cli.note(`Suggested tasks: ${tasks.length}. \`acpmux task ls\` shows them.`, "cyan");
      cli.result({ prompts }, () => {
        if (prompts.length === 0) cli.note("Nothing waits for you.");
        for (const [index, prompt] of prompts.entries()) {
          out.line(`${index > 0 ? "\n" : ""}${promptHeading(prompt)}`, "yellow");
          out.line(indent(promptDetails(prompt)));
          const options = optionLines(prompt);
          out.line(indent([howToDecide(prompt), ...(options.length > 2 ? options : [])].join("\n")), "dim");
        }
      });
    });
};
