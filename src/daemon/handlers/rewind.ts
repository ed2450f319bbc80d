import type { rewindMethods } from "../../protocol/methods/rewind.js";
import type { Handlers } from "./handler.js";

export const rewindHandlers: Handlers<keyof typeof rewindMethods> = {
  "_acpmux/checkpoints": ({ sessionId }, { hub }) => hub.views.checkpoints(hub.sessions.get(sessionId)),

  "_acpmux/rewind": ({ sessionId, ...point }, { hub, actor }) =>
    hub.commands.rewind(actor, hub.sessions.get(sessionId), point),
};
