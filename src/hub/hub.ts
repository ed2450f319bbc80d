import { KeeperLink } from "../keeper/link.js";
import type { Store } from "../store/store.js";
import type { Home } from "../system/home.js";
import { AgentControls } from "./agent-controls.js";
import { Agents } from "./agents.js";
import { Catalog } from "./catalog.js";
import { ConfigFile } from "./config.js";
import { Devices } from "./devices.js";
import { Keys } from "./keys.js";
import { Launcher } from "./launcher.js";
import { Levels } from "./levels.js";
import { ModeGuard } from "./mode-guard.js";
import { Notifier } from "./notifier.js";
import { Options } from "./options.js";
import { Prompts } from "./prompts.js";
import { Search } from "./search.js";
import { Sessions } from "./sessions.js";
import { UserSettings } from "./settings.js";
import { Starts } from "./starts.js";
import { Stops } from "./stops.js";
import { Tasks } from "./tasks.js";
import { TrustedFolders } from "./trust.js";
import { TrustGate } from "./trust-gate.js";
import { Turns } from "./turns.js";
import { meterUsage } from "./usage.js";
import { Vitals } from "./vitals.js";
import { Waits } from "./waits.js";
import { Wakes } from "./wakes.js";
import { Worktrees } from "./worktrees.js";

export type Hub = Awaited<ReturnType<typeof openHub>>;

/** Builds the live state and takes up what the last daemon left. Each part knows only those made before it. */
export async function openHub(home: Home, store: Store, revive: string[]) {
  const { journal } = store;
  const keeper = new KeeperLink(store, home, revive);
  const config = new ConfigFile(home.config, store, await keeper.isKeeperRunning());
  const world = new UserSettings(store, config);
  const keys = new Keys(store);
  const devices = new Devices(keys);
  const trust = new TrustedFolders(store);
  const catalog = new Catalog(config, home);
  const worktrees = new Worktrees(home);
  const sessions = new Sessions(store, catalog);
  const agents = new Agents(keeper, sessions, journal);
  const controls = new AgentControls(sessions, config);
  const guard = new ModeGuard(agents, controls, sessions);
  const levels = new Levels(sessions, guard, world);
  const launcher = new Launcher({ agents, catalog, config, controls, home, keeper, levels, sessions });
  const options = new Options(sessions, controls, launcher, levels);
  const prompts = new Prompts({ agents, config, home, levels, sessions, store, world });
  const turns = new Turns({ agents, config, guard, launcher, prompts, sessions, store, world });
  const stops = new Stops({ agents, prompts, sessions, turns, worktrees });
  const trustGate = new TrustGate(trust, prompts, sessions, turns);
  const starts = new Starts({
    catalog,
    config,
    journal,
    launcher,
    levels,
    prompts,
    sessions,
    stops,
    trust,
    turns,
    world,
    worktrees,
  });
  const tasks = new Tasks(store, sessions, starts);
  const waits = new Waits(sessions, turns.slots);
  const wakes = new Wakes(sessions, turns, prompts);
  const search = new Search(store, sessions, turns);
  const notifier = new Notifier({ config, journal, prompts, tasks, turns, world });
  new Vitals(agents, sessions, config);
  meterUsage(agents, turns, sessions);

  await agents.recover();
  starts.recover();
  turns.resume();
  wakes.resume();

  return {
    ...{ home, config, store, journal, world, keys, trust, catalog, keeper, sessions, agents, options },
    ...{ levels, launcher, prompts, turns, stops, trustGate, starts, tasks, waits, wakes, devices, search, notifier },
  };
}
