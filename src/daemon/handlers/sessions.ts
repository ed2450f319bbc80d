import { randomUUID } from "node:crypto";
import type { Session } from "../../hub/session/session.js";
import { copyRules } from "../../protocol/levels.js";
import { LIMITS } from "../../protocol/limits.js";
import type { sessionMethods } from "../../protocol/methods/sessions.js";
import type { Row } from "../../protocol/rows.js";
import { follow, withWholeMessages } from "../follow.js";
import { type Call, type Handlers, namesAnAuthor, startRequest } from "./handler.js";
import type { OverviewMethod } from "./overview.js";

/** Runs a command on the session that `sessionId` names, and returns that session's row. */
export function changing<Params extends { sessionId: string }>(
  command: (session: Session, params: Params, call: Call) => unknown,
) {
  return async (params: Params, call: Call): Promise<Row> => {
    const session = call.hub.sessions.get(params.sessionId);
    await command(session, params, call);
    return call.hub.views.row(session);
  };
}

export const sessionHandlers: Handlers<Exclude<keyof typeof sessionMethods, OverviewMethod | "_acpmux/dispatch">> = {
  async "_acpmux/start"(params, call) {
    const { hub, actor } = call;
    const { fork, prompt, promptId, idempotencyKey } = params;
    return hub.views.row(
      await hub.commands.start(actor, { ...startRequest(call, params), fork, prompt, promptId, idempotencyKey }),
    );
  },

  "_acpmux/send"({ sessionId, prompt, literal, retry, now, promptId = randomUUID() }, { hub, actor, connection }) {
    const session = hub.sessions.get(sessionId);
    return {
      ...hub.commands.send(actor, session, prompt, { promptId, literal, retry, now, env: connection.env }),
      sessionId: session.id,
      name: session.name,
    };
  },

  "_acpmux/stop": changing((session, _params, { hub, actor }) => hub.commands.stop(actor, session)),

  async "_acpmux/info"({ sessionId }, { hub }) {
    const session = hub.sessions.get(sessionId);
    await hub.views.targetsSettled([session]);
    return hub.views.info(session);
  },

  "_acpmux/last"({ sessionId }, { hub, actor }) {
    const session = hub.sessions.get(sessionId);
    hub.commands.markSeen(actor, [session]);
    return { sessionId: session.id, text: hub.views.lastReply(session) };
  },

  "_acpmux/events"({ sessionId, afterSeq, beforeSeq, limit = LIMITS.pageEvents }, { hub, connection }) {
    const { journalId } = hub.sessions.get(sessionId).record;
    const page = hub.views.journal.page(journalId, { afterSeq, beforeSeq, limit, newest: afterSeq === undefined });
    return connection.isAgent ? { ...page, events: withWholeMessages(page.events) } : page;
  },

  "_acpmux/attach"(params, { hub, actor, connection }) {
    const { journal } = hub.views;
    const session = hub.sessions.get(params.sessionId);
    const { id: sessionId } = session;
    const afterSeq = params.afterSeq ?? journal.committedSeq(session.record.journalId);
    const stop = follow(journal, session, afterSeq, connection, (event) => {
      connection.notify("_acpmux/event", { sessionId, event });
      const isLatest = event.kind === "turn_result" && event.promptId === session.record.lastTurn?.promptId;
      if (isLatest) hub.commands.markSeen(actor, [session]);
    });
    connection.keep(`attach ${sessionId}`, stop);
    return { sessionId, afterSeq };
  },

  "_acpmux/detach"({ sessionId }, { hub, connection }) {
    connection.keep(`attach ${hub.sessions.get(sessionId).id}`, undefined);
    return {};
  },

  async "_acpmux/permission_respond"({ sessionId, answeredBy, _meta, ...reply }, { hub, actor }) {
    await hub.commands.decide(actor, hub.sessions.get(sessionId), {
      ...reply,
      claimsAuthor: namesAnAuthor({ answeredBy, _meta }),
    });
    return {};
  },

  "_acpmux/set_policy": changing((session, { policy, tree }, { hub, actor }) =>
    hub.commands.setPolicy(actor, session, policy, tree),
  ),

  "_acpmux/set_mode": changing((session, { mode, tree }, { hub, actor }) =>
    hub.commands.setMode(actor, session, mode, tree),
  ),

  "_acpmux/set_budget": changing((session, { budget }, { hub, actor }) =>
    hub.commands.setBudget(actor, session, budget),
  ),
  "_acpmux/set_level": async ({ sessionId, ...wanted }, { hub, actor }) => ({
    effects: await hub.commands.setLevel(actor, hub.sessions.get(sessionId), wanted),
  }),
  "_acpmux/set_effort": changing((session, { effort }, { hub, actor }) =>
    hub.commands.setEffort(actor, session, effort),
  ),
  "_acpmux/set_model": changing((session, { model }, { hub, actor }) => hub.commands.setModel(actor, session, model)),

  async "_acpmux/set_rules"({ sessionId, rules, tree }, { hub, actor }) {
    const session = hub.sessions.get(sessionId);
    await hub.commands.setRules(actor, session, rules, tree);
    return { rules: copyRules(session.level.rules), warnings: hub.views.ruleWarnings(session) };
  },

  "_acpmux/rename": changing((session, { name }, { hub, actor }) => hub.commands.rename(actor, session, name)),

  "_acpmux/remove": ({ sessionId, force }, { hub, actor }) =>
    hub.commands.remove(actor, hub.sessions.get(sessionId), force),

  "_acpmux/audit": ({ sessionId, limit = 200 }, { hub }) => ({
    entries: hub.views.audit(sessionId === undefined ? undefined : hub.sessions.get(sessionId), limit),
  }),
};
