import type { Devices } from "../identity/devices.js";
import type { KeeperLink } from "../keeper/link.js";
import { Worktrees } from "../workspace/worktrees.js";
import { Agents } from "./agent/agents.js";
import { Background } from "./agent/background.js";
import { IdleTimeouts } from "./agent/idle-timeouts.js";
import { Launcher } from "./agent/launcher.js";
import { keepModeFiles } from "./agent/mode-files.js";
import { ModeGuard } from "./agent/mode-guard.js";
import { Levels } from "./levels/levels.js";
import { ModeWatch } from "./levels/mode-watch.js";
import { Options } from "./levels/options.js";
import type { Core } from "./parts.js";
import { Notifier } from "./reactions/notifier.js";
import { Search } from "./reactions/search.js";
import { Meter } from "./reactions/usage.js";
import { Requests } from "./requests/requests.js";
import { Starts } from "./team/starts.js";
import { Stops } from "./team/stops.js";
import { Tasks } from "./team/tasks.js";
import { TrustGate } from "./team/trust-gate.js";
import { Waits } from "./team/waits.js";
import { Wakes } from "./team/wakes.js";
import { PromptQueue } from "./turns/prompt-queue.js";
import { Turns } from "./turns/turns.js";

export type Rooms = ReturnType<typeof buildRooms>;

/** Makes the hub's parts. Each is given only parts that were made before it, and hears of later ones by events. */
export function buildRooms(core: Core, keeper: KeeperLink, devices: Devices) {
  const { events, sessions, store } = core;
  const worktrees = new Worktrees(core.home);

  const agents = new Agents(core, keeper);
  const launcher = new Launcher(core, agents);
  const guard = new ModeGuard(core, agents);
  new IdleTimeouts(core, agents);
  new Background(core);
  keepModeFiles(core);

  const levels = new Levels(core, guard);
  const options = new Options(core, launcher, levels);
  new ModeWatch(core, guard, levels);

  const requests = new Requests(core, levels);

  const queue = new PromptQueue(core, devices);
  const turns = new Turns(core, { agents, launcher, queue, requests });

  const stops = new Stops(core, { agents, queue, requests, turns, worktrees });
  const starts = new Starts(core, { launcher, requests, stops, turns, worktrees });
  const trustGate = new TrustGate(core, requests, turns);
  const tasks = new Tasks(core, starts);
  const waits = new Waits(sessions, turns.slots);
  const wakes = new Wakes(sessions, turns, events);

  const search = new Search(store, sessions, events);
  const notifier = new Notifier(core);
  new Meter(core);

  return { agents, levels, options, requests, turns, stops, starts, trustGate, tasks, waits, wakes, search, notifier };
}
