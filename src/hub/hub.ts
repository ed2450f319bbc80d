import { Catalog } from "../config/catalog.js";
import { ConfigFile } from "../config/config-file.js";
import { SettingsStore } from "../config/user-settings.js";
import { Devices } from "../identity/devices.js";
import { Keys } from "../identity/keys.js";
import { KeeperLink } from "../keeper/link.js";
import { LocalMachine } from "../machine/local.js";
import { Runners } from "../machine/runners.js";
import { AcpmuxError } from "../protocol/errors.js";
import { pathsOfClone } from "../sandbox/sandbox-paths.js";
import type { Store } from "../store/store.js";
import type { Home } from "../system/home.js";
import { WritablePlaces } from "../system/writable-places.js";
import { LastingGrants } from "../workspace/lasting-grants.js";
import { TrustedFolders } from "../workspace/trust.js";
import { Worktrees } from "../workspace/worktrees.js";
import { commandsOf } from "./commands.js";
import { EventQueue } from "./events.js";
import { recoverParts, subscribeParts } from "./order.js";
import { buildParts } from "./parts.js";
import type { Notifier } from "./reactions/notifier.js";
import type { Services } from "./services.js";
import { Holds } from "./session/holds.js";
import type { Caller } from "./session/session.js";
import { Sessions } from "./session/sessions.js";
import { viewsOf } from "./views.js";

export type Hub = Awaited<ReturnType<typeof openHub>>;

/** All that a handler has of the hub: `commands` to change things, `sessions` to name them by, and `views` to read. */
export type HubForHandlers = Pick<Hub, "commands" | "sessions" | "views">;

/** Builds the live state and takes up what the last daemon left. */
export async function openHub(home: Home, store: Store, revive: string[]) {
  const keeper = new KeeperLink(store, home, revive);
  const config = new ConfigFile(home.config, store, await keeper.isKeeperRunning());
  const settings = new SettingsStore(store, config);
  const writable = new WritablePlaces(home);
  const catalog = new Catalog(config, home, writable);
  const trust = new TrustedFolders(store);
  const keys = new Keys(store);
  const devices = new Devices(keys);
  const events = new EventQueue();
  const sessions = new Sessions(store, catalog, events);
  const configured = () => config.current;
  const machine: LocalMachine = new LocalMachine(home, writable, configured, (root, shell) =>
    runners.inTurn(root, shell),
  );
  const runners = new Runners(home, machine, configured);
  const worktrees = new Worktrees(home, store, {
    git: (folder, env, clone) => machine.git(folder, env, clone && pathsOfClone(clone)),
    end: (marker) => machine.end(marker),
  });
  const services: Services = {
    grants: new LastingGrants(store),
    machine,
    runners,
    writable,
    runForPerson: machine.runForPerson.bind(machine),
    worktrees,
    home,
    store,
    config,
    settings,
    catalog,
    trust,
    keys,
    devices,
    keeper,
    events,
    sessions,
    holds: new Holds(sessions, settings),
  };
  const parts = buildParts(services, events);
  subscribeParts(events, parts);

  settings.on("changed", () => {
    // Any row may show a policy that follows the default.
    for (const session of sessions.all()) sessions.touch(session);
    events.emit("settings_changed", {});
  });
  config.on("changed", () => events.emit("config_changed", {}));
  services.grants.on("changed", () => events.emit("grants_changed", {}));
  store.committer.onProblem = (problem) => events.emit("saving_failed", { problem });
  await recoverParts(events, parts);

  return {
    ...{ home, store, config, settings, catalog, keys, devices },
    commands: commandsOf(services, parts),
    views: viewsOf(services, parts),
    viewsFor: (viewer: Caller) => viewsOf(services, parts, viewer),
    sessions: sessions as Pick<Sessions, "size" | "all" | "get" | "has">,
    notifier: parts.notifier as Pick<Notifier, "requestWaits">,

    /** Refuses work before any of it is done, if it could not be saved or could not reach an agent. */
    assertCanWork(): void {
      const wasIdle = store.committer.probe();
      const problem = store.committer.problem ?? (wasIdle ? keeper.problem : undefined);
      if (problem) throw new AcpmuxError(problem.reason, `Nothing was done. ${problem.message}`);
    },
    /** Lets no more turns begin. Agents go on under the keeper, unless `endAgents`. */
    async drain(endAgents: boolean): Promise<void> {
      parts.turns.pause();
      if (!endAgents) return;
      await parts.agents.endAll("the daemon was stopped with its agents");
      await parts.projectCommands.endAll();
    },

    async close({ forGood = true } = {}): Promise<void> {
      await events.settled();
      if (forGood) await parts.metering.leave();
      await events.settled();
      store.committer.commit();
      if (forGood) await keeper.close();
    },
  };
}
