import { describeActor, type SessionEvent } from "../../protocol/events.js";
import { RULE_LISTS } from "../../protocol/levels.js";
import { examples, type Register } from "../cli.js";
import { count } from "../input.js";
import { out } from "../output.js";
import { decisionLine, localTime } from "../show.js";

export const auditCommand: Register = (program, cli) => {
  program
    .command("audit")
    .description("List who allowed, answered, lifted, narrowed or stopped what")
    .argument("[session]", "only this session and its descendants")
    .option("-n, --limit <count>", "how many of the newest entries", count, 200)
    .addHelpText("after", examples("acpmux audit lead"))
    .action(async (sessionId, { limit }) => {
      const result = await cli.persist("_acpmux/audit", { sessionId, limit });
      const rows = result.entries.map(({ name, event }) => [localTime(event.at), name, describe(event)]);
      cli.result(result, () =>
        rows.length > 0 ? out.table(["WHEN", "SESSION", "WHAT"], rows) : cli.note("Nothing is on record yet."),
      );
    });
};

function describe(event: SessionEvent): string {
  if (event.kind === "permission_decision") return decisionLine(event);
  if (event.kind === "stopped") return `Stopped by ${describeActor(event)}`;
  if (event.kind !== "level_changed") return event.kind;
  const rules = RULE_LISTS.flatMap((list) =>
    event.rules?.[list].length ? `${list} ${event.rules[list].join(", ")}` : [],
  );
  const level = [event.policy ?? "the default policy", `mode ${event.mode ?? "(its own)"}`, ...rules].join(", ");
  if (event.change === "started") return `Started by ${describeActor(event)} at ${level}: ${event.why}`;
  const author = event.why.endsWith(describeActor(event)) ? "" : `, by ${describeActor(event)}`;
  return `${event.change === "put_back" ? "Put back to" : "Now"} ${level}: ${event.why}${author}`;
}
