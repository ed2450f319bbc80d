import type { Hub } from "../hub/hub.js";
import { rowOf } from "../hub/rows.js";
import type { Session } from "../hub/session.js";
import type { Changes } from "../protocol/events.js";
import type { Connection } from "./connection.js";

/** Returns the rows as they are, and sends what changes. While a client lags, each row waits once, not each change. */
export function watch(hub: Hub, connection: Connection, root: Session | undefined): Changes {
  const { sessions, tasks, store } = hub;
  const unsent = new Set<Session>();
  let tasksChanged = false;
  let waiting = false;

  const changesOf = (changed: Session[], withTasks: boolean): Changes => {
    const present = changed.filter((session) => sessions.has(session));
    return {
      sessions: present.map((session) => rowOf(session, hub.world)),
      prompts: hub.prompts.pending(present),
      removed: changed.filter((session) => !sessions.has(session)).map(({ id }) => id),
      tasks: withTasks ? tasks.list() : undefined,
    };
  };
  const send = () => {
    if (waiting || (unsent.size === 0 && !tasksChanged)) return;
    if (connection.outlet.congested()) {
      waiting = true;
      connection.outlet.whenDrained(() => {
        waiting = false;
        store.committer.afterCommit(send);
      });
      return;
    }
    connection.notify("_acpmux/changes", changesOf([...unsent], tasksChanged));
    unsent.clear();
    tasksChanged = false;
  };
  const onSessions = (changed: Set<Session>) => {
    for (const session of changed) if (!root || session.isWithin(root)) unsent.add(session);
    send();
  };
  const onTasks = () => {
    tasksChanged = true;
    store.committer.afterCommit(send);
  };

  sessions.on("changed", onSessions);
  tasks.on("changed", onTasks);
  connection.keep("watch", () => {
    sessions.off("changed", onSessions);
    tasks.off("changed", onTasks);
  });
  return changesOf(root ? root.subtree() : sessions.all(), true);
}
