import type { Register } from "../cli.js";
import { examples } from "../cli.js";
import { usageError } from "../exit.js";
import { oneLine, out } from "../output.js";
import { localTime } from "../show.js";
import { startedLine, startFields, withLevelOptions } from "../start.js";

export const importCommand: Register = (program, cli) => {
  withLevelOptions(program.command("import").argument("[id]", "the harness's own id, or its start"))
    .description("List this folder's earlier Claude, Codex and OpenCode conversations, or go on with one as a session")
    .option("-n, --name <name>", "the session's name")
    .option("--cwd <folder>", "the folder that it was had in (default: here)")
    .addHelpText("after", examples("acpmux import", "acpmux import 7f3a -n api"))
    .action(async (id, options) => {
      const { harness, cwd = ".", ...fields } = startFields(options);
      const result = await cli.call("_acpmux/conversations", { cwd, harness });
      for (const problem of result.problems) cli.warn(problem);
      if (id === undefined) {
        const rows = result.conversations.map((each) => [
          each.nativeId,
          each.harness,
          each.updatedAt ? localTime(each.updatedAt) : "",
          each.session ?? "",
          oneLine(each.title, 60),
        ]);
        return cli.result(result, () =>
          rows.length > 0
            ? out.table(["ID", "HARNESS", "WHEN", "SESSION", "TITLE"], rows)
            : cli.note(`No conversation was ${result.problems.length > 0 ? "found" : "had"} in this folder.`),
        );
      }
      // A harness whose list is incomplete may still load the conversation by its whole id.
      const unlisted = harness && result.problems.length > 0 ? { harness, nativeId: id } : undefined;
      const [found = unlisted, ...others] = result.conversations.filter(({ nativeId }) => nativeId.startsWith(id));
      if (!found || others.length > 0)
        throw usageError(
          `${found ? "Several conversations begin" : "No conversation in this folder begins"} with "${id}". \`acpmux import\` lists them.`,
        );
      const row = await cli.call("_acpmux/import", {
        ...fields,
        cwd,
        harness: found.harness,
        nativeId: found.nativeId,
      });
      cli.note(`${startedLine(row)}. Close it in ${found.harness}'s own terminal if it is still open there.`);
      cli.result(row, row.name);
    });
};
