import { availableParallelism, loadavg } from "node:os";
import { assertMayEnrol } from "../../authority/actors.js";
import { existingFolder, realLocation } from "../../hub/folders.js";
import { checkHarness } from "../../hub/harness-check.js";
import type { daemonMethods } from "../../protocol/methods/daemon.js";
import { describeMethods } from "../../protocol/methods/index.js";
import { VERSION } from "../../protocol/version.js";
import { type Handlers, startRequest } from "./handler.js";

/** `_acpmux/mcp` is served where the dispatcher is at hand. */
export const daemonHandlers: Handlers<Exclude<keyof typeof daemonMethods, "_acpmux/mcp">> = {
  "_acpmux/status": (_params, { hub, daemon, actor }) => ({
    pid: process.pid,
    version: VERSION,
    home: hub.home.dir,
    socket: hub.home.socket,
    webUrl: daemon.webUrl,
    startedAt: daemon.startedAt,
    standIn: daemon.standIn,
    keeperPid: hub.keeper.pid,
    sessions: hub.sessions.size,
    agents: hub.agents.count,
    load: loadavg()[0] ?? 0,
    cores: availableParallelism(),
    fullAccess: actor.kind === "remote" ? (actor.device.fullAccess ?? false) : undefined,
    enrolled: hub.keys.enrolled,
    problems: [hub.config.problem, hub.store.committer.failure?.message].flatMap((problem) => problem ?? []),
  }),

  async "_acpmux/shutdown"({ endAgents = false }, { daemon }) {
    await daemon.shutdown(endAgents);
    return {};
  },

  "_acpmux/schema": () => ({ methods: describeMethods() }),

  "_acpmux/harnesses": (_params, { hub, actor, connection }) => ({
    harnesses: hub.catalog.list(actor.kind === "session" ? actor.session.environment : (connection.env ?? process.env)),
  }),

  "_acpmux/harness/check": ({ harness }, call) => checkHarness(call.hub, startRequest(call, { harness })),

  "_acpmux/settings/list": (_params, { hub }) => ({ settings: hub.world.list() }),
  "_acpmux/settings/get": ({ key }, { hub }) => hub.world.get(key),
  "_acpmux/settings/set": ({ key, value }, { hub }) => hub.world.set(key, value),

  async "_acpmux/person/setup"({ passphrase, endAgents }, { hub: { agents, keys }, actor }) {
    if (endAgents && !keys.enrolled) await agents.endAll("the person set a passphrase");
    await keys.setPassphrase(passphrase, () => assertMayEnrol(actor, keys.enrolled, agents.count));
    return {};
  },

  async "_acpmux/person/unlock"({ passphrase, seconds }, { hub, daemon, connection }) {
    const unlocked = await hub.keys.unlock(passphrase, seconds);
    daemon.hosts.unlocked(connection.env);
    return unlocked;
  },

  "_acpmux/person/lock"(_params, { hub, connection }) {
    hub.keys.revoke(({ hash, source }) => source === "unlock" && hash === connection.keyHash);
    return {};
  },

  "_acpmux/trust/list": (_params, { hub }) => ({ folders: hub.trust.list() }),

  "_acpmux/trust/add"({ folder }, { hub }) {
    hub.trustGate.trust(existingFolder(folder));
    return { folders: hub.trust.list() };
  },

  "_acpmux/trust/remove"({ folder }, { hub }) {
    hub.trust.remove(realLocation(folder, "/") ?? folder);
    return { folders: hub.trust.list() };
  },
};
