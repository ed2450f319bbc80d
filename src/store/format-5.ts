/** Format 5 renames two fields of a session, keeps its conflicts by id, and says why a turn is being interrupted. */

import type { Database } from "./database.js";

interface Format4Session {
  id: string;
  name: string;
  closures: { order?: object }[];
  enclosure?: object;
  conflicts?: string[];
  worktree?: { target?: string };
  turn?: { pausing?: boolean };
}

/** Format 4 interrupted a turn for no other reason. */
const FOR_A_BUDGET = { reason: "budget", message: "a budget is used up", because: "a spending limit" };

export function toFormat5(database: Database): void {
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
    blockers: closures.map(({ order, ...blocker }) => ({ ...blocker, options: order })),
    sandboxPaths: enclosure,
    turn: turn && { ...turn, pausing: turn.pausing ? FOR_A_BUDGET : undefined },
    conflicts: conflicts && {
      withTarget: conflicts.some((name) => name === target),
      sessionIds: conflicts.flatMap((name) => (name !== target && idsByName.get(name)) || []),
    },
  };
}
