import { assertMaySend, callerRequired } from "../../authority/actors.js";
import { assertMayConfigureLaunch } from "../../authority/start.js";
import { rowOf } from "../../hub/rows.js";
import { maskSecrets } from "../../hub/secrets.js";
import type { Session } from "../../hub/session.js";
import { attribution } from "../../hub/sessions.js";
import { lastReply } from "../../hub/transcript.js";
import { LIMITS } from "../../protocol/limits.js";
import type { subsessionMethods } from "../../protocol/methods/subsessions.js";
import type { Row } from "../../protocol/rows.js";
import { type Call, type Handlers, namesAnAuthor, startRequest } from "./handler.js";
import { sessionHandlers } from "./sessions.js";

export const subsessionHandlers: Handlers<keyof typeof subsessionMethods> = {
  async "_acpmux/subsession/start"(params, call) {
    const { hub, actor, callKey } = call;
    assertMayConfigureLaunch(actor, { env: params.env, mcpServers: params.mcpServers, meta: params._meta });
    const { prompt, name, harness, model, cwd, worktree, policy, mode, wake = true } = params;
    const request = startRequest(call, { name, harness, model, cwd, worktree, policy, mode, wake });
    return rowOf(await hub.starts.start({ ...request, prompt, idempotencyKey: callKey }), hub.world);
  },

  "_acpmux/subsession/list": (_params, call) => ({ sessions: show(call, callerOf(call).subtree().slice(1)) }),

  "_acpmux/subsession/get"({ sessionId }, call) {
    const { hub } = call;
    const session = hub.sessions.get(sessionId);
    hub.wakes.seen(callerOf(call), [session]);
    return { ...rowOf(session, hub.world), lastReply: endOf(lastReply(hub.journal, session)) };
  },

  async "_acpmux/subsession/wait"({ sessionIds = [], ...options }, call) {
    const { hub, connection } = call;
    const caller = callerOf(call);
    const named = sessionIds.map((id) => hub.sessions.get(id));
    const targets = named.length > 0 ? named : [...caller.children].filter((child) => !child.personStarted);
    const signal = call.cancelled ?? connection.closed;
    const timedOut = await hub.waits.forTeam(caller, targets, { ...options, signal });
    return { timedOut, sessions: signal.aborted ? [] : show(call, targets) };
  },

  "_acpmux/subsession/send"({ sessionId, text }, { hub, actor, callKey }) {
    const session = hub.sessions.get(sessionId);
    assertMaySend(actor, session, session.record.stoppedBy, hub.world);
    hub.turns.submit(session, text, attribution(actor), callKey);
    return rowOf(session, hub.world);
  },

  "_acpmux/subsession/stop": sessionHandlers["_acpmux/stop"],

  "_acpmux/subsession/answer"(params, { hub, actor, callKey }) {
    const { sessionId, permissionId, answers } = params;
    const session = hub.sessions.get(sessionId);
    const claimsAuthor = namesAnAuthor(params);
    hub.prompts.settle(session, { actor, opener: false, permissionId, answers, claimsAuthor, callKey });
    return rowOf(session, hub.world);
  },

  "_acpmux/subsession/suggest": ({ title, prompt }, call) => ({
    taskId: call.hub.tasks.suggest(callerOf(call), title, prompt, call.callKey),
  }),
};

function callerOf({ actor }: Call): Session {
  if (actor.kind !== "session") throw callerRequired(actor);
  return actor.session;
}

/** Rows for the caller, who is then not woken for what they say. */
function show(call: Call, sessions: Session[]): Row[] {
  call.hub.wakes.seen(callerOf(call), sessions);
  return sessions.map((session) => rowOf(session, call.hub.world));
}

/** Masked before it is cut, or the cut could leave the tail of a secret that no rule knows any more. */
function endOf(reply: string): string {
  const masked = maskSecrets(reply.slice(-5 * LIMITS.replyChars));
  if (masked.length <= LIMITS.replyChars && reply.length <= 5 * LIMITS.replyChars) return masked;
  return `[the start is cut; \`acpmux last\` prints it all]\n${masked.slice(-LIMITS.replyChars)}`;
}
