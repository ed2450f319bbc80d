import { Agents } from "./agent/agents.js";
import { Background } from "./agent/background.js";
import { Capacity } from "./agent/capacity.js";
import { IdleTimeouts } from "./agent/idle-timeouts.js";
import { InPlace } from "./agent/in-place.js";
import { Launcher } from "./agent/launcher.js";
import { Metering } from "./agent/metering.js";
import { keepModeFiles } from "./agent/mode-files.js";
import { ModeGuard } from "./agent/mode-guard.js";
import { Placement } from "./agent/placement.js";
import { Sandboxes } from "./agent/sandboxes.js";
import { Checkpoints } from "./checkouts/checkpoints.js";
import { Checks } from "./checkouts/checks.js";
import { Diffs } from "./checkouts/diffs.js";
import { Lands } from "./checkouts/lands.js";
import { Leftovers } from "./checkouts/leftovers.js";
import { ProjectCommands } from "./checkouts/project-commands.js";
import { Rewinds } from "./checkouts/rewinds.js";
import { Setups } from "./checkouts/setups.js";
import { Syncs } from "./checkouts/syncs.js";
import type { EventQueue } from "./events.js";
import { Levels } from "./levels/levels.js";
import { ModeWatch } from "./levels/mode-watch.js";
import { Options } from "./levels/options.js";
import { watchActivity } from "./reactions/activity.js";
import { Notifier } from "./reactions/notifier.js";
import { Removals } from "./reactions/removals.js";
import { Search } from "./reactions/search.js";
import { Spending } from "./reactions/spending.js";
import { UsageCounter } from "./reactions/usage.js";
import { Network } from "./requests/network.js";
import { Requests } from "./requests/requests.js";
import type { Services } from "./services.js";
import { Backlogs } from "./team/backlogs.js";
import { Budgets } from "./team/budgets.js";
import { Conversations } from "./team/conversations.js";
import { Discards } from "./team/discards.js";
import { Reviews } from "./team/reviews.js";
import { Shells } from "./team/shells.js";
import { Starts } from "./team/starts.js";
import { Stops } from "./team/stops.js";
import { Tasks } from "./team/tasks.js";
import { TicketLine } from "./team/ticket-line.js";
import { Tickets } from "./team/tickets.js";
import { Tidying } from "./team/tidying.js";
import { TrustGate } from "./team/trust-gate.js";
import { Waits } from "./team/waits.js";
import { Wakes } from "./team/wakes.js";
import { FallbackMove } from "./turns/fallback-move.js";
import { Fallbacks } from "./turns/fallbacks.js";
import { PromptQueue } from "./turns/prompt-queue.js";
import { Retries } from "./turns/retries.js";
import { Steering } from "./turns/steering.js";
import { Turns } from "./turns/turns.js";

export type Parts = ReturnType<typeof buildParts>;

/** Makes the hub's parts. Each is given only parts that were made before it, and hears of later ones by events. */
export function buildParts(services: Services, events: EventQueue) {
  const { devices, keeper, sessions, store } = services;
  const sandboxes = new Sandboxes(services);

  const agents = new Agents(services, keeper, events);
  const metering = new Metering(services, agents, events);
  const placement = new Placement(services, agents);
  const launcher = new Launcher(services, agents, { metering, placement, sandboxes });
  const capacity = new Capacity(services, agents, launcher);
  const guard = new ModeGuard(services, agents);
  const idleTimeouts = new IdleTimeouts(services, agents);
  const background = new Background(services);
  const modeFiles = keepModeFiles(services);

  const levels = new Levels(services, guard);
  const options = new Options(services, launcher, levels);
  const modeWatch = new ModeWatch(services, guard, levels);

  const requests = new Requests(services, levels);

  const network = new Network(services, { levels, requests, sandboxes });
  const queue = new PromptQueue(services, devices);
  const retries = new Retries(services);
  const turns = new Turns(services, { agents, capacity, metering, placement, queue, requests, retries });

  const inPlace = new InPlace(services, agents);
  turns.beforeEachTurn((session) => inPlace.beforeTurn(session));
  const steering = new Steering(services, { queue, turns });
  const fallbacks = new Fallbacks(services, new FallbackMove(services, { agents, guard, sandboxes }), turns);

  const projectCommands = new ProjectCommands(services, sandboxes, metering, placement);
  const diffs = new Diffs(services);
  const leftovers = new Leftovers(services);
  const setups = new Setups(services, { agents, leftovers, projectCommands, requests, sandboxes, turns });
  launcher.inEachJob((session) => setups.inNewJob(session));
  const checks = new Checks(services, projectCommands, sandboxes);
  const lands = new Lands(services, { agents, checks, projectCommands, requests, turns });
  const syncs = new Syncs(services, { diffs, requests });

  const checkpoints = new Checkpoints(services, turns);
  turns.beforeEachTurn((session) => checkpoints.beforeTurn(session));
  const rewinds = new Rewinds(services, { agents, checkpoints, guard, turns });

  const stops = new Stops(services, { agents, projectCommands, lands, leftovers, queue, requests, turns });
  const discards = new Discards(services, { requests, stops });
  const budgets = new Budgets(services, { agents, metering, requests, turns });
  const starts = new Starts(services, { capacity, fallbacks, requests, sandboxes, setups, stops, turns });
  const reviews = new Reviews(services, { agents, starts, stops, turns });
  const ticketLine = new TicketLine(services, lands);
  const tickets = new Tickets(services, { lands, line: ticketLine, queue, turns });
  const backlogs = new Backlogs(services, { line: ticketLine, queue, setups, starts, stops, tickets });
  const trustGate = new TrustGate(services, requests, turns);
  const conversations = new Conversations(services, { agents, launcher, starts, stops });
  const shells = new Shells(services, { projectCommands, starts, stops });
  const tasks = new Tasks(services, starts);
  const tidying = new Tidying(services, { queue, stops });
  const waits = new Waits(sessions, turns.slots, services.settings);
  const wakes = new Wakes(services, turns);

  const search = new Search(store, sessions);
  const notifier = new Notifier(services);
  const spending = new Spending(store);
  const usage = new UsageCounter(services, budgets, spending);
  const removals = new Removals(services, spending);
  const activity = watchActivity(services);

  return {
    ...{ sandboxes, agents, metering, placement, capacity, guard, idleTimeouts, background, modeFiles, inPlace },
    ...{ levels, options, modeWatch, requests, network },
    ...{ queue, retries, turns, slots: turns.slots, steering, fallbacks },
    ...{ projectCommands, checks, diffs, setups, lands, syncs, leftovers },
    ...{ stops, discards, budgets, starts, reviews, trustGate, conversations, shells, tasks, tidying, waits, wakes },
    ...{ checkpoints, rewinds },
    ...{ ticketLine, tickets, backlogs },
    ...{ search, notifier, spending, usage, removals, activity },
  };
}
