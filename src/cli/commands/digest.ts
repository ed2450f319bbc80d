import { digestMarkdown } from "../../transcript/digest-markdown.js";
import type { Register } from "../cli.js";
import { examples } from "../cli.js";
import { usageError } from "../exit.js";
import { duration } from "../input.js";
import { out } from "../output.js";
import { printDigest } from "../print-digest.js";

export const digestCommand: Register = (program, cli) => {
  program
    .command("digest")
    .description("Say what needs you, what deserves a look, and what each team has landed and cost")
    .argument("[session]", "only this session and its descendants")
    .option("--since <time>", "how far back, such as 12h (default: a day, or all of one session's life)", duration)
    .option("--all", "give every session of a large team a line, and shorten nothing")
    .option("--markdown", "print Markdown that can be pasted into a pull request")
    .addHelpText("after", examples("acpmux digest", "acpmux digest --since 12h", "acpmux digest lead --markdown"))
    .action(async (sessionId, { since, all = false, markdown }) => {
      if (markdown && cli.json) throw usageError("A digest is printed as Markdown or as JSON. Leave one flag out.");
      const digest = await cli.persist("_acpmux/digest", { sessionId, sinceSeconds: since });
      await cli.warnOfHosts();
      cli.result(digest, () => {
        if (digest.teams.length === 0) cli.note("Nothing happened in that time.");
        else if (markdown) out.line(digestMarkdown(digest, all));
        else printDigest(digest, all);
      });
    });
};
