/** Words for rows that every front end shares. */

import { someOf } from "./errors.js";
import type { Frozen } from "./json.js";
import type { Grants } from "./levels.js";
import type { Row, SessionState, Usage } from "./rows.js";
import { shortfallOf } from "./states.js";

export function stateText({
  state,
  waitingOn,
  stalled,
  looping,
  retrying,
  paused,
  lastTurn,
  background,
  report,
  landFailure,
  landed,
  ticket,
}: Row): string {
  const withDetail = (word: string, detail: string | false | undefined) =>
    detail ? `${word}: ${detail.replace("_", " ")}` : word;
  const saysMore =
    ticket === "working" || state === "input" || (ticket === "waiting" && paused) || paused?.reason === "runner";
  if (ticket && !saysMore) return withDetail(ticket, hasLandedNothing({ ticket, landed }) && "changed nothing");
  if (paused?.reason === "after" && state !== "stopped") return "waiting";
  if (paused?.reason === "runner") return "waiting for a runner";
  if (paused && state !== "stopped")
    return withDetail("paused", paused.reason) + (paused.until ? ` until ${clockTime(paused.until)}` : "");
  if (state === "input") return `input: ${waitingOn}`;
  if (state === "failed") return withDetail(state, lastTurn?.error?.kind !== "other" && lastTurn?.error?.kind);
  if (state === "idle" && landFailure?.reason === "land.rejected") return "idle: not approved";
  if (state === "idle" && report?.status === "blocked" && !report.outdated) return "idle: blocked";
  if (state === "idle")
    return withDetail(state, shortfallOf(lastTurn) ?? (background ? `${background} in background` : ""));
  return looping ? "looping" : retrying ? "retrying" : stalled ? "stalled" : state;
}

/** Such a ticket counts as landed, so what waits for it goes on. */
export function hasLandedNothing({ ticket, landed }: Pick<Row, "ticket" | "landed">): boolean {
  return ticket === "landed" && landed?.files === 0;
}

/** The state whose colour goes with `stateText`. */
export function toneOf({ state, ticket }: Row): SessionState {
  if (!ticket || ticket === "working" || state === "input") return state;
  if (ticket === "blocked") return "failed";
  return ticket === "checking" || ticket === "reviewing" ? "working" : "idle";
}

export function clockTime(at: number): string {
  return new Date(at).toTimeString().slice(0, 5);
}

/** Money where the harness reports it, else tokens. */
export function costText(usage: Usage | null): string {
  return usage ? `${usage.estimated ? "~" : ""}${amountText(usage)}` : "";
}

/** Both the tokens and the money. */
export function spentText(usage: Usage | null): string {
  return usage ? `${usage.totalTokens.toLocaleString("en")} tokens${usage.cost ? `, ${costText(usage)}` : ""}` : "";
}

function amountText(usage: Usage): string {
  if (!usage.cost)
    return `${usage.totalTokens < 10_000 ? usage.totalTokens : `${Math.round(usage.totalTokens / 1000)}k`} tok`;
  const { amount, currency } = usage.cost;
  const digits = amount.toFixed(amount > 0 && amount < 0.01 ? 4 : 2);
  return currency === "USD" ? `$${digits}` : `${digits} ${currency}`;
}

/** Such as "5h 42%, 7d 81%". */
export function limitsText({ limits = [] }: Pick<Row, "limits">): string {
  return limits.map(({ window, usedPercent }) => `${window} ${Math.round(usedPercent)}%`).join(", ");
}

export function meteredText({ metered }: Row): string {
  return metered === "wire" ? "counted from the provider's replies" : "counted as its harness reports";
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function changesText({ changes, landed, conflicts, weakened }: Row): string {
  const weakens = (changes?.files ? weakened : landed?.evidence?.weakened)?.length ? ", weakens the check" : "";
  if (!changes?.files && landed?.undone) return "undone";
  if (!changes?.files) return landed?.files ? `${landed.url ? "proposed" : "landed"}${weakens}` : "";
  const ahead = changes.ahead > 0 ? ` ↑${changes.ahead}` : "";
  const clash = conflicts?.length ? `, conflicts with ${someOf(conflicts, 2)}` : "";
  return `${counted(changes.files, "file")} +${changes.added} -${changes.removed}${ahead}${landed?.url ? ", proposed" : ""}${weakens}${clash}`;
}

/** From this share on, a harness soon compacts or fails. */
const NEARLY_FULL = 0.8;

export function contextOf({ context }: Row): { share: number; text: string; isNearlyFull: boolean } | undefined {
  if (!context?.size) return undefined;
  const share = Math.min(1, context.used / context.size);
  return { share, text: `context ${Math.round(100 * share)}%`, isNearlyFull: share >= NEARLY_FULL };
}

export function effectText({
  name,
  from,
  to,
  widens,
  outrunsParent,
}: {
  name: string;
  from: string;
  to: string;
  widens: boolean;
  outrunsParent: boolean;
}): string {
  const cost = outrunsParent ? ". Its parent can then neither send to it nor answer it" : "";
  return `${widens ? "Widens" : "Narrows"} ${name} from ${from} to ${to}${cost}.`;
}

export function policyText({ effectivePolicy, sandbox }: Row): string {
  return sandbox ? `${effectivePolicy}, sandboxed` : effectivePolicy;
}

/** Empty for a session on this machine. */
export function runnerText({ runner }: Pick<Row, "runner">): string {
  return runner ? `on ${runner}` : "";
}

export function sandboxText({ hosts, write }: Frozen<Grants>): string {
  const grants = [...hosts, ...write];
  return grants.length > 0 ? `sandboxed with ${grants.join(", ")}` : "sandboxed";
}

export function matchesWords(row: Row, query: string): boolean {
  if (!query) return true;
  const { name, title, harness, model, cwd, source, effectivePolicy, mode, runner } = row;
  const text = [name, row.ticket && title, stateText(row), harness, model, cwd, source, effectivePolicy, mode, runner]
    .join(" ")
    .toLowerCase();
  return query
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

export interface TreeRow {
  row: Row;
  /** For each level below the root, whether the branch at that level has a later sibling. */
  trail: boolean[];
}

/** Each row after its parent. One whose parent is not in the list stands as a root. */
export function inTreeOrder(rows: Iterable<Row>): TreeRow[] {
  const all = [...rows];
  const ids = new Set(all.map(({ sessionId }) => sessionId));
  const children = new Map<string | null, Row[]>();
  for (const row of all) {
    const parent = row.parent !== null && ids.has(row.parent) ? row.parent : null;
    const siblings = children.get(parent) ?? [];
    siblings.push(row);
    children.set(parent, siblings);
  }
  const ordered: TreeRow[] = [];
  const visit = (row: Row, trail: boolean[]) => {
    ordered.push({ row, trail });
    const own = children.get(row.sessionId) ?? [];
    for (const [index, child] of own.entries()) visit(child, [...trail, index < own.length - 1]);
  };
  for (const root of children.get(null) ?? []) visit(root, []);
  return ordered;
}

export function branches(trail: boolean[]): string {
  return trail.map((more, level) => (level === trail.length - 1 ? (more ? "├ " : "└ ") : more ? "│ " : "  ")).join("");
}
