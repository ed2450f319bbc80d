import { randomUUID } from "node:crypto";
import { assertMaySend } from "../../authority/actors.js";
import { modelIds } from "../../harness/offer.js";
import { knownModes } from "../../hub/agent-controls.js";
import { rowOf } from "../../hub/rows.js";
import { attribution } from "../../hub/sessions.js";
import { lastReply } from "../../hub/transcript.js";
import { LIMITS } from "../../protocol/limits.js";
import type { sessionMethods } from "../../protocol/methods/sessions.js";
import { follow, withWholeMessages } from "../follow.js";
import { drivable, type Handlers, namesAnAuthor, startRequest } from "./handler.js";
import type { OverviewMethod } from "./overview.js";

export const sessionHandlers: Handlers<Exclude<keyof typeof sessionMethods, OverviewMethod | "_acpmux/dispatch">> = {
  async "_acpmux/start"(params, call) {
    const { fork, prompt, promptId, idempotencyKey } = params;
    const session = await call.hub.starts.start({
      ...startRequest(call, params),
      fork,
      prompt,
      promptId,
      idempotencyKey,
    });
    return rowOf(session, call.hub.world);
  },

  "_acpmux/send"({ sessionId, prompt, promptId }, call) {
    const { hub, actor } = call;
    const session = drivable(call, sessionId);
    assertMaySend(actor, session, session.record.stoppedBy, hub.world);
    return {
      ...hub.turns.submit(session, prompt, attribution(actor), promptId ?? randomUUID()),
      sessionId: session.id,
      name: session.name,
    };
  },

  async "_acpmux/stop"({ sessionId }, { hub, actor }) {
    const session = hub.sessions.get(sessionId);
    await hub.stops.stop(actor, session);
    return rowOf(session, hub.world);
  },

  "_acpmux/info"({ sessionId }, { hub }) {
    const session = hub.sessions.get(sessionId);
    const offer = hub.sessions.offerOf(session);
    const modes = knownModes(session, offer);
    return { ...rowOf(session, hub.world), rules: session.level.rules, modes, models: modelIds(offer) };
  },

  "_acpmux/last"({ sessionId }, { hub, actor }) {
    const session = hub.sessions.get(sessionId);
    if (actor.kind === "session") hub.wakes.seen(actor.session, [session]);
    return { sessionId: session.id, text: lastReply(hub.journal, session) };
  },

  "_acpmux/events"({ sessionId, afterSeq, beforeSeq, limit = LIMITS.pageEvents }, { hub, connection }) {
    const { log } = hub.sessions.get(sessionId).record;
    const page = hub.journal.page(log, { afterSeq, beforeSeq, limit, newest: afterSeq === undefined });
    return connection.isAgent ? { ...page, events: withWholeMessages(page.events) } : page;
  },

  "_acpmux/attach"(params, { hub, actor, connection }) {
    const session = hub.sessions.get(params.sessionId);
    const { id: sessionId, record } = session;
    const afterSeq = params.afterSeq ?? hub.journal.committedSeq(record.log);
    const stop = follow(hub.journal, session, afterSeq, connection, (event) => {
      connection.notify("_acpmux/event", { sessionId, event });
      const isLatest = event.kind === "turn_result" && event.promptId === record.lastTurn?.promptId;
      if (isLatest && actor.kind === "session") hub.wakes.seen(actor.session, [session]);
    });
    connection.keep(`attach ${sessionId}`, stop);
    return { sessionId, afterSeq };
  },

  "_acpmux/detach"({ sessionId }, { hub, connection }) {
    connection.keep(`attach ${hub.sessions.get(sessionId).id}`, undefined);
    return {};
  },

  "_acpmux/permission_respond"({ sessionId, answeredBy, _meta, ...reply }, { hub, actor, connection }) {
    const session = hub.sessions.get(sessionId);
    const claimsAuthor = namesAnAuthor({ answeredBy, _meta });
    hub.prompts.settle(session, { ...reply, actor, opener: connection.isOpenerOf(session), claimsAuthor });
    return {};
  },

  async "_acpmux/set_policy"({ sessionId, policy, tree }, { hub, actor }) {
    const session = hub.sessions.get(sessionId);
    await hub.levels.setPolicy(actor, session, policy, tree);
    return rowOf(session, hub.world);
  },

  async "_acpmux/set_mode"({ sessionId, mode, tree }, { hub, actor, connection }) {
    const session = hub.sessions.get(sessionId);
    await hub.levels.setMode(actor, session, mode, { tree, opener: connection.isOpenerOf(session) });
    return rowOf(session, hub.world);
  },

  async "_acpmux/set_model"({ sessionId, model }, call) {
    const { hub } = call;
    const session = drivable(call, sessionId);
    await hub.options.setModel(session, model);
    return rowOf(session, hub.world);
  },

  async "_acpmux/set_rules"({ sessionId, rules }, { hub, actor }) {
    const session = hub.sessions.get(sessionId);
    await hub.levels.setRules(actor, session, rules);
    return { rules: session.level.rules };
  },

  "_acpmux/rename"({ sessionId, name }, call) {
    const { hub } = call;
    const session = drivable(call, sessionId);
    hub.sessions.rename(session, name);
    return rowOf(session, hub.world);
  },

  "_acpmux/remove": ({ sessionId }, call) => call.hub.stops.remove(call.actor, drivable(call, sessionId)),

  "_acpmux/audit"({ sessionId, limit = 200 }, { hub }) {
    const scope = sessionId === undefined ? hub.sessions.all() : hub.sessions.get(sessionId).subtree();
    const byLog = new Map(scope.map((session) => [session.record.log, session]));
    const entries = hub.journal
      .audit(sessionId === undefined ? undefined : [...byLog.keys()], limit)
      .flatMap(({ log, event }) => {
        const session = byLog.get(log);
        return session ? [{ sessionId: session.id, name: session.name, event }] : [];
      });
    return { entries };
  },
};
