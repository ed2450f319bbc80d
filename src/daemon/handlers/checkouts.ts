import { seesEveryTeam } from "../../authority/sandbox.js";
import { sessionOf } from "../../hub/commands.js";
import type { checkoutMethods } from "../../protocol/methods/checkouts.js";
import type { Landed } from "../../protocol/rows.js";
import type { Handlers } from "./handler.js";

export const checkoutHandlers: Handlers<keyof typeof checkoutMethods> = {
  "_acpmux/diff": ({ sessionId, paths, stat, landed }, { hub, actor }) =>
    hub.views.diff(hub.sessions.get(sessionId), {
      paths,
      withPatch: !stat,
      landed,
      mayShowFolder: seesEveryTeam(actor),
    }),

  "_acpmux/land"({ sessionId, without: named, ...options }, { hub, actor }) {
    const without = named?.length ? [...new Set(named.map((each) => hub.sessions.get(each).id))] : undefined;
    return hub.commands.land(actor, hub.sessions.get(sessionId), { ...options, without }) as Promise<Landed>;
  },

  "_acpmux/undo": ({ sessionId, check }, { hub, actor }) =>
    hub.commands.undo(actor, hub.sessions.get(sessionId), { check }),

  "_acpmux/land_all": ({ sessionIds, ...options }, { hub, actor }) =>
    hub.commands.landAll(
      actor,
      sessionIds.map((id) => () => hub.sessions.get(id)),
      options,
    ),

  "_acpmux/sync": ({ sessionId }, { hub, actor }) => hub.commands.sync(actor, hub.sessions.get(sessionId)),

  "_acpmux/branches": (_params, { hub, actor }) => hub.views.branches(sessionOf(actor)),

  "_acpmux/worktree/list": async (_params, { hub }) => ({ worktrees: await hub.views.worktrees() }),

  "_acpmux/worktree/gc": ({ force = false }, { hub, actor, connection }) =>
    hub.commands.collectWorktrees(actor, connection.env ?? process.env, force),
};
