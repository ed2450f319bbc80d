import type { SessionEvent } from "../../../protocol/events.js";
import { examples, type Register } from "../../cli.js";
import { number } from "../../input.js";
import { Narrator } from "../../narrator.js";
import { out } from "../../output.js";

export const tailCommand: Register = (session, cli) => {
  session
    .command("tail")
    .description("Print the end of a session's journal; under --json, one event a line")
    .argument("<session>")
    .option("-n, --events <count>", "how many events", number, 100)
    .option("-f, --follow", "keep printing")
    .addHelpText("after", examples("acpmux session tail api -f"))
    .action(async (name, { events: count, follow }) => {
      const { sessionId } = await cli.persist("_acpmux/info", { sessionId: name });
      const { events } = await cli.persist("_acpmux/events", { sessionId, limit: Math.max(1, Math.floor(count)) });
      const narrator = new Narrator({
        reply: (text) => out.write(text),
        aside: (text, style) => out.line(text, style),
      });
      const print = (event: SessionEvent) => (cli.json ? out.json(event) : narrator.tell(event));
      if (count > 0) events.forEach(print);
      if (follow) await (await cli.client()).follow(sessionId, events.at(-1)?.seq ?? 0, print).failed;
    });
};
