import { inTreeOrder, matchesWords, type TreeRow, toneOf } from "../../protocol/row-text.js";
import type { Row } from "../../protocol/rows.js";
import { isBusy } from "../../protocol/states.js";
import { daemon } from "../daemon.js";

export const FILTERS = {
  All: () => true,
  Active: ({ state, changes }) => !["idle", "stopped"].includes(state) || Boolean(changes?.files),
  Waiting: ({ state }) => state === "input",
  Working: (row) => isBusy(toneOf(row)),
  Failed: (row) => toneOf(row) === "failed" || row.stalled || row.looping === true,
} satisfies Record<string, (row: Row) => boolean>;

export type Filter = keyof typeof FILTERS;

/** The rows that match, under their ancestors, the newest tree first. A search or a filter looks inside folded trees. */
export function visibleRows(rows: Row[], filter: Filter, query: string, folded: ReadonlySet<string>): TreeRow[] {
  const ordered = inTreeOrder([...rows.filter((row) => !row.parent).reverse(), ...rows.filter((row) => row.parent)]);
  if (filter === "All" && !query.trim()) {
    const hidden = new Set<string>();
    for (const { row } of ordered)
      if (row.parent && (folded.has(row.parent) || hidden.has(row.parent))) hidden.add(row.sessionId);
    return ordered.filter(({ row }) => !hidden.has(row.sessionId));
  }
  const matching = rows.filter((row) => FILTERS[filter](row) && matchesWords(row, query));
  const wanted = new Set(matching.flatMap(({ sessionId }) => daemon.board.path(sessionId).map((row) => row.sessionId)));
  return ordered.filter(({ row }) => wanted.has(row.sessionId));
}

/** What needs attention below a row that is folded. */
export function summaryUnder(rows: Row[], root: Row): string {
  const below = rows.filter(
    (row) => row !== root && daemon.board.path(row.sessionId).some(({ sessionId }) => sessionId === root.sessionId),
  );
  const count = (filter: Filter) => below.filter(FILTERS[filter]).length;
  return (["Waiting", "Failed"] as const)
    .flatMap((filter) => (count(filter) > 0 ? `${count(filter)} ${filter.toLowerCase()}` : []))
    .join(", ");
}
