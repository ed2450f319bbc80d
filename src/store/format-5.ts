/** Format 5 renames two fields of a session, keeps its conflicts by id, and says why a turn is interrupted and what a land is about to do. */

import type { Database } from "./database.js";
import { IS_AUDITED as AUDITED_IN_4 } from "./format-4.js";

export const IS_AUDITED = `${AUDITED_IN_4} OR kind = 'undone'`;

interface Passed {
  candidate: { commit: string; files: object[] };
  check: string | null;
}

interface Format4Session {
  id: string;
  name: string;
  closures: { order?: object; passed?: Passed }[];
  enclosure?: object;
  conflicts?: string[];
  worktree?: { target?: string };
  turn?: { pausing?: boolean };
}

/** Format 4 interrupted a turn for no other reason. */
const FOR_A_BUDGET = { reason: "budget", message: "a budget is used up", because: "a spending limit" };

export function toFormat5(database: Database): void {
  database.exec(`DROP INDEX events_audit; CREATE INDEX events_audit ON events (at) WHERE ${IS_AUDITED};`);
  const sessions = database
    .all<{ body: string }>("SELECT body FROM sessions")
    .map(({ body }): Format4Session => JSON.parse(body));
  const idsByName = new Map(sessions.map(({ name, id }) => [name, id]));
  for (const session of sessions)
    database.run("UPDATE sessions SET body = ? WHERE id = ?", [
      JSON.stringify(upgraded(session, idsByName)),
      session.id,
    ]);
}

function upgraded(session: Format4Session, idsByName: Map<string, string>): object {
  const { closures, enclosure, conflicts, turn, ...rest } = session;
  const target = rest.worktree?.target;
  return {
    ...rest,
    blockers: closures.map(({ order, passed, ...blocker }) => ({
      ...blocker,
      options: order,
      passed: passed && { landed: landedBy(passed, target) },
    })),
    sandboxPaths: enclosure,
    turn: turn && { ...turn, pausing: turn.pausing ? FOR_A_BUDGET : undefined },
    conflicts: conflicts && {
      withTarget: conflicts.some((name) => name === target),
      sessionIds: conflicts.flatMap((name) => (name !== target && idsByName.get(name)) || []),
    },
  };
}

function landedBy({ candidate: { commit, files }, check }: Passed, target: string | undefined): object {
  const evidence = { checkedIn: check === null ? null : "worktree", checkedWith: [] };
  return { commit, target, files: files.length, check, evidence };
}
