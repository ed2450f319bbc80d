import { Narrator } from "../cli/narrator.js";
import type { Style } from "../cli/output.js";
import type { Client } from "../client/client.js";
import { AcpmuxError } from "../protocol/errors.js";
export type Say = (text?: string, style?: Style) => void;

/** Tells a lead's first turn. A line of its reply that begins with `##` is a heading. */
export function narrate(client: Client, sessionId: string, name: string, say: Say): Promise<void> {
  const narrator = new Narrator({
    reply(text) {
      for (const line of text.split("\n").filter(Boolean)) {
        if (line.startsWith("## ")) say(`\n${line.slice(3)}`, "bold");
        else say(`${name}: ${line}`);
      }
    },
    // The script tells what its tool calls did.
    aside: () => {},
  });
  return new Promise((resolve, reject) => {
    const events = client.follow(sessionId, 0, (event) => {
      if (event.kind !== "turn_result") return narrator.tell(event);
      events.stop();
      if (event.error) reject(new AcpmuxError("turn.failed", event.error.message));
      else resolve();
    });
    events.failed.catch(reject);
  });
}
