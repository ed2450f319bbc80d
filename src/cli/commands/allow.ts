import { Option } from "@commander-js/extra-typings";
import { decideCommand, describeOption, usualOption } from "../../protocol/request-text.js";
import { examples, type Register } from "../cli.js";
import { usageError } from "../exit.js";
import { indent, oneLine } from "../output.js";
import { pickRequest } from "../pick-request.js";
import { optionLines, requestDetails } from "../request-details.js";

export const allowCommand: Register = (program, cli) => {
  program
    .command("allow")
    .description("Allow a permission, a plan or a folder, once")
    .argument("<session>")
    .argument("[id]", "which request, if it has several")
    .option("--option <id>", "choose this option, such as one that lasts or changes the mode")
    .option("--lift-ancestors", "with an option that widens the mode: widen its ancestors too")
    .addOption(
      new Option("--remember <scope>", "also allow the like from now on").choices(["team", "project"] as const),
    )
    .addHelpText("after", examples("acpmux allow api", "acpmux allow api --option exit-plan-auto --lift-ancestors"))
    .action(async (session, id, { option: named, liftAncestors, remember }) => {
      const request = await pickRequest(cli, session, id);
      const { sessionId, permissionId, options = [] } = request;

      const option = named === undefined ? usualOption(request) : options.find(({ optionId }) => optionId === named);
      if (!option) {
        const way =
          options.length > 0
            ? `Choose with ${optionLines(request).join("; ")}`
            : `Use \`${decideCommand(session, request)}\``;
        throw usageError(
          `That ${request.kind} has no ${named === undefined ? "one-time option" : `option "${named}"`}. ${way}.`,
        );
      }
      // Before the passphrase is asked for, so that nobody allows what they have not seen.
      if (cli.interactive) cli.note(indent(requestDetails(request)));
      await cli.call("_acpmux/permission_respond", {
        sessionId,
        permissionId,
        optionId: option.optionId,
        liftAncestors,
        remember,
      });
      const verb = named === undefined ? "Allowed" : `Chose "${oneLine(describeOption(option))}"`;
      cli.result(
        { sessionId, permissionId, optionId: option.optionId },
        `${verb} for ${request.sessionName}: ${oneLine(request.command ?? request.title)}`,
      );
    });
};
