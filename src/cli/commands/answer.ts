import type { Answer, Answers, Item } from "../../protocol/rows.js";
import { examples, type Register } from "../cli.js";
import { usageError } from "../exit.js";
import { repeated } from "../input.js";
import { pickRequest } from "../pick-request.js";
import { watchRequest } from "../request-queue.js";

export const answerCommand: Register = (program, cli) => {
  program
    .command("answer")
    .description("Answer a question or fill in a form")
    .usage("<session> [id] [KEY=VALUE...]")
    .argument("<session>")
    .argument("[answers...]", "KEY is an item's id or prompt; VALUE an option's id or label, or free text")
    .option("--text <KEY=TEXT>", "free text, which is never read as an option; may be repeated", repeated)
    .addHelpText(
      "after",
      examples("acpmux answer api q1=SQLite q2=Auth q2=Cache", "acpmux answer api      # asks on the terminal"),
    )
    .action(async (session, words, { text = [] }) => {
      const id = /^p[0-9a-f]{12}$/.test(words[0] ?? "") ? words.shift() : undefined;
      const request = await pickRequest(cli, session, id);
      const { sessionId, permissionId } = request;
      if (words.length + text.length === 0 && cli.interactive) {
        const { decideInline } = await import("../decide-inline.js");
        return decideInline(cli, request, watchRequest(await cli.client(), request).gone);
      }
      const answers = parseAnswers(words, text, request.items ?? []);
      await cli.call("_acpmux/permission_respond", { sessionId, permissionId, answers });
      cli.result({ sessionId, permissionId }, `Answered ${request.sessionName}.`);
    });
};

function parseAnswers(words: string[], texts: string[], items: Item[]): Answers {
  const answers = new Map<string, Answer[]>();
  for (const [index, word] of [...words, ...texts].entries()) {
    // A prompt may itself hold an equals sign.
    const key =
      items.map(({ prompt }) => prompt).find((prompt) => word.startsWith(`${prompt}=`)) ?? word.split("=")[0] ?? "";
    if (key === word) throw usageError(`Write each answer as KEY=VALUE, such as ${items[0]?.id ?? "q1"}=${word}.`);
    const value = word.slice(key.length + 1);
    answers.set(key, [...(answers.get(key) ?? []), index < words.length ? value : { text: value }]);
  }
  return Object.fromEntries(answers);
}
