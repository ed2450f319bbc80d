import type { backlogMethods } from "../../protocol/methods/backlog.js";
import { type Handlers, startRequest } from "./handler.js";

export const backlogHandlers: Handlers<keyof typeof backlogMethods> = {
  "_acpmux/backlog": ({ text, parallel, dryRun, resume, ...params }, call) =>
    call.hub.commands.feedBacklog(call.actor, params.name, () => ({
      ...{ text, parallel, dryRun, resume },
      root: call.hub.sessions.all().find(({ name }) => name === params.name),
      start: { ...startRequest(call, params), name: params.name },
    })),
};
