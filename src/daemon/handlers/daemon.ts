import { availableParallelism, loadavg } from "node:os";
import { AcpmuxError } from "../../protocol/errors.js";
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
    keeperPid: hub.views.keeperPid(),
    sessions: hub.sessions.size,
    agents: hub.views.liveAgents(),
    load: loadavg()[0] ?? 0,
    cores: availableParallelism(),
    fullAccess: actor.kind === "remote" ? (actor.device.fullAccess ?? false) : undefined,
    enrolled: hub.keys.enrolled,
    problems: [hub.config.problem ?? [], hub.views.problems()].flat(),
  }),

  async "_acpmux/shutdown"({ endAgents = false }, { daemon }) {
    await daemon.shutdown(endAgents);
    return {};
  },

  "_acpmux/gc": ({ olderThanSeconds, dryRun }, { hub, actor }) => hub.commands.collect(actor, olderThanSeconds, dryRun),

  "_acpmux/schema": () => ({ methods: describeMethods() }),

  "_acpmux/harnesses": (_params, { hub, actor, connection }) => ({
    harnesses: hub.catalog.list(actor.kind === "session" ? actor.session.environment : (connection.env ?? process.env)),
  }),

  "_acpmux/harness/login"({ harness }, { hub, connection }) {
    const { argv, env, family } = hub.catalog.resolve(harness, connection.env ?? process.env);
    if (family.signIn) return { argv: [...hub.catalog.programOf(argv, family), ...family.signIn.args], env };
    throw new AcpmuxError("harness.failed", `acpmux does not know how ${harness} signs in. Use its own command.`);
  },
  "_acpmux/harness/check": ({ harness }, call) =>
    call.hub.commands.checkHarness(call.actor, startRequest(call, { harness })),

  "_acpmux/settings/list": (_params, { hub }) => ({ settings: hub.settings.list() }),
  "_acpmux/settings/get": ({ key }, { hub }) => hub.settings.get(key),
  "_acpmux/settings/set": ({ key, value }, { hub }) => hub.settings.set(key, value),

  async "_acpmux/person/setup"({ passphrase, endAgents = false }, { hub, actor }) {
    await hub.commands.setPassphrase(actor, passphrase, endAgents);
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

  "_acpmux/trust/list": (_params, { hub }) => ({ folders: hub.views.trustedFolders() }),

  async "_acpmux/trust/add"({ folder }, { hub, actor }) {
    await hub.commands.trustFolder(actor, folder);
    return { folders: hub.views.trustedFolders() };
  },

  async "_acpmux/trust/remove"({ folder }, { hub, actor }) {
    await hub.commands.distrustFolder(actor, folder);
    return { folders: hub.views.trustedFolders() };
  },
};
