import type { runnerMethods } from "../../protocol/methods/runners.js";
import type { Handlers } from "./handler.js";

export const runnerHandlers: Handlers<keyof typeof runnerMethods> = {
  "_acpmux/runners": (_params, { hub }) => ({ runners: hub.views.runners() }),

  "_acpmux/runner/check": ({ name }, { hub, actor, connection }) =>
    hub.commands.checkRunner(actor, name, connection.env ?? process.env, connection.closed),
};
