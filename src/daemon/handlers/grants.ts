import type { grantMethods } from "../../protocol/methods/grants.js";
import type { Handlers } from "./handler.js";

export const grantHandlers: Handlers<keyof typeof grantMethods> = {
  "_acpmux/grants/list": async ({ folder }, { hub }) => ({ grants: await hub.views.grants(folder) }),

  async "_acpmux/grants/add"({ folder, rules, hosts }, { hub, actor }) {
    await hub.commands.remember(actor, folder, { rules, hosts });
    return {};
  },

  async "_acpmux/grants/remove"({ scope, grants }, { hub, actor }) {
    await hub.commands.forget(actor, scope, grants);
    return {};
  },
};
