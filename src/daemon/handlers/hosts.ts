import { linkRequired } from "../../authority/actors.js";
import { passphraseRequired } from "../../hosts/hosts.js";
import type { hostMethods } from "../../protocol/methods/hosts.js";
import type { Device } from "../../protocol/rows.js";
import { VERSION } from "../../protocol/version.js";
import { type Call, type Handlers, hostsInView } from "./handler.js";

/** `_acpmux/link/relay` is served where the dispatcher is at hand. */
export const hostHandlers: Handlers<Exclude<keyof typeof hostMethods, "_acpmux/link/relay">> = {
  async "_acpmux/host/add"(params, { daemon, connection }) {
    const host = await daemon.hosts.add(params, connection.env);
    await host.link.ready();
    return host.describe();
  },

  "_acpmux/host/list": async (_params, call) => ({
    hosts: await Promise.all(hostsInView(call).map((host) => host.describe())),
  }),

  async "_acpmux/host/set"({ name, fullAccess, passphrase }, { daemon }) {
    const host = daemon.hosts.get(name);
    await host.link.ready();
    if (fullAccess && passphrase === undefined) throw passphraseRequired(name);
    await host.link.call("_acpmux/link/set", { fullAccess, passphrase }, true);
    return host.describe();
  },

  "_acpmux/host/remove": async ({ name }, { daemon: { hosts } }) => ({ revoked: await hosts.remove(hosts.get(name)) }),

  "_acpmux/link/open"(_params, { connection }) {
    connection.becomeLink();
    return { version: VERSION };
  },

  async "_acpmux/link/pair"({ name, passphrase, fullAccess }, call) {
    await verifyOverLink(call, passphrase);
    return { key: call.hub.commands.devices.add({ kind: "host", fullAccess }, name) };
  },

  async "_acpmux/link/set"({ fullAccess, passphrase }, call) {
    if (fullAccess) await verifyOverLink(call, passphrase);
    call.hub.commands.devices.setFullAccess(deviceOf(call).id, fullAccess);
    return {};
  },

  "_acpmux/link/unpair"(_params, call) {
    call.hub.commands.devices.remove(deviceOf(call).id);
    return {};
  },
};

/** ssh has authenticated a link. Anyone can reach the dashboard's port, and must not get to guess there. */
async function verifyOverLink({ hub, connection }: Call, passphrase: string): Promise<void> {
  if (connection.transport !== "link") throw linkRequired();
  await hub.commands.verifyPassphrase(passphrase);
}

function deviceOf({ actor }: Call): Device {
  if (actor.kind !== "remote") throw linkRequired();
  return actor.device;
}
