import { examples, type Register } from "../cli.js";
import { count } from "../input.js";
import { out } from "../output.js";

export const searchCommand: Register = (program, cli) => {
  program
    .command("search")
    .description("Search every transcript: the exact phrase first, then words that begin so")
    .argument("<words...>")
    .option("-s, --session <session>", "only this session")
    .option("--skip <count>", "pass over that many hits first", count)
    .option("-n, --limit <count>", "how many hits", count, 50)
    // A query such as `--force` or `-rf` is text too.
    .allowUnknownOption()
    .addHelpText("after", examples("acpmux search connection refused"))
    .action(async (words, { session, limit, skip }) => {
      const result = await cli.persist("_acpmux/search", {
        query: words.join(" "),
        sessionId: session,
        limit,
        offset: skip,
      });
      await cli.warnOfHosts();
      const rows = result.hits.map(({ name, seq, snippet }) => [name, snippet, `--at ${seq}`]);
      cli.result(result, () =>
        rows.length > 0 ? out.table(["SESSION", "TEXT", "ATTACH"], rows) : cli.note("No transcript has that."),
      );
    });
};
