import { examples, type Register } from "../cli.js";
import { count } from "../input.js";
import { out } from "../output.js";

export const searchCommand: Register = (program, cli) => {
  program
    .command("search")
    .description("Search every transcript: the exact phrase first, then all its words")
    .argument("<words...>")
    .option("-s, --session <session>", "only this session")
    .option("-n, --limit <count>", "how many hits", count, 50)
    // A query such as `--force` or `-rf` is text too.
    .allowUnknownOption()
    .addHelpText("after", examples("acpmux search connection refused"))
    .action(async (words, { session, limit }) => {
      const result = await cli.persist("_acpmux/search", { query: words.join(" "), sessionId: session, limit });
      await cli.warnOfHosts();
      const rows = result.hits.map(({ name, snippet }) => [name, snippet]);
      cli.result(result, () =>
        rows.length > 0 ? out.table(["SESSION", "TEXT"], rows) : cli.note("No transcript has that."),
      );
    });
};
