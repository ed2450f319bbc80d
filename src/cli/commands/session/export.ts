import { Option } from "@commander-js/extra-typings";
import { describeActor, promptText, type SessionEvent } from "../../../protocol/events.js";
import type { Row } from "../../../protocol/rows.js";
import { examples, type Register } from "../../cli.js";
import { Narrator } from "../../narrator.js";
import { indent, out } from "../../output.js";
import { localTime } from "../../show.js";

export const exportCommand: Register = (session, cli) => {
  session
    .command("export")
    .description("Print a whole transcript as Markdown, or its journal as JSON lines")
    .argument("<session>")
    .addOption(
      new Option("--format <format>", "jsonl is the default under --json").choices(["md", "markdown", "jsonl"]),
    )
    .addHelpText("after", examples("acpmux session export api > api.md", "acpmux session export api --format jsonl"))
    .action(async (name, { format }) => {
      const row = await cli.persist("_acpmux/info", { sessionId: name });
      const asJson = format ? format === "jsonl" : cli.json;
      const printer = asJson ? { print: (event: SessionEvent) => out.json(event), end() {} } : beginMarkdown(row);
      for (let afterSeq: number | undefined = 0; afterSeq !== undefined; ) {
        const { events, hasMore }: { events: SessionEvent[]; hasMore: boolean } = await cli.persist("_acpmux/events", {
          sessionId: row.sessionId,
          afterSeq,
        });
        events.forEach(printer.print);
        afterSeq = hasMore ? events.at(-1)?.seq : undefined;
        await new Promise((resolve) => process.stdout.write("", resolve));
      }
      printer.end();
    });
};

function beginMarkdown({ name, harness, cwd, levelFrom }: Row) {
  let last: "reply" | "aside" | undefined;
  const begin = (part: typeof last) => {
    if (part !== last || !part) out.line();
    last = part;
  };
  const narrator = new Narrator({
    verbatim(text, language) {
      const fence = "`".repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map((run) => run.length)) + 1);
      out.line(`\n${indent(`${fence}${language}\n${text}\n${fence}`)}\n`);
    },
    reply(text) {
      begin("reply");
      out.write(text);
    },
    aside(text) {
      begin("aside");
      out.line(text.replace(/^· /, "- ").replace(/^(?=[✓✗])/, "- "));
    },
  });
  out.line(`# ${name}\n\n${harness} in ${cwd}; ${levelFrom}.`);
  const print = (event: SessionEvent) => {
    if (event.kind === "user_message") {
      begin(undefined);
      out.line(`## From ${describeActor(event)}, ${localTime(event.at)}\n\n${indent(promptText(event.prompt), "> ")}`);
    } else if (event.kind === "permission_request" && event.plan) {
      begin(undefined);
      out.line(`### Plan\n\n${indent(event.plan, "> ")}`);
    } else narrator.tell(event);
  };
  return { print, end: () => narrator.tellUnfinished() };
}
