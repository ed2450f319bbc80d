import type { Devices } from "../identity/devices.js";
import type { KeeperLink } from "../keeper/link.js";
import { Agents } from "./agent/agents.js";
import { Background } from "./agent/background.js";
import { Capacity } from "./agent/capacity.js";
import { IdleTimeouts } from "./agent/idle-timeouts.js";
import { Launcher } from "./agent/launcher.js";
import { keepModeFiles } from "./agent/mode-files.js";
import { ModeGuard } from "./agent/mode-guard.js";
import { Sandboxes } from "./agent/sandboxes.js";
import { Chores } from "./checkouts/chores.js";
import { Lands } from "./checkouts/lands.js";
import { Reviews } from "./checkouts/reviews.js";
import { Setups } from "./checkouts/setups.js";
import { Levels } from "./levels/levels.js";
import { ModeWatch } from "./levels/mode-watch.js";
import { Options } from "./levels/options.js";
import type { Core } from "./parts.js";
import { watchActivity } from "./reactions/activity.js";
import { Notifier } from "./reactions/notifier.js";
import { Search } from "./reactions/search.js";
import { Meter } from "./reactions/usage.js";
import { Network } from "./requests/network.js";
import { Requests } from "./requests/requests.js";
import { Budgets } from "./team/budgets.js";
import { Conversations } from "./team/conversations.js";
import { Starts } from "./team/starts.js";
import { Stops } from "./team/stops.js";
import { Tasks } from "./team/tasks.js";
import { Tidying } from "./team/tidying.js";
import { TrustGate } from "./team/trust-gate.js";
import { Waits } from "./team/waits.js";
import { Wakes } from "./team/wakes.js";
import { PromptQueue } from "./turns/prompt-queue.js";
import { Retries } from "./turns/retries.js";
import { Steering } from "./turns/steering.js";
import { Turns } from "./turns/turns.js";

export type Rooms = ReturnType<typeof buildRooms>;

/** Makes the hub's parts. Each is given only parts that were made before it, and hears of later ones by events. */
export function buildRooms(core: Core, keeper: KeeperLink, devices: Devices) {
  const { events, sessions, store } = core;
  const sandboxes = new Sandboxes(core);

  const agents = new Agents(core, keeper);
  const launcher = new Launcher(core, agents, sandboxes);
  const capacity = new Capacity(core, agents, launcher);
  const guard = new ModeGuard(core, agents);
  new IdleTimeouts(core, agents);
  new Background(core);
  keepModeFiles(core);

  const levels = new Levels(core, guard);
  const options = new Options(core, launcher, levels);
  new ModeWatch(core, guard, levels);

  const requests = new Requests(core, levels);

  const network = new Network(core, { levels, requests, sandboxes });
  const queue = new PromptQueue(core, devices);
  const turns = new Turns(core, { agents, capacity, queue, requests, retries: new Retries(core) });

  const steering = new Steering(core, { queue, requests, turns });

  const chores = new Chores(core, sandboxes);
  const reviews = new Reviews(core);
  const setups = new Setups(core, { agents, chores, requests, turns });
  const lands = new Lands(core, { agents, chores, requests, reviews, turns });

  const stops = new Stops(core, { agents, chores, lands, queue, requests, sandboxes, turns });
  const budgets = new Budgets(core, { agents, requests, turns });
  const starts = new Starts(core, { budgets, capacity, requests, sandboxes, setups, stops, turns });
  const trustGate = new TrustGate(core, requests, turns);
  const conversations = new Conversations(core, { agents, launcher, starts, stops });
  const tasks = new Tasks(core, starts);
  const tidying = new Tidying(core, { queue, stops });
  const waits = new Waits(sessions, turns.slots, core.settings);
  const wakes = new Wakes(core, turns);

  const search = new Search(store, sessions, events);
  const notifier = new Notifier(core);
  new Meter(core);
  watchActivity(core);

  return {
    ...{ agents, sandboxes, levels, options, requests, network, turns },
    ...{ queue, steering, conversations, budgets, capacity, chores, reviews, setups, lands },
    ...{ stops, starts, trustGate, tasks, tidying, waits, wakes, search, notifier },
  };
}
