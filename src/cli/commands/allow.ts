import { Option } from "@commander-js/extra-typings";
import { hasReason } from "../../protocol/errors.js";
import { decideCommand, describeOption, usualOption } from "../../protocol/request-text.js";
import { counted } from "../../protocol/row-text.js";
import type { PendingRequest } from "../../protocol/rows.js";
import { cardOf } from "../../transcript/request-card.js";
import { cardText, optionFlags } from "../card-text.js";
import type { Cli, Register } from "../cli.js";
import { examples } from "../cli.js";
import { usageError } from "../exit.js";
import { repeated } from "../input.js";
import { indent, oneLine, out } from "../output.js";
import { pickRequest } from "../pick-request.js";

interface Allowing {
  option?: string;
  liftAncestors?: boolean;
  remember?: "team" | "project";
  rule?: string[];
}

export const allowCommand: Register = (program, cli) => {
  program
    .command("allow")
    .description("Allow a permission, a plan, a host, a folder or a higher budget")
    .argument("[session]")
    .argument("[id]", "which request, if it has several")
    .option("--option <id>", "choose this option, such as one that lasts or changes the mode")
    .option("--lift-ancestors", "with an option that widens the mode: widen its ancestors too")
    .addOption(
      new Option("--remember <scope>", "also allow the like from now on").choices(["team", "project"] as const),
    )
    .option("--rule <rule>", "with --remember: this rule, in place of the suggested ones; may be repeated", repeated)
    .option("--all", "every permission that waits now, in that session's tree or anywhere")
    .addHelpText(
      "after",
      examples(
        "acpmux allow api",
        "acpmux allow api --remember project --rule 'execute:npm test*'",
        "acpmux allow lead --all",
      ),
    )
    .action(async (session, id, { all, ...how }) => {
      if (all) return allowAll(cli, session, how);
      if (session === undefined) throw usageError("Name the session, or give --all.");
      const request = await pickRequest(cli, session, id);
      // Before the passphrase is asked for, so that nobody allows what they have not seen.
      if (cli.interactive) cli.note(indent(cardText(cardOf(request))));
      const { result, said } = await allow(cli, request, how);
      cli.result(result, said);
    });
};

async function allow(cli: Cli, request: PendingRequest, { option: named, liftAncestors, remember, rule }: Allowing) {
  const { sessionId, sessionName, permissionId, options = [] } = request;
  const option = named === undefined ? usualOption(request) : options.find(({ optionId }) => optionId === named);
  if (rule && !remember) throw usageError("--rule goes with --remember team or --remember project.");
  if (!option) {
    const way =
      options.length > 0
        ? `Choose with ${optionFlags(cardOf(request)).join("; ")}`
        : `Use \`${decideCommand(sessionName, request)}\``;
    throw usageError(
      `That ${request.kind} has no ${named === undefined ? "one-time option" : `option "${named}"`}. ${way}.`,
    );
  }
  const rules = remember && (rule ?? request.suggestedRules);
  const lasting = rules ? `\nRemembered for the ${remember}: ${rules.join(", ")}` : "";
  if (rules && cli.interactive) cli.note(`To remember: ${rules.join(", ")}`);
  const result = { sessionId, permissionId, optionId: option.optionId };
  await cli.call("_acpmux/permission_respond", { ...result, liftAncestors, remember, rules });
  const verb = named === undefined ? "Allowed" : `Chose "${oneLine(describeOption(option))}"`;
  return {
    result: { ...result, rules },
    said: `${verb} for ${sessionName}: ${oneLine(request.command ?? request.title)}${lasting}`,
  };
}

/** Allows only the permissions that were listed: a request that comes while the passphrase is typed still waits. */
async function allowAll(cli: Cli, sessionId: string | undefined, how: Allowing): Promise<void> {
  const { prompts } = await cli.persist("_acpmux/pending", { sessionId, tree: true });
  const permissions = prompts.filter((request) => request.kind === "permission" && usualOption(request));
  if (cli.interactive)
    for (const request of permissions) cli.note(`${request.sessionName}\n${indent(cardText(cardOf(request)))}`);
  const allowed = [];
  for (const request of permissions) {
    const done = await allow(cli, request, how).catch((error) =>
      hasReason(error, "permission.already_decided") ? undefined : Promise.reject(error),
    );
    if (done && !cli.json) out.line(done.said);
    if (done) allowed.push(done.result);
  }
  const left = prompts.length - permissions.length;
  cli.result({ allowed }, () =>
    cli.note(
      `Allowed ${allowed.length}.${left > 0 ? ` ${counted(left, "other request")} must be decided one by one.` : ""}`,
    ),
  );
}
