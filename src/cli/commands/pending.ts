import { cardOf } from "../../transcript/request-card.js";
import { cardText, optionFlags } from "../card-text.js";
import { examples, type Register } from "../cli.js";
import { indent, out } from "../output.js";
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
          const card = cardOf(request);
          out.line(indent(cardText(card)));
          const options = optionFlags(card);
          if (card.rules.length > 0) out.line(indent(`--remember team|project adds ${card.rules.join(", ")}`), "dim");
          out.line(indent([howToDecide(request), ...(options.length > 2 ? options : [])].join("\n")), "dim");
        }
      });
    });
};
