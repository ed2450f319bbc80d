import type { deviceMethods } from "../../protocol/methods/devices.js";
import type { Handlers } from "./handler.js";

export const deviceHandlers: Handlers<keyof typeof deviceMethods> = {
  "_acpmux/device/invite"({ name, seconds }, { hub, daemon }) {
    const { code, expiresAt } = hub.devices.invite("browser", name, seconds);
    // In the fragment, which a browser sends to no server and puts in no Referer.
    return { link: `${daemon.webUrl}#pair=${code}`, expiresAt };
  },

  "_acpmux/device/pair"({ code, name }, { hub, connection }) {
    const key = hub.devices.accept(code, name);
    const replaced = connection.keyHash;
    // First, or revoking the old key would close this connection before it has the new one.
    connection.keyHash = undefined;
    hub.keys.revoke(({ hash, source }) => source === "pairing" && hash === replaced);
    return { key };
  },

  "_acpmux/device/list": (_params, { hub, connection }) => ({ devices: hub.devices.list(connection.keyHash) }),
  "_acpmux/device/remove": ({ device }, { hub }) => hub.devices.remove(device),
};
