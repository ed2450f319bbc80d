/** What the formats of a backlog share: how a ticket gets its name and title, and how one is refused. */
import { createHash } from "node:crypto";
import { AcpmuxError } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";
import type { TicketEntry } from "../protocol/tickets.js";

export interface Backlog {
  /** The text that goes to every worker. */
  preamble: string;
  tickets: TicketEntry[];
  /** The names of the tickets that the file marks as done. */
  ticked?: string[];
}

const MADE_NAME_CHARS = 40;

export function refusal(place: string, problem: string): AcpmuxError {
  return new AcpmuxError("request.invalid", `The backlog, ${place}: ${problem}`);
}

/** `others` counts the tickets that the team has besides these. */
export function assertNotTooMany(tickets: TicketEntry[], others: number): void {
  const firstTooMany = tickets[Math.max(0, LIMITS.tickets - others)];
  if (!firstTooMany) return;
  throw refusal(
    firstTooMany.place,
    `a team holds at most ${LIMITS.tickets} tickets, and this would make ${tickets.length + others}. Give the rest to another team.`,
  );
}

/** The name depends on the title alone, so that a second reading of an edited file finds the same ticket. */
function nameFrom(title: string): string {
  const plain = title.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const words = plain.match(/[a-z0-9_]+/g)?.join("-") ?? "";
  const saysItAll = words !== "" && words.length <= MADE_NAME_CHARS && !/(?![a-z0-9])[\p{L}\p{N}]/u.test(plain);
  if (saysItAll) return words;
  const hash = createHash("sha256").update(title.normalize()).digest("hex").slice(0, 8);
  return `${words.slice(0, MADE_NAME_CHARS - hash.length - 1).replace(/-$/, "") || "ticket"}-${hash}`;
}

/** A title that is too long for a row is cut, and opens the body whole. */
export function ticketEntry(written: Omit<TicketEntry, "name"> & { name: string | undefined }): TicketEntry {
  const title = written.title.replace(/[\s\0]+/g, " ").trim();
  if (!title) throw refusal(written.place, "this ticket has no title. Say in a few words what is to be done.");
  const entry = { ...written, name: written.name ?? nameFrom(title), title, after: [...new Set(written.after)] };
  if (title.length <= LIMITS.titleChars) return entry;
  const start = title.slice(0, LIMITS.titleChars - 1).replace(/\p{Surrogate}$/u, "");
  return { ...entry, title: `${start}…`, body: `${title}\n\n${entry.body}`.trimEnd() };
}

/** Leaves out the tickets that are marked as done, which count as landed. */
export function sortOut(entries: { ticket: TicketEntry; isDone: boolean }[]): Pick<Backlog, "tickets" | "ticked"> {
  const open = entries.flatMap(({ ticket, isDone }) => (isDone ? [] : ticket));
  const ticked = new Set(entries.map(({ ticket }) => ticket.name));
  for (const { name } of open) ticked.delete(name);
  return {
    tickets: open.map((ticket) => ({ ...ticket, after: ticket.after.filter((name) => !ticked.has(name)) })),
    ticked: ticked.size > 0 ? [...ticked] : undefined,
  };
}
