import { inTreeOrder, type TreeRow } from "../../protocol/row-text.js";
import type { Row } from "../../protocol/rows.js";
import { isBusy } from "../../protocol/states.js";
import { daemon } from "../daemon.js";

export const FILTERS = {
  All: () => true,
  Waiting: ({ state }) => state === "input",
  Working: ({ state }) => isBusy(state),
  Failed: ({ state, stalled }) => state === "failed" || stalled,
} satisfies Record<string, (row: Row) => boolean>;

export type Filter = keyof typeof FILTERS;

/** The rows that match, under their ancestors, the newest tree first. A search or a filter looks inside folded trees. */
export function visibleRows(rows: Row[], filter: Filter, query: string, folded: ReadonlySet<string>): TreeRow[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const ordered = inTreeOrder([...rows.filter((row) => !row.parent).reverse(), ...rows.filter((row) => row.parent)]);
  if (filter === "All" && words.length === 0) {
    const hidden = new Set<string>();
    for (const { row } of ordered)
      if (row.parent && (folded.has(row.parent) || hidden.has(row.parent))) hidden.add(row.sessionId);
    return ordered.filter(({ row }) => !hidden.has(row.sessionId));
  }
  const matching = rows.filter((row) => {
    const text = [row.name, row.harness, row.model, row.cwd, row.effectivePolicy, row.mode].join(" ").toLowerCase();
    return FILTERS[filter](row) && words.every((word) => text.includes(word));
  });
  const wanted = new Set(matching.flatMap(({ sessionId }) => daemon.board.path(sessionId).map((row) => row.sessionId)));
  return ordered.filter(({ row }) => wanted.has(row.sessionId));
}
