import { oneLine, type Style } from "../cli/output.js";
import type { Client } from "../client/client.js";
import type { SessionEvent } from "../protocol/events.js";
import type { Fed } from "../protocol/methods/backlog.js";
import { Fold } from "../transcript/fold.js";
import type { Say } from "./narration.js";

interface Line {
  text: string;
  style?: Style;
  /** Set when the ticket gets no further by itself. */
  end?: "landed" | "stuck";
}

/** Tells what becomes of each ticket, until none can go on. A ticket must be listed after those that it waits for. */
export async function narrateTickets(client: Client, tickets: Fed["tickets"], say: Say): Promise<void> {
  const width = Math.max(...tickets.map(({ name }) => name.length));
  const ends = new Map<string, Promise<Line["end"]>>();
  async function follow({ name, after }: Fed["tickets"][number]): Promise<Line["end"]> {
    const tell = ({ text, style }: Line) => say(`${name.padEnd(width)}  ${oneLine(text, 300)}`, style);
    if (after.length > 0) {
      tell({ text: `waits for ${after.join(", ")}, with no agent and no checkout`, style: "dim" });
      if ((await Promise.all(after.map((each) => ends.get(each)))).includes("stuck")) return "stuck";
      tell({ text: `begins, now that ${after.join(", ")} has landed` });
    }
    const { sessionId } = await client.call("_acpmux/info", { sessionId: name });
    const fold = new Fold();
    return new Promise((resolve, reject) => {
      const events = client.follow(sessionId, 0, (event) => {
        const piece = fold.take(event);
        const line: Line | undefined = piece?.type === "reply" ? { text: `says: ${piece.text}` } : lineOf(event);
        if (line) tell(line);
        if (!line?.end) return;
        events.stop();
        resolve(line.end);
      });
      events.failed.catch(reject);
    });
  }
  for (const ticket of tickets) ends.set(ticket.name, follow(ticket));
  await Promise.all(ends.values());
}

function lineOf(event: SessionEvent): Line | undefined {
  switch (event.kind) {
    case "reported":
      return { text: `reports ${event.status}: ${event.summary}` };
    case "turn_paused":
      return event.reason === "budget"
        ? { text: "gets nowhere, and its budget pauses it. Only you can raise that", style: "yellow", end: "stuck" }
        : { text: "meets a rate limit, which acpmux waits out", style: "yellow" };
    case "land_failed":
      if (event.reason !== "land.check_failed") return undefined;
      return { text: "fails the project's check, and is sent back with its output", style: "red" };
    case "reviewed":
      if (event.status !== "reject") return undefined;
      return { text: `is rejected by its reviewer, and is sent back: ${event.summary}`, style: "red" };
    case "landed":
      return {
        text: "has passed the check and the review, and is on the team's branch",
        style: "green",
        end: "landed",
      };
    case "ticket_blocked":
      return { text: `is blocked. ${event.why}`, style: "yellow", end: "stuck" };
    default:
      return undefined;
  }
}
