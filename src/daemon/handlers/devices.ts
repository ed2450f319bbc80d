import { mayServePage } from "../../authority/web.js";
import type { deviceMethods } from "../../protocol/methods/devices.js";
import { allowedHostNames } from "../../protocol/settings.js";
import type { Handlers } from "./handler.js";

export const deviceHandlers: Handlers<keyof typeof deviceMethods> = {
  "_acpmux/device/invite"({ seconds, url, ...terms }, { hub, daemon }) {
    const page = new URL(url ?? daemon.webUrl);
    const allowed = allowedHostNames(hub.views.settings.current);
    if (url && !mayServePage({ host: page.host }, allowed))
      hub.commands.setSetting("web.allowedHosts", [...allowed, page.hostname].join(","));
    const { code, expiresAt } = hub.commands.devices.invite(terms, seconds);
    // In the fragment, which a browser sends to no server and puts in no Referer.
    page.hash = `pair=${code}`;
    return { link: page.href, expiresAt };
  },

  "_acpmux/device/pair"({ code, name }, { hub, connection }) {
    const key = hub.commands.devices.accept(code, name);
    const replaced = connection.keyHash;
    // First, or revoking the old key would close this connection before it has the new one.
    connection.keyHash = undefined;
    hub.commands.revokeKeys(({ hash, source }) => source === "pairing" && hash === replaced);
    return { key };
  },

  "_acpmux/device/list": (_params, { hub, connection }) => ({ devices: hub.views.devices(connection.keyHash) }),
  "_acpmux/device/set": ({ device, fullAccess }, { hub }) => hub.commands.devices.setFullAccess(device, fullAccess),
  "_acpmux/device/remove": ({ device }, { hub }) => hub.commands.devices.remove(device),
};
