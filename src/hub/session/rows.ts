import { explainLevel } from "../../authority/causes.js";
import { effectivePolicy, rankOf } from "../../authority/order.js";
import { lineage, type Settings } from "../../authority/standing.js";
import type { Row } from "../../protocol/rows.js";
import type { Session } from "./session.js";

export function rowOf(session: Session, settings: Settings): Row {
  const { record, level } = session;
  const requests = [...session.requests.values()];
  const policy = effectivePolicy(session, settings);
  const reasons = session.closure("barred")
    ? `but barred from running: it is wider than ${session.parent?.name}, and its harness has no asking mode`
    : explainLevel(session, settings);
  const { startSeq: _startSeq, ...lastTurn } = record.lastTurn ?? { startSeq: 0 };
  return {
    sessionId: record.id,
    name: record.name,
    harness: record.harness,
    family: record.family,
    model: record.model,
    cwd: record.cwd,
    parent: record.parent,
    depth: lineage(session).length - 1,
    state: session.state,
    live: session.agent !== undefined,
    stalled: session.stalled,
    policy: level.policy,
    effectivePolicy: policy,
    mode: level.toggle ?? level.mode,
    modeRank: rankOf(session.modes, level.mode),
    levelFrom: `${policy}, ${reasons}`,
    waitingOn: requests[0]?.ask.kind ?? null,
    questions: requests
      .filter(({ ask }) => ask.kind === "question")
      .map(({ record: { permissionId, answerable }, ask }) => ({ permissionId, answerable, items: ask.items ?? [] })),
    queued: record.queue.length,
    lastTurn: "promptId" in lastTurn ? lastTurn : null,
    usage: record.usage ?? null,
    treeUsage: record.treeUsage ?? null,
    worktree: record.worktree && { path: record.worktree.path, branch: record.worktree.branch },
    personStarted: record.personStarted,
    createdAt: record.createdAt,
    updatedAt: record.updatedAt,
  };
}
