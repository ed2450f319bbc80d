/** What a land leaves in the records of the sessions that it concerns. */

import { AcpmuxError } from "../../protocol/errors.js";
import type { EventBody } from "../../protocol/events.js";
import type { Landed } from "../../protocol/rows.js";
import { clock } from "../../system/clock.js";
import type { Git } from "../../workspace/git.js";
import type { Span } from "../../workspace/reversal.js";
import type { Uses } from "../services.js";
import type { Landing } from "../session/gate.js";
import type { LandedPart } from "../session/record.js";
import type { Session } from "../session/session.js";
import { placeOf, toLeaveOut, toUndo } from "./landed-parts.js";

export type Outcome = { landed: Landed; span?: Span } | AcpmuxError;

export function recordOutcome(
  services: Uses<"sessions">,
  worker: Session,
  { options, who }: Landing,
  outcome: Outcome,
): void {
  const { sessions } = services;
  if (options.intake) {
    recordIntake(services, worker, options.intake.commit, outcome);
    return;
  }
  if (outcome instanceof AcpmuxError) {
    const landFailure = { reason: outcome.reason, message: outcome.message };
    const event = { kind: "land_failed", ...landFailure, undo: options.undo && true, ...who } as const;
    sessions.apply(worker, { type: "checkout_changed", fields: options.undo ? {} : { landFailure }, event });
    return;
  }
  const { landed, span } = outcome;
  if (options.undo) {
    if (landed.files === 0 && worker.record.landed?.undone) return;
    markUndone(services, worker, toUndo(worker), landed);
    sessions.apply(worker, { type: "noted", event: { kind: "undone", ...landed, ...who } });
    return;
  }
  // Before the lead's own part is added, after which theirs are no longer on its branch.
  for (const session of landed.url ? [] : (options.without ?? []).flatMap((id) => sessions.withId(id) ?? []))
    markUndone(services, session, toLeaveOut(session, worker), landed);
  const { landed: earlier, parts = [], lastSpan, conflicts } = worker.record;
  const brought = landed.files > 0 ? span : undefined;
  const fields = {
    landed: landed.files === 0 && earlier ? earlier : landed,
    parts: brought && !landed.url ? [...parts, { ...brought, target: landed.target, at: clock.now() }] : parts,
    lastSpan: brought ?? lastSpan,
    landFailure: undefined,
    conflicts: landed.url ? conflicts : undefined,
  };
  sessions.apply(worker, { type: "checkout_changed", fields, event: { kind: "landed", ...landed, ...who } });
}

function recordIntake({ sessions }: Uses<"sessions">, session: Session, commit: string, outcome: Outcome): void {
  const { name, worktree } = session;
  const target = worktree?.target ?? "";
  const { backlog } = session.record;
  const hasFailed = outcome instanceof AcpmuxError;
  const why = hasFailed && (outcome.reason === "land.check_failed" ? "Together they fail the check." : outcome.message);
  const text = why
    ? `${target} was not taken in, and the tickets go on without it. ${why} \`acpmux session sync ${name}\` merges it.`
    : undefined;
  const files = hasFailed ? 0 : outcome.landed.files;
  const synced: EventBody = { kind: "synced", target, commit, files, conflicts: [], by: "daemon" };
  sessions.apply(session, {
    type: "plan_changed",
    fields: { backlog: backlog && { ...backlog, notTakenIn: text ? { text, base: worktree?.base } : undefined } },
    event: text ? { kind: "warning", text } : files > 0 ? synced : undefined,
  });
}

/** Keeps true what the rows say has landed on a lead that has gone to `head`. Resolves with who has lost work by that. */
export async function followRewind(
  { sessions }: Uses<"sessions">,
  lead: Session,
  git: Git,
  head: string,
): Promise<string[]> {
  const target = lead.record.worktree?.branch;
  const since = lead.record.parts?.at(-1)?.at ?? 0;
  const losers: string[] = [];
  for (const session of lead.subtree().slice(1)) {
    const { landed, parts = [] } = session.record;
    const now: LandedPart[] = [];
    for (const part of parts) {
      const mayMove = part.target === target && part.at > since && part.undone !== "reverted";
      now.push(mayMove ? { ...part, undone: (await git.contains(head, part.to)) ? undefined : "rewound" } : part);
    }
    if (!landed || now.every(({ undone }, index) => undone === parts[index]?.undone)) continue;
    if (now.some(({ undone }, index) => undone && !parts[index]?.undone)) losers.push(session.name);
    const undone = now.at(-1)?.undone ? { commit: head, target: landed.target } : undefined;
    sessions.apply(session, { type: "checkout_changed", fields: { parts: now, landed: { ...landed, undone } } });
  }
  return losers;
}

/** The work that has landed on the session goes with its own. */
function markUndone(
  { sessions }: Uses<"sessions">,
  session: Session,
  undone: LandedPart[],
  { commit, target }: Landed,
): void {
  const { landed, parts } = session.record;
  const fields = {
    landed: landed && { ...landed, undone: { commit, target } },
    parts: parts?.map((part) => (undone.includes(part) ? { ...part, undone: "reverted" as const } : part)),
    landFailure: undefined,
  };
  sessions.apply(session, { type: "checkout_changed", fields });
  for (const worker of session.subtree().slice(1)) {
    const [own, latest] = [worker.record.landed, worker.record.parts?.at(-1)];
    if (own && !own.undone && latest && !placeOf(worker, latest))
      sessions.apply(worker, { type: "checkout_changed", fields: { landed: { ...own, undone: { commit, target } } } });
  }
}
