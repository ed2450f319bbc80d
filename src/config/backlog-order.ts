/** Whether a backlog's tickets can all begin some day. */
import type { TicketEntry } from "../protocol/tickets.js";
import { didYouMean } from "../protocol/validate.js";
import { assertNotTooMany, refusal } from "./backlog-entry.js";

const NAMED_IN_A_CYCLE = 20;

/** A walk in depth with a stack of its own, since a chain may be thousands long. */
function cycleIn(waitsFor: Map<string, string[]>): string[] | undefined {
  const cleared = new Set<string>();
  const onPath = new Set<string>();
  const stack: { name?: string; rest: Iterator<string> }[] = [{ rest: waitsFor.keys() }];
  for (let top = stack.at(-1); top; top = stack.at(-1)) {
    const next = top.rest.next();
    if (next.done) {
      stack.pop();
      if (top.name === undefined) break;
      onPath.delete(top.name);
      cleared.add(top.name);
    } else if (onPath.has(next.value)) {
      const path = [...onPath];
      return path.slice(path.indexOf(next.value));
    } else if (!cleared.has(next.value)) {
      onPath.add(next.value);
      stack.push({ name: next.value, rest: (waitsFor.get(next.value) ?? []).values() });
    }
  }
  return undefined;
}

function cycleRefusal(cycle: string[], tickets: TicketEntry[]) {
  const members = new Set(cycle);
  const ticket = tickets.find(({ name }) => members.has(name));
  const start = ticket ? cycle.indexOf(ticket.name) : 0;
  const [first, ...others] = [...cycle.slice(start), ...cycle.slice(0, start)];
  const unnamed = others.length - NAMED_IN_A_CYCLE;
  const shown = unnamed > 0 ? [...others.slice(0, NAMED_IN_A_CYCLE), `${unnamed} more`] : others;
  return refusal(
    ticket?.place ?? "with the team's tickets",
    `there is a cycle, so none of these could begin: ${[first, ...shown, first].join(" after ")}. Take one of those dependencies away.`,
  );
}

/** `known` maps the team's tickets to what each still waits for. An entry of `tickets` replaces the one of its name. */
export function assertCanBeOrdered(tickets: TicketEntry[], known: Map<string, string[]>): void {
  const places = new Map<string, string>();
  const waitsFor = new Map(known);
  for (const { name, place, after } of tickets) {
    const earlier = places.get(name);
    if (earlier) throw refusal(place, `the name "${name}" is repeated from ${earlier}. Give each ticket its own.`);
    places.set(name, place);
    waitsFor.set(name, after);
  }
  assertNotTooMany(
    tickets.filter(({ name }) => !known.has(name)),
    known.size,
  );
  for (const { name, place, after } of tickets) {
    const unknown = after.find((other) => !waitsFor.has(other));
    if (unknown === undefined) continue;
    const others = [...waitsFor.keys()].filter((other) => other !== name);
    const hint = didYouMean(unknown, others) || ' Add that ticket, or list only names of tickets in its "After".';
    throw refusal(
      place,
      `${name} comes after ${JSON.stringify(unknown.slice(0, 100))}, but no ticket has that name.${hint}`,
    );
  }
  const cycle = cycleIn(waitsFor);
  if (cycle) throw cycleRefusal(cycle, tickets);
}
