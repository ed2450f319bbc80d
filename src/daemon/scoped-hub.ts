import { sandboxedRoot, sees } from "../authority/sandbox.js";
import type { Hub, HubForHandlers } from "../hub/hub.js";
import type { Caller, Session } from "../hub/session/session.js";
import { AcpmuxError } from "../protocol/errors.js";

/** The hub as a sandboxed session has it: one in which there is no session outside its own tree. */
export function scopedHub(hub: Hub, actor: Caller): HubForHandlers {
  if (actor.kind !== "session" || !actor.session.level.sandbox) return hub;
  const root = sandboxedRoot<Session>(actor.session);
  const all = () => root.subtree();
  const get = (idOrName: string) => {
    const found = all().find(({ id, name }) => id === idOrName || name === idOrName);
    if (found) return found;
    throw new AcpmuxError(
      "session.not_found",
      `There is no session "${idOrName}" in this sandbox's team. \`acpmux ls\` lists those.`,
    );
  };
  const views = hub.viewsFor(actor);
  return {
    commands: hub.commands,
    sessions: { size: all().length, all, get, has: (session) => hub.sessions.has(session) && sees(actor, session) },
    views: {
      ...views,
      audit: (within, limit) => views.audit(within ?? root, limit),
      tasks: () => views.tasks().filter(({ sessionId }) => all().some(({ id }) => id === sessionId)),
      search: (query, options) => views.search(query, { ...options, among: all() }),
    },
  };
}
