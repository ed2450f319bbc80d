import { Catalog } from "../config/catalog.js";
import { ConfigFile } from "../config/config-file.js";
import { SettingsStore } from "../config/user-settings.js";
import { Devices } from "../identity/devices.js";
import { Keys } from "../identity/keys.js";
import { KeeperLink } from "../keeper/link.js";
import { AcpmuxError } from "../protocol/errors.js";
import { Bubblewrap } from "../sandbox/bubblewrap.js";
import { enclosureOfClone } from "../sandbox/enclosure.js";
import type { Store } from "../store/store.js";
import type { Home } from "../system/home.js";
import { LastingGrants } from "../workspace/lasting-grants.js";
import { TrustedFolders } from "../workspace/trust.js";
import { Worktrees } from "../workspace/worktrees.js";
import { writableBySandboxes } from "./agent/sandboxes.js";
import { commandsOf } from "./commands.js";
import { EventQueue } from "./events.js";
import type { Core } from "./parts.js";
import type { Notifier } from "./reactions/notifier.js";
import { buildRooms } from "./rooms.js";
import { Holds } from "./session/holds.js";
import { Sessions } from "./session/sessions.js";
import { viewsOf } from "./views.js";

export type Hub = Awaited<ReturnType<typeof openHub>>;

/**
 * Builds the live state and takes up what the last daemon left. What it returns is all that the daemon sees of the
 * hub: `commands` to change sessions, and the rest to read them.
 */
export async function openHub(home: Home, store: Store, revive: string[]) {
  const keeper = new KeeperLink(store, home, revive);
  const config = new ConfigFile(home.config, store, await keeper.isKeeperRunning());
  const settings = new SettingsStore(store, config);
  const catalog = new Catalog(config, home);
  const trust = new TrustedFolders(store);
  const keys = new Keys(store);
  const devices = new Devices(keys);
  const events = new EventQueue();
  const sessions = new Sessions(store, catalog, events);
  const bubblewrap = new Bubblewrap(
    home,
    () => writableBySandboxes(home, sessions.all()),
    () => config.current.sandbox.read,
  );
  const worktrees = new Worktrees(
    home,
    store,
    (worktree, env) => (argv, variables) =>
      bubblewrap.offline({ env, enclosure: enclosureOfClone(worktree) }, argv, variables),
  );
  const core: Core = {
    grants: new LastingGrants(store),
    bubblewrap,
    worktrees,
    home,
    store,
    config,
    settings,
    catalog,
    trust,
    events,
    sessions,
    holds: new Holds(sessions, settings),
  };
  const rooms = buildRooms(core, keeper, devices);

  settings.on("changed", () => {
    // Any row may show a policy that follows the default.
    for (const session of sessions.all()) sessions.touch(session);
    events.emit("settings_changed", {});
  });
  await rooms.agents.recover();
  rooms.starts.recover();
  rooms.turns.resume();
  rooms.capacity.resume();
  rooms.wakes.resume();
  rooms.setups.resume();
  rooms.lands.resume();
  void worktrees.recover();
  await rooms.sandboxes.recover();

  return {
    ...{ home, store, config, settings, catalog, keys, devices },
    commands: commandsOf(core, rooms, keys),
    views: viewsOf(core, rooms, keeper),
    sessions: sessions as Pick<Sessions, "size" | "all" | "get" | "has">,
    events: events as Pick<EventQueue, "on">,
    notifier: rooms.notifier as Pick<Notifier, "requestWaits">,

    /** Refuses work before any of it is done, if it could not be saved or could not reach an agent. */
    assertCanWork(): void {
      const wasIdle = store.committer.probe();
      const problem = store.committer.problem ?? (wasIdle ? keeper.problem : undefined);
      if (problem) throw new AcpmuxError(problem.reason, `Nothing was done. ${problem.message}`);
    },
    /** Lets no more turns begin. Agents go on under the keeper, unless `endAgents`. */
    async drain(endAgents: boolean): Promise<void> {
      rooms.turns.pause();
      if (endAgents) await rooms.agents.endAll("the daemon was stopped with its agents");
    },

    async close({ forGood = true } = {}): Promise<void> {
      events.drain();
      store.committer.commit();
      if (forGood) await keeper.close();
    },
  };
}
