import type { steeringMethods } from "../../protocol/methods/steering.js";
import type { Handlers } from "./handler.js";
import { startRequest } from "./handler.js";

export const steeringHandlers: Handlers<keyof typeof steeringMethods> = {
  "_acpmux/queue": ({ sessionId }, { hub }) => ({ queue: hub.views.queue(hub.sessions.get(sessionId)) }),

  "_acpmux/queue/edit"({ sessionId, promptId, prompt }, { hub, actor }) {
    hub.commands.editQueued(actor, hub.sessions.get(sessionId), promptId, prompt);
    return {};
  },

  "_acpmux/queue/hold"({ sessionId, promptId, held }, { hub, actor }) {
    hub.commands.holdQueued(actor, hub.sessions.get(sessionId), promptId, held);
    return {};
  },

  "_acpmux/complete": async ({ sessionId, word }, { hub }) => ({
    completions: await hub.views.completions(hub.sessions.get(sessionId), word),
  }),

  "_acpmux/conversations": ({ cwd, harness }, call) =>
    call.hub.commands.listConversations(call.actor, startRequest(call, { harness }), cwd),

  "_acpmux/import": async ({ nativeId, ...params }, call) =>
    call.hub.views.row(await call.hub.commands.importConversation(call.actor, startRequest(call, params), nativeId)),

  "_acpmux/terminal/open": ({ sessionId, pid }, { hub, actor }) =>
    hub.commands.openInTerminal(actor, hub.sessions.get(sessionId), pid),

  "_acpmux/terminal/close": async ({ sessionId }, { hub, actor }) => ({
    prompts: await hub.commands.takeBack(actor, hub.sessions.get(sessionId)),
  }),
};
