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
    home: hub.views.home.dir,
    socket: hub.views.home.socket,
    webUrl: daemon.webUrl,
    startedAt: daemon.startedAt,
    standIn: daemon.standIn,
    keeperPid: hub.views.keeperPid(),
    sessions: hub.sessions.size,
    agents: hub.views.liveAgents(),
    load: loadavg()[0] ?? 0,
    cores: availableParallelism(),
    fullAccess: actor.kind === "remote" ? (actor.device.fullAccess ?? false) : undefined,
    enrolled: hub.views.isEnrolled(),
    problems: [hub.views.configProblem() ?? [], hub.views.problems()].flat(),
  }),

  async "_acpmux/shutdown"({ endAgents = false }, { daemon }) {
    await daemon.shutdown(endAgents);
    return {};
  },

  "_acpmux/gc": ({ olderThanSeconds, dryRun }, { hub, actor }) => hub.commands.collect(actor, olderThanSeconds, dryRun),

  "_acpmux/schema": () => ({ methods: describeMethods() }),

  "_acpmux/harnesses": (_params, { hub, actor, connection }) => ({
    harnesses: hub.views.catalog.list(
      actor.kind === "session" ? actor.session.environment : (connection.env ?? process.env),
    ),
  }),

  "_acpmux/harness/login"({ harness }, { hub, connection }) {
    const { argv, env, family } = hub.views.catalog.resolve(harness, connection.env ?? process.env);
    if (family.signIn) return { argv: [...hub.views.catalog.programOf(argv, family), ...family.signIn.args], env };
    throw new AcpmuxError("harness.failed", `acpmux does not know how ${harness} signs in. Use its own command.`);
  },
  "_acpmux/harness/check": ({ harness }, call) =>
    call.hub.commands.checkHarness(call.actor, startRequest(call, { harness })),

  "_acpmux/settings/list": (_params, { hub }) => ({ settings: hub.views.settings.list() }),
  "_acpmux/settings/get": ({ key }, { hub }) => hub.views.settings.get(key),
  "_acpmux/settings/set": ({ key, value }, { hub }) => hub.commands.setSetting(key, value),

  async "_acpmux/person/setup"({ passphrase, endAgents = false }, { hub, actor }) {
    await hub.commands.setPassphrase(actor, passphrase, endAgents);
    return {};
  },

  async "_acpmux/person/unlock"({ passphrase, seconds }, { hub, daemon, connection }) {
    const unlocked = await hub.commands.unlock(passphrase, seconds);
    daemon.hosts.unlocked(connection.env);
    return unlocked;
  },

  "_acpmux/person/lock"(_params, { hub, connection }) {
    hub.commands.revokeKeys(({ hash, source }) => source === "unlock" && hash === connection.keyHash);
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
