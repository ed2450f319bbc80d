import type { Answers, Item } from "../../protocol/rows.js";
import { examples, type Register } from "../cli.js";
import { usageError } from "../exit.js";
import { pickRequest } from "../pick-request.js";
import { watchRequest } from "../request-queue.js";

export const answerCommand: Register = (program, cli) => {
  program
    .command("answer")
    .description("Answer a question or fill in a form")
    .usage("<session> [id] [KEY=VALUE...]")
    .argument("<session>")
    .argument("[answers...]", "KEY is an item's id or prompt; VALUE an option's id or label, or free text")
    .addHelpText(
      "after",
      examples("acpmux answer api q1=SQLite q2=Auth q2=Cache", "acpmux answer api      # asks on the terminal"),
    )
    .action(async (session, words) => {
      const id = /^p[0-9a-f]{12}$/.test(words[0] ?? "") ? words.shift() : undefined;
      const request = await pickRequest(cli, session, id);
      const { sessionId, permissionId } = request;
      if (words.length === 0 && cli.interactive) {
        const { decideInline } = await import("../decide-inline.js");
        return decideInline(cli, request, watchRequest(await cli.client(), request).gone);
      }
      const answers = parseAnswers(words, request.items ?? []);
      await cli.call("_acpmux/permission_respond", { sessionId, permissionId, answers });
      cli.result({ sessionId, permissionId }, `Answered ${request.sessionName}.`);
    });
};

function parseAnswers(words: string[], items: Item[]): Answers {
  const answers = new Map<string, string[]>();
  for (const word of words) {
    // A prompt may itself hold an equals sign.
    const key =
      items.map(({ prompt }) => prompt).find((prompt) => word.startsWith(`${prompt}=`)) ?? word.split("=")[0] ?? "";
    if (key === word) throw usageError(`Write each answer as KEY=VALUE, such as ${items[0]?.id ?? "q1"}=${word}.`);
    answers.set(key, [...(answers.get(key) ?? []), word.slice(key.length + 1)]);
  }
  return Object.fromEntries(answers);
}
