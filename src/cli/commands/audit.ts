import { noticeOf } from "../../transcript/wording.js";
import { examples, type Register } from "../cli.js";
import { count } from "../input.js";
import { oneLine, out } from "../output.js";
import { localTime } from "../show.js";

export const auditCommand: Register = (program, cli) => {
  program
    .command("audit")
    .description("List who allowed, answered, lifted, narrowed or stopped what")
    .argument("[session]", "only this session and its descendants")
    .option("-n, --limit <count>", "how many of the newest entries", count, 200)
    .addHelpText("after", examples("acpmux audit lead"))
    .action(async (sessionId, { limit }) => {
      const result = await cli.persist("_acpmux/audit", { sessionId, limit });
      const rows = result.entries.map(({ name, event }) => [
        localTime(event.at),
        name,
        oneLine(noticeOf(event)?.text ?? event.kind, 500),
      ]);
      cli.result(result, () =>
        rows.length > 0 ? out.table(["WHEN", "SESSION", "WHAT"], rows) : cli.note("Nothing is on record yet."),
      );
    });
};
