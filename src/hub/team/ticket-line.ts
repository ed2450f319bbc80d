import { log } from "../../system/log.js";
import type { Lands } from "../checkouts/lands.js";
import { checkoutOf } from "../checkouts/making.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import { hasDelivered, isReady } from "../session/ticket-state.js";

/** Decides when each session with `after` or `land` begins. */
export class TicketLine {
  /** The parents whose places are being filled, or whose plan is being changed. */
  private readonly held = new Set<Session>();
  /** For each parent, its tickets in the order in which they begin. It is worked out again when the plan has changed. */
  private readonly orders = new WeakMap<Session, Session[]>();

  constructor(
    private readonly services: Uses<"machine" | "sessions" | "settings" | "worktrees">,
    private readonly lands: Lands,
  ) {}

  readonly reactions: Reactions = {
    prompt_queued: ({ session }) => session.blocker("line") && this.replan(session.parent),
    gate_opened: ({ session }) => session.children.size > 0 && this.fill(session),
    // `Tickets` releases what waits for a ticket, when it settles it.
    land_ended: ({ session, options, error }) => error || (session.record.ticket && !options.undo) || this.release(),
    turn_ended: ({ session }) => {
      if (!session.record.worktree && hasDelivered(session)) this.release();
      if (session.children.size > 0) this.fill(session);
    },
    ticket_settled: ({ session }) => this.fill(session.parent),
    removed: ({ session }) => session.record.ticket && this.replan(session.parent),
    settings_changed: () => this.recover(),
  };

  recover(): void {
    this.release();
    for (const parent of new Set(this.services.sessions.all().flatMap((each) => (isReady(each) ? each.parent : []))))
      this.fill(parent);
  }

  /** No ticket of `parent` begins before the whole change is made, since the order depends on all of it. */
  async whileHeld<Result>(parent: Session, change: () => Promise<Result>): Promise<Result> {
    while (this.held.has(parent)) await this.services.sessions.until(() => !this.held.has(parent));
    this.held.add(parent);
    try {
      return await change();
    } finally {
      this.held.delete(parent);
      this.release();
      this.replan(parent);
    }
  }

  /** Opens the gate of each session whose wait is over, and closes that of one whose dependency has been undone. */
  release(): void {
    const { sessions } = this.services;
    const isDelivered = (id: string) => {
      const awaited = sessions.withId(id);
      return awaited !== undefined && hasDelivered(awaited);
    };
    for (const session of sessions.all()) {
      if (!session.hasNotBegun) continue;
      const mustWait = !(session.record.after ?? []).every(isDelivered);
      if (mustWait === Boolean(session.blocker("after"))) continue;
      sessions.apply(
        session,
        mustWait ? { type: "gate_closed", blocker: { reason: "after" } } : { type: "gate_opened", reason: "after" },
      );
      if (isReady(session)) this.fill(session.parent);
    }
  }

  private replan(parent: Session | null): void {
    if (parent) this.orders.delete(parent);
    this.fill(parent);
  }

  private fill(parent: Session | null): void {
    if (!parent || this.held.has(parent) || this.nextOf(parent).length === 0) return;
    const { sessions } = this.services;
    this.held.add(parent);
    void this.takeInTarget(parent)
      .catch((error) => log(`cannot look at ${parent.name}'s target`, error))
      .then(() => {
        this.held.delete(parent);
        sessions.touch(parent);
        for (const session of this.nextOf(parent)) {
          const ticket = { ...session.record.ticket, phase: "working" } as const;
          sessions.apply(session, { type: "plan_changed", fields: { ticket } });
          sessions.apply(session, { type: "gate_opened", reason: "line" });
        }
      });
  }

  /** The tickets that there are places for, beginning with those that most others wait on. */
  private nextOf(parent: Session): Session[] {
    const isBusy = parent.blocker("setup") || parent.isCheckoutHeld;
    if (isBusy || parent.stoppedBy || !this.services.sessions.has(parent)) return [];
    const tickets = this.orders.get(parent) ?? mostAwaitedFirst(parent);
    this.orders.set(parent, tickets);
    const places = parent.record.backlog?.parallel ?? this.services.settings.current["agents.subsessions.maxRunning"];
    const free = places - tickets.filter(({ record }) => record.ticket?.phase === "working").length;
    const next: Session[] = [];
    for (const ticket of tickets) {
      if (next.length >= free) break;
      if (isReady(ticket)) next.push(ticket);
    }
    return next;
  }

  /** Each commit of the target is tried once. The root's transcript says why one was not taken in. */
  private async takeInTarget(root: Session): Promise<void> {
    if (!root.record.backlog || !root.worktree?.target) return;
    const checkout = checkoutOf(this.services, root);
    const tip = root.worktree.target && (await checkout.repository.commitOf(`refs/heads/${root.worktree.target}`));
    const { backlog, worktree } = root.record;
    if (!tip || tip === (backlog?.triedTip ?? worktree?.base) || root.isAtWork || this.nextOf(root).length === 0)
      return;
    await this.lands.takeIn(root, tip).catch(() => {});
    const now = root.record.backlog;
    if (now)
      this.services.sessions.apply(root, { type: "plan_changed", fields: { backlog: { ...now, triedTip: tip } } });
  }
}

function mostAwaitedFirst(parent: Session): Session[] {
  const tickets = [...parent.children].filter(({ record }) => record.ticket);
  const weights = weigh(tickets);
  return tickets.sort((one, other) => (weights.get(other.id) ?? 0) - (weights.get(one.id) ?? 0));
}

/** How many tickets wait on each, directly or not. A set of tickets is the bits of one number. */
function weigh(tickets: Session[]): Map<string, number> {
  const nodes = new Map(
    tickets.map(({ id, record }, index) => [
      id,
      { after: record.after ?? [], bit: 1n << BigInt(index), waiters: 0n, unseen: 0 },
    ]),
  );
  const awaitedBy = ({ after }: { after: readonly string[] }) => after.flatMap((id) => nodes.get(id) ?? []);
  for (const node of nodes.values()) for (const awaited of awaitedBy(node)) awaited.unseen++;
  const done = [...nodes.values()].filter(({ unseen }) => unseen === 0);
  for (const node of done)
    for (const awaited of awaitedBy(node)) {
      awaited.waiters |= node.waiters | node.bit;
      if (--awaited.unseen === 0) done.push(awaited);
    }
  return new Map([...nodes].map(([id, { waiters }]) => [id, waiters.toString(2).replaceAll("0", "").length]));
}
