/** The two orders that the hub depends on. The order in which `parts.ts` constructs the parts means nothing. */

import type { EventQueue, Subscriber } from "./events.js";
import type { Parts } from "./parts.js";

type PartsWith<Shape> = { [Name in keyof Parts]: Parts[Name] extends Shape ? Name : never }[keyof Parts];

/**
 * Every subscriber, in the order in which they hear of one event, with what it does. The type makes the list complete.
 * A client's watches and waits subscribe later, and so hear last.
 */
const SUBSCRIBERS: Record<PartsWith<Subscriber>, string> = {
  // What confines an agent changes first, before any request is judged or any turn begins at a new level.
  sandboxes: "tells each sandbox which hosts it may reach",
  modeFiles: "tells a harness's hooks which mode they are in",
  inPlace: "lists the protected files that have changed in the person's folder",
  metering: "closes the meter's line of an agent that is gone",
  placement: "frees a place on a runner",
  // A freed place goes to the session that has waited longest, before `turns` can offer it to another.
  capacity: "launches the sessions that wait for memory",
  idleTimeouts: "notices a stalled agent, and ends an idle one",
  background: "keeps track of jobs, and of work outside a turn",
  levels: "lifts a bar that a setting has made needless",
  options: "learns an agent's model and effort",
  modeWatch: "puts back a harness that widens itself",
  // The requests of an agent that is gone are withdrawn before `turns` ends its turn.
  requests: "judges and withdraws requests",
  network: "grants or denies the host that a request named",
  retries: "ends a wait for a limit that nothing needs any more",
  // It closes the gate before `turns` would fail the turn or make it wait.
  fallbacks: "moves a session whose quota is spent to its fallback",
  slots: "lets a child run when a sibling waits",
  turns: "ends a turn, and begins the next",
  steering: "takes a prompt into a running turn",
  checkpoints: "saves a worktree as a turn has left it",
  diffs: "measures what a worktree has changed",
  setups: "makes a worktree ready for a prompt",
  lands: "calls off the land of a stopped session",
  reviews: "starts a reviewer for a land, and takes its verdict",
  // A ticket is revived, or has landed, before the line looks at it.
  tickets: "lands a ticket that is done, sends it back, or blocks it",
  ticketLine: "begins the sessions whose wait is over",
  budgets: "pauses what a budget binds, and lets it go on",
  trustGate: "starts or fails a session that waited for trust",
  tasks: "drops the suggestions of a removed session",
  // From here on, each part sees the state that the others have left.
  wakes: "prompts a parent with its children's news",
  search: "feeds the search index",
  notifier: "runs notifyCommand",
  usage: "adds up what was spent",
  spending: "thins out the old times of spending",
  removals: "keeps a line for the digest of a removed session",
  activity: "shows what a session is doing",
};

/**
 * How a daemon takes up what the last one left. The first steps run once the agents are taken over and before their
 * waiting output is read, so that the output meets the present levels and budgets. No turn begins before `turns`.
 */
const RECOVERY: Record<PartsWith<{ recover(): unknown }>, "before output" | "after output"> = {
  sandboxes: "before output",
  metering: "before output",
  placement: "before output",
  guard: "before output",
  background: "before output",
  requests: "before output",
  retries: "before output",
  budgets: "before output",
  conversations: "before output",
  inPlace: "before output",
  shells: "before output",
  checkpoints: "before output",
  rewinds: "before output",
  starts: "after output",
  turns: "after output",
  fallbacks: "after output",
  capacity: "after output",
  wakes: "after output",
  setups: "after output",
  lands: "after output",
  reviews: "after output",
  tickets: "after output",
  ticketLine: "after output",
  leftovers: "after output",
  syncs: "after output",
  discards: "after output",
  diffs: "after output",
};

const namesIn = <Name extends string>(table: Record<Name, unknown>) => Object.keys(table) as Name[];

export function subscribeParts(events: EventQueue, parts: Parts): void {
  for (const name of namesIn(SUBSCRIBERS)) events.subscribe(name, parts[name].reactions);
}

export async function recoverParts(events: EventQueue, parts: Parts): Promise<void> {
  const recover = (phase: string) => {
    for (const name of namesIn(RECOVERY)) if (RECOVERY[name] === phase) events.runAlone(() => parts[name].recover());
  };
  await parts.agents.takeOver(() => recover("before output"));
  recover("after output");
}
