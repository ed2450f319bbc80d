/** The states of a ticket, in the order in which it goes through them. */
export const TICKET_STATES = ["waiting", "working", "checking", "reviewing", "landed", "blocked", "undone"] as const;
export type TicketState = (typeof TICKET_STATES)[number];

export function needsHelpToLand(state: TicketState | undefined): boolean {
  return state === "blocked" || state === "undone";
}

/** One ticket, as a backlog's file gives it. */
export interface TicketEntry {
  name: string;
  title: string;
  body: string;
  /** Names of tickets. */
  after: string[];
  /** Where it is in the file, for a message: "line 12". */
  place: string;
}
