import { AcpmuxError } from "../../protocol/errors.js";
import type { sandboxMethods } from "../../protocol/methods/sandboxes.js";
import { type Handlers, startRequest } from "./handler.js";
import { changing } from "./sessions.js";

export const sandboxHandlers: Handlers<keyof typeof sandboxMethods> = {
  "_acpmux/set_sandbox": changing((session, { hosts, write }, { hub, actor }) =>
    hub.commands.setGrants(actor, session, { hosts, write }),
  ),

  async "_acpmux/sandbox/probe"(_params, { hub, connection }) {
    await hub.views.assertSandboxWorks(connection.env ?? process.env);
    return {};
  },

  "_acpmux/sandbox/forward"({ sessionId }, { hub }) {
    const session = hub.sessions.get(sessionId);
    if (session.level.sandbox) return { socket: hub.views.forwardSocket(session) };
    throw new AcpmuxError(
      "request.invalid",
      `${session.name} is not sandboxed, so its ports are this machine's already.`,
    );
  },

  async "_acpmux/sandbox/open"({ pid, refuseAll, ...params }, call) {
    const request = startRequest(call, { ...params, policy: refuseAll ? "deny-all" : undefined });
    return call.hub.views.row(await call.hub.commands.openShell(call.actor, request, pid));
  },

  "_acpmux/sandbox/command": ({ sessionId, argv, asAgent }, { hub }) =>
    hub.commands.shellCommand(hub.sessions.get(sessionId), argv, asAgent),

  "_acpmux/sandbox/enter"(proof, { connection }) {
    connection.enterSandbox(proof);
    return {};
  },

  "_acpmux/sandbox/reach": async ({ host, port, refused, ...proof }, { hub, actor }) => ({
    refusal: await hub.commands.reach(actor, proof, { host, port }, refused),
  }),

  "_acpmux/sandbox/exchange": async ({ isTurnOver, ...proof }, { hub, actor }) => ({
    isAlike: await hub.commands.exchange(actor, proof, isTurnOver),
  }),
};
