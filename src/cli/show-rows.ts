import { homedir } from "node:os";
import { changesText, costText, limitsText, policyText, stateText } from "../protocol/row-text.js";
import type { Row, SessionState } from "../protocol/rows.js";
import { out, type Style } from "./output.js";

export const STATE_STYLES: Record<SessionState, Style | undefined> = {
  starting: "cyan",
  queued: "cyan",
  working: "green",
  input: "yellow",
  idle: undefined,
  failed: "red",
  stopped: "dim",
  unreachable: "magenta",
};

export function shortPath(path: string): string {
  const home = homedir();
  return path === home || path.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}

export function printRows(rows: Row[], label: (row: Row) => string = ({ name }) => name): void {
  const optional = Object.entries({ QUOTA: limitsText, CHANGES: changesText }).filter(([, text]) => rows.some(text));
  out.table(
    ["NAME", "STATE", "HARNESS", "POLICY", "MODE", "COST", "FOLDER", ...optional.map(([heading]) => heading)],
    rows.map((row) => [
      label(row),
      [stateText(row), STATE_STYLES[row.state]],
      row.model ? `${row.harness}/${row.model}` : row.harness,
      policyText(row),
      row.mode ?? "(its own)",
      costText(row.treeUsage),
      row.worktree?.branch ?? (row.host ? row.cwd : shortPath(row.cwd)),
      ...optional.map(([, text]) => text(row)),
    ]),
  );
}
