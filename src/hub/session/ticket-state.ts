import { needsHelpToLand, type TicketState } from "../../protocol/tickets.js";
import type { Session } from "./session.js";

export function ticketStateOf(session: Session): TicketState | undefined {
  const { ticket, landed } = session.record;
  const landing = session.blocker("landing");
  if (ticket && landing && !landing.options.undo) return landing.isInReview ? "reviewing" : "checking";
  return ticket?.phase === "landed" && landed?.undone ? "undone" : ticket?.phase;
}

/** Only a place is missing for it to begin. */
export function isReady(session: Session): boolean {
  const { ticket, queue } = session.record;
  return ticket?.phase === "waiting" && queue.length > 0 && !session.blocker("after") && !session.stoppedBy;
}

/** Whether the ticket gets further with no help from anyone. */
export function isUnderWay(session: Session): boolean {
  return session.record.ticket?.phase === "working" || isReady(session);
}

/** Whether those that wait for the session may begin. One with no worktree has nothing to land, so its word counts. */
export function hasDelivered(session: Session): boolean {
  const { ticket, worktree, landed, report } = session.record;
  if (ticket) return ticket.phase === "landed" && !landed?.undone;
  if (worktree) return landed !== undefined && !landed.url && !landed.undone;
  return report?.status === "done" && !report.outdated && !session.isAtWork;
}

/** Whether it waits, directly or through others, for a ticket that lands only if someone steps in. */
export function isStuck(session: Session, find: (id: string) => Session | undefined): boolean {
  const reached = new Set([session]);
  for (const each of reached) {
    if (!each.blocker("after")) continue;
    for (const awaited of (each.record.after ?? []).flatMap((id) => find(id) ?? [])) {
      if (needsHelpToLand(ticketStateOf(awaited))) return true;
      reached.add(awaited);
    }
  }
  return false;
}
