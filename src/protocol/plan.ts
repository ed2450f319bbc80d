/** Tickets as rows show them, and the words for them that every front end shares. */

import { budgetText } from "./budgets.js";
import { someOf } from "./errors.js";
import { costText, counted } from "./row-text.js";
import type { Row } from "./rows.js";
import { needsHelpToLand, type TicketState } from "./tickets.js";

/** What needs someone comes first, and what is over last. */
const BY_URGENCY: TicketState[] = ["blocked", "working", "checking", "reviewing", "waiting", "undone", "landed"];

/** The tickets among some rows, and which waits for which. */
export class Plan {
  private readonly rows = new Map<string, Row>();
  private readonly byParent = new Map<string, Row[]>();
  private readonly waitingFor = new Map<string, Row[]>();

  constructor(rows: Iterable<Row>) {
    for (const row of rows) {
      this.rows.set(row.sessionId, row);
      if (row.ticket && row.parent) addTo(this.byParent, row.parent, row);
      for (const id of awaitedIds(row)) addTo(this.waitingFor, id, row);
    }
  }

  ticketsOf({ sessionId }: Row): Row[] {
    return this.byParent.get(sessionId) ?? [];
  }

  /** The session itself if it has tickets, or else its nearest ancestor that has. */
  teamOf(row: Row | undefined): Row | undefined {
    return !row || this.byParent.has(row.sessionId) ? row : this.teamOf(this.rows.get(row.parent ?? ""));
  }

  /** What it comes after, and has not landed. */
  awaitedBy(row: Row): Row[] {
    return awaitedIds(row)
      .flatMap((id) => this.rows.get(id) ?? [])
      .filter((other) => !hasLanded(other));
  }

  /** The blocked and undone tickets that it waits for, directly or through others. */
  stuckBehind(row: Row): Row[] {
    const reached = new Set(this.awaitedBy(row));
    for (const each of reached) for (const other of this.awaitedBy(each)) reached.add(other);
    return [...reached].filter(({ ticket }) => needsHelpToLand(ticket));
  }

  /** How many wait on it, directly or through others. */
  heldUpBy(row: Row): number {
    const reached = new Set([row]);
    for (const { sessionId } of reached) for (const other of this.waitingFor.get(sessionId) ?? []) reached.add(other);
    return reached.size - 1;
  }

  /** Why it does not go on, in one line. Empty if it does. */
  waitText(row: Row): string {
    if (row.ticket === "blocked") return [heldUpText(this.heldUpBy(row)), reasonOf(row).line].join(" ").trim();
    if (!waitsForOthers(row)) return row.ticket === "waiting" && !row.paused ? "ready to begin" : "";
    const names = this.awaitedBy(row).map(({ name, ticket }) =>
      needsHelpToLand(ticket) ? `${name} (${ticket})` : name,
    );
    return names.length > 0 ? `after ${someOf(names)}` : "";
  }

  /** Such as "3 of 12 landed, 1 blocked, 2 working, 6 waiting". Empty if it has no tickets. */
  progressText(team: Row): string {
    const tickets = this.ticketsOf(team);
    if (tickets.length === 0) return "";
    const count = (state: TicketState) => tickets.filter(({ ticket }) => ticket === state).length;
    const open = BY_URGENCY.filter((state) => state !== "landed" && count(state) > 0);
    return [`${count("landed")} of ${tickets.length} landed`, ...open.map((state) => `${count(state)} ${state}`)].join(
      ", ",
    );
  }

  summaryText(team: Row): string {
    return [this.progressText(team), spendText(team)].filter(Boolean).join(" · ");
  }
}

function addTo(groups: Map<string, Row[]>, key: string, row: Row): void {
  const group = groups.get(key) ?? [];
  groups.set(key, group);
  group.push(row);
}

function waitsForOthers({ paused, ticket }: Row): boolean {
  return paused?.reason === "after" && ticket !== "blocked";
}

/** A host's row has the ids in `after` as the host knows them. */
function awaitedIds(row: Row): string[] {
  const ids = (waitsForOthers(row) && row.after) || [];
  return ids.map((id) => (row.host && !id.includes("/") ? `${row.host}/${id}` : id));
}

function hasLanded({ ticket, landed }: Row): boolean {
  return ticket ? ticket === "landed" : landed !== undefined && !landed.url && !landed.undone;
}

function spendText({ treeUsage, budget }: Row): string {
  const spent = costText(treeUsage) && `${costText(treeUsage)} spent`;
  return [spent, budget && `budget ${budgetText(budget)}`].filter(Boolean).join(", ");
}

export function heldUpText(count: number): string {
  return count > 0 ? `${counted(count, "ticket")} ${count === 1 ? "waits" : "wait"} on it.` : "";
}

/** Why a ticket is blocked: acpmux's line, and apart from it what a check printed or an agent said. */
export function reasonOf({ blockedBecause = "", report }: Pick<Row, "blockedBecause" | "report">) {
  const [line = "", ...rest] = blockedBecause.trim().split("\n");
  const claim = report?.status === "blocked" && !report.outdated ? report.summary : "";
  return { line, quote: [...rest, claim].join("\n").trim() };
}

/** For a stable sort. Rows that are not tickets stay ahead, in their order. */
export function byUrgency(one: Row, other: Row): number {
  const rank = ({ ticket }: Row) => (ticket ? BY_URGENCY.indexOf(ticket) : -1);
  return rank(one) - rank(other);
}
