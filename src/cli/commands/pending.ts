import { examples, type Register } from "../cli.js";
import { indent, out } from "../output.js";
import { optionLines, requestDetails } from "../request-details.js";
import { howToDecide, requestHeading } from "../show.js";

export const pendingCommand: Register = (program, cli) => {
  program
    .command("pending")
    .description("List what waits for a decision, oldest first")
    .argument("[session]", "only this session and its descendants")
    .addHelpText("after", examples("acpmux pending"))
    .action(async (sessionId) => {
      const { prompts: requests } = await cli.persist("_acpmux/pending", { sessionId, tree: true });
      const { tasks } = await cli.persist("_acpmux/tasks", {});
      await cli.warnOfHosts();
      if (tasks.length > 0) cli.note(`Suggested tasks: ${tasks.length}. \`acpmux task ls\` shows them.`, "cyan");
      cli.result({ prompts: requests }, () => {
        if (requests.length === 0) cli.note("Nothing waits for you.");
        for (const [index, request] of requests.entries()) {
          out.line(`${index > 0 ? "\n" : ""}${requestHeading(request)}`, "yellow");
          out.line(indent(requestDetails(request)));
          const options = optionLines(request);
          if (request.suggestedRules)
            out.line(indent(`--remember team|project adds ${request.suggestedRules.join(", ")}`), "dim");
          out.line(indent([howToDecide(request), ...(options.length > 2 ? options : [])].join("\n")), "dim");
        }
      });
    });
};
