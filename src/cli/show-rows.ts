import { homedir } from "node:os";
import type { Plan } from "../protocol/plan.js";
import { changesText, costText, limitsText, policyText, stateText, toneOf } from "../protocol/row-text.js";
import type { Row, SessionState } from "../protocol/rows.js";
import { oneLine, out, type Style } from "./output.js";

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

/** A ticket has no checkout before it begins, or after it has landed. */
function folderText({ worktree, ticket, host, cwd }: Row): string {
  if (worktree || ticket) return worktree?.branch ?? "";
  return host ? cwd : shortPath(cwd);
}

/** `plan` is of all sessions, since `rows` may be only some of a team. */
export function printRows(rows: Row[], label: (row: Row) => string = ({ name }) => name, plan?: Plan): void {
  const waitText = (row: Row) => oneLine(plan?.waitText(row) ?? "");
  const columns = {
    RUNNER: ({ runner }: Row) => runner ?? "",
    QUOTA: limitsText,
    CHANGES: changesText,
    TICKET: waitText,
  };
  const optional = Object.entries(columns).filter(([, text]) => rows.some(text));
  out.table(
    ["NAME", "STATE", "HARNESS", "POLICY", "MODE", "COST", "FOLDER", ...optional.map(([heading]) => heading)],
    rows.map((row) => [
      label(row),
      [stateText(row), STATE_STYLES[toneOf(row)]],
      row.model ? `${row.harness}/${row.model}` : row.harness,
      policyText(row),
      row.mode ?? "(its own)",
      costText(row.treeUsage),
      folderText(row),
      ...optional.map(([, text]) => text(row)),
    ]),
  );
  const progress = rows.flatMap((row) => (plan?.ticketsOf(row).length ? `${row.name}: ${plan.summaryText(row)}` : []));
  if (progress.length > 0) out.line(`\n${progress.join("\n")}`);
}
