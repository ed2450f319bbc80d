import { explainLevel } from "../../authority/causes.js";
import { effectivePolicy, rankOf } from "../../authority/order.js";
import { lineage, type Settings } from "../../authority/standing.js";
import { copyGrants } from "../../protocol/levels.js";
import { sandboxText } from "../../protocol/row-text.js";
import type { Landed, Row } from "../../protocol/rows.js";
import { clock } from "../../system/clock.js";
import { pauseOf } from "./gate.js";
import type { Session } from "./session.js";
import { usageOf } from "./spent.js";
import { ticketStateOf } from "./ticket-state.js";

export const NO_CHANGES = { files: 0, added: 0, removed: 0, ahead: 0 };

/** Finds a session by its id, if the reader of a row may know of it. */
export type Lookup = (id: string) => Session | undefined;

export function rowOf(session: Session, settings: Settings, find: Lookup): Row {
  const { record, level } = session;
  const requests = [...session.requests.values()];
  const policy = effectivePolicy(session, settings);
  const reasons = session.blocker("barred")
    ? `but barred from running: it is wider than ${session.parent?.name}, and its harness has no asking mode`
    : explainLevel(session, settings);
  const isHeld = !record.turn && record.held?.includes(record.queue[0] ?? "");
  const { startSeq: _startSeq, command: _command, ...lastTurn } = record.lastTurn ?? { startSeq: 0, command: "" };
  return {
    sessionId: record.id,
    name: record.name,
    title: record.title ?? record.firstWords,
    report: record.report,
    ticket: ticketStateOf(session),
    after: record.after?.slice(),
    blockedBecause: record.ticket?.blockedBecause,
    backlog: record.backlog && { parallel: record.backlog.parallel },
    harness: record.harness,
    family: record.family,
    model: record.model ?? record.reported?.model ?? null,
    effort: record.effort ?? record.reported?.effort ?? null,
    budget: record.budget ?? null,
    turnId: record.turn?.promptId,
    looping: session.live.looping || undefined,
    cwd: record.cwd,
    parent: record.parent,
    depth: lineage(session).length - 1,
    state: session.state,
    live: session.agent !== undefined,
    stalled: session.live.stalled,
    policy: level.policy,
    effectivePolicy: policy,
    mode: level.toggle ?? level.mode,
    modeRank: rankOf(session.modes, level.mode),
    levelFrom: `${policy}, ${reasons}${level.sandbox ? `; ${sandboxText(level.sandbox)}` : ""}`,
    sandbox: level.sandbox ? copyGrants(level.sandbox) : null,
    on: record.on?.slice(),
    runner: record.runner ?? null,
    waitingOn: session.waitingOn?.ask.kind ?? null,
    questions: requests
      .filter(({ ask }) => ask.kind === "question")
      .map(({ record: { permissionId, answerable }, ask }) => ({ permissionId, answerable, items: ask.items ?? [] })),
    queued: record.queue.length,
    lastTurn: "promptId" in lastTurn ? lastTurn : null,
    usage: usageOf(record.usage),
    treeUsage: usageOf(record.treeUsage),
    metered: record.metered ?? "reports",
    limits: record.limits?.filter(({ resetsAt }) => !resetsAt || resetsAt > clock.now()),
    paused: record.blockers.map(pauseOf).find(Boolean) ?? (isHeld ? { reason: "editing" } : null),
    context: record.context ?? null,
    nativeSessionId: record.conversation?.id ?? null,
    background: session.jobs,
    retrying: session.live.retrying || undefined,
    warnings: record.agent?.outdated ? [outdatedWarning(session, record.agent.outdated)] : undefined,
    worktree: session.worktree && { path: session.worktree.path, branch: session.worktree.branch },
    target: session.worktree?.target,
    source: record.worktree || record.sandboxPaths ? session.project : undefined,
    changes: session.worktree && (record.onTarget?.merged ? NO_CHANGES : record.changes),
    weakened: hasUnmergedWork(session) && record.changes?.files ? record.weakened?.slice() : undefined,
    conflicts: conflictsOf(session, find),
    review: record.review,
    reviewOf: session.isReviewer ? session.parent?.id : undefined,
    landed: record.landed as Landed | undefined,
    landFailure: session.blocker("landing") ? undefined : record.landFailure,
    activity: activityOf(session),
    personStarted: record.personStarted,
    createdAt: record.createdAt,
    updatedAt: record.updatedAt,
  };
}

/** False once the target holds all of its work, as after the person's own squash or cherry-pick. */
function hasUnmergedWork({ worktree, record }: Session): boolean {
  return worktree !== undefined && !record.onTarget?.merged;
}

function conflictsOf(session: Session, find: Lookup): string[] | undefined {
  const { conflicts, worktree } = session.record;
  if (!conflicts || !worktree || !hasUnmergedWork(session)) return undefined;
  const siblings = conflicts.sessionIds.flatMap((id) => find(id) ?? []).filter(hasUnmergedWork);
  const names = siblings.map(({ name }) => name);
  if (conflicts.withTarget && worktree.target) names.push(worktree.target);
  return names.length > 0 ? names.sort() : undefined;
}

function activityOf(session: Session): string | undefined {
  const landing = session.blocker("landing");
  if (landing?.options.intake) return "taking in its target";
  if (landing) return landing.options.undo ? "being undone" : landing.isInReview ? "in review" : "landing";
  if (session.blocker("rewinding")) return "rewinding";
  return session.blocker("setup") && !session.stoppedBy ? "setting up" : session.live.doing;
}

function outdatedWarning({ record, harnessFamily }: Session, version: string): string {
  return (
    `${record.harness} is version ${version}, older than the ${harnessFamily.package} that acpmux is tested with, so it ` +
    `may do things without asking. Run \`acpmux harness install ${record.family}\`.`
  );
}
