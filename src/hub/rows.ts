import { effectivePolicy, rankOf } from "../authority/order.js";
import { lineage, type World } from "../authority/standing.js";
import type { Row } from "../protocol/rows.js";
import type { Session } from "./session.js";

export function rowOf(session: Session, world: World): Row {
  const { record, level } = session;
  const prompts = [...session.prompts.values()];
  const policy = effectivePolicy(session, world);
  const capped = policy !== (level.policy ?? world.defaultPolicy) && `capped by ${session.parent?.name}`;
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
    levelFrom: [`${policy}, ${level.origin}`, level.changed, capped].filter(Boolean).join("; "),
    waitingOn: prompts[0]?.ask.kind ?? null,
    questions: prompts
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
