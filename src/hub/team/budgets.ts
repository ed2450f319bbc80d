import { assertMaySetBudget, exhaustedMeasures, leftOf, raised } from "../../authority/budget.js";
import { lineage } from "../../authority/standing.js";
import type { Budget } from "../../protocol/budgets.js";
import { budgetText, MEASURES } from "../../protocol/budgets.js";
import type { RequestOption } from "../../protocol/rows.js";
import type { Timer } from "../../system/clock.js";
import { clock } from "../../system/clock.js";
import type { Agents } from "../agent/agents.js";
import { type Metering, TODAY } from "../agent/metering.js";
import type { Reactions } from "../events.js";
import type { Requests } from "../requests/requests.js";
import type { Uses } from "../services.js";
import { isUnpriced, unpriced } from "../session/prices.js";
import type { Pause } from "../session/record.js";
import type { Caller, OwnRequest, Session } from "../session/session.js";
import { attribution } from "../session/session.js";
import type { Turns } from "../turns/turns.js";
import { DailySpend } from "./daily-spend.js";

const RAISE_OR_NOT: RequestOption[] = [
  { optionId: "raise", name: "Raise it", kind: "allow_always" },
  { optionId: "reject", name: "Leave it paused", kind: "reject_once" },
];

const LAST_WORDS_MS = 1000;
const USED_UP: Pause = { reason: "budget", message: "a budget is used up", because: "a spending limit" };

/** Why a session may not spend, and the session whose request says so. */
interface Shortage {
  asker: Session;
  request: OwnRequest;
}

/** Pauses whatever a used-up budget binds, asks the person once, and lets it go on when the budget is raised. */
export class Budgets {
  private readonly daily: DailySpend;
  private timer: Timer | undefined;

  constructor(
    private readonly services: Uses<"config" | "machine" | "sessions" | "settings" | "store">,
    private readonly parts: { agents: Agents; metering: Metering; requests: Requests; turns: Turns },
  ) {
    this.daily = new DailySpend(services);
    parts.turns.beforeEachTurn((session) => this.review([session]));
  }

  readonly reactions: Reactions = {
    spent: ({ session, spent }) => {
      this.daily.add(spent);
      this.tellMeter(lineage<Session>(session));
      if (session.blocker("budget") || this.shortageOf(session)) this.reviewAll();
    },
    line_opened: ({ session }) => this.tellMeter(lineage<Session>(session)),
    request_held: ({ session }) => {
      const shortage = this.shortageOf(session);
      if (shortage) this.pause(session, shortage, true);
    },
    turn_ended: ({ session }) => this.review([session]),
    prompt_queued: ({ session, byDaemon }) => {
      const asker = !byDaemon && this.shortageOf(session)?.asker;
      if (asker) this.setDeclined(asker, false);
      if (asker) this.review([session]);
    },
    request_closed: ({ session, request, outcome }) => {
      if (request.ask.kind === "budget" && outcome === "denied") this.setDeclined(session, true);
      if (request.ask.kind === "budget" && outcome === "allowed") this.raise(session, request.record.own?.topic);
    },
    // The stopped session may have held the one request for the daily budget.
    stopped: ({ session }) => this.daily.budget && session.blocker("budget") && this.reviewAll(),
    settings_changed: () => this.reviewAll(),
    config_changed: () => this.reviewAll(),
  };

  recover(): void {
    this.reviewAll();
  }

  set(actor: Caller, session: Session, wanted: Budget | null): void {
    const budget = wanted && MEASURES.some((measure) => wanted[measure]) ? wanted : undefined;
    assertMaySetBudget(actor, session, session.record.budget, budget);
    const uncounted =
      budget?.usd &&
      session.subtree().find((each) => !each.stoppedBy && isUnpriced(this.services.config.current, each));
    if (uncounted) throw unpriced(uncounted.record.harness);
    this.services.sessions.apply(session, { type: "budget_set", budget, who: attribution(actor) });
    this.setDeclined(session, false);
    this.reviewAll();
  }

  binds(session: Session): boolean {
    return this.daily.budget !== undefined || lineage<Session>(session).some(({ record }) => record.budget);
  }

  /** A request that the person has declined is made again only when someone sends a prompt or sets the budget. */
  private setDeclined(session: Session, declined: boolean): void {
    if (session.blocker("budget"))
      this.services.sessions.apply(session, { type: "gate_closed", blocker: { reason: "budget", declined } });
  }

  isBoundInDollars(session: Session): boolean {
    return Boolean(this.daily.budget?.usd || lineage<Session>(session).some(({ record }) => record.budget?.usd));
  }

  /** Only the person can have chosen to raise a budget, because that grant lasts. */
  private raise(session: Session, topic: string | undefined): void {
    const { budget } = session.record;
    if (topic === "daily budget") this.daily.raise();
    else if (budget)
      this.services.sessions.apply(session, {
        type: "budget_set",
        budget: raised(budget, spentUnder(session)),
        who: { by: "person" },
      });
    this.reviewAll();
  }

  shortageOf(session: Session): Shortage | undefined {
    const { daily } = this;
    const own = { kind: "budget", options: RAISE_OR_NOT } as const;
    const holder = lineage<Session>(session).findLast(
      (each) => each.record.budget && exhaustedMeasures(each.record.budget, spentUnder(each)).length > 0,
    );
    if (holder?.record.budget) {
      const {
        name,
        record: { budget },
      } = holder;
      const note = `Raising it makes it ${budgetText(raised(budget, spentUnder(holder)))}. \`acpmux session set ${name} --budget …\` sets any other.`;
      return {
        asker: holder,
        request: { ...own, topic: "budget", title: `${name} has used up its budget of ${budgetText(budget)}`, note },
      };
    }
    if (daily.budget && exhaustedMeasures(daily.budget, daily.spent).length > 0) {
      const note = "Raising it allows as much again for today. Otherwise all goes on at midnight.";
      return {
        asker: session.root,
        request: {
          ...own,
          topic: "daily budget",
          title: `The daily budget of ${budgetText(daily.budget)} is used up`,
          note,
        },
      };
    }
    if (!this.isBoundInDollars(session) || !isUnpriced(this.services.config.current, session)) return undefined;
    const title = `A budget in dollars cannot count what ${session.name} spends`;
    return {
      asker: session,
      request: {
        ...own,
        options: RAISE_OR_NOT.slice(1),
        topic: "prices",
        title,
        note: unpriced(session.record.harness).message,
      },
    };
  }

  private reviewAll(): void {
    this.tellMeter(this.services.sessions.all());
    this.review(this.services.sessions.all());
  }

  /** The meter holds each budget by itself from here on, so that spending stays bounded while there is no daemon. */
  private tellMeter(holders: Session[]): void {
    const { daily } = this;
    const ofSession = (holder: Session) => {
      const { budget, createdAt } = holder.record;
      const until = budget?.seconds && createdAt + budget.seconds * 1000;
      return budget ? { ...leftOf(budget, spentUnder(holder)), until } : null;
    };
    this.parts.metering.allow(() => ({
      [TODAY]: daily.budget ? leftOf(daily.budget, daily.spent) : null,
      ...Object.fromEntries(holders.map((holder) => [holder.id, ofSession(holder)])),
    }));
  }

  private review(sessions: Session[]): void {
    for (const session of sessions) {
      const shortage = this.shortageOf(session);
      if (shortage) this.pause(session, shortage);
      else if (session.blocker("budget")) this.letGoOn(session);
    }
    if (sessions.some((session) => this.binds(session))) this.watchTheTime();
  }

  private pause(session: Session, { asker, request }: Shortage, isHeld = false): void {
    const { agents, requests, turns } = this.parts;
    const { agent, treeUsage, budget } = session.record;
    // Time that runs out for a team that has finished is no news, and nor is a limit that others have reached.
    const hasSpentAll = exhaustedMeasures({ ...budget, seconds: undefined }, spentUnder(session)).length > 0;
    if (
      session.stoppedBy ||
      !(isHeld || session.isAtWork || hasSpentAll || (request.topic === "prices" && !treeUsage?.cost))
    )
      return;
    for (const each of new Set([session, asker]))
      if (!each.blocker("budget"))
        this.services.sessions.apply(each, { type: "gate_closed", blocker: { reason: "budget" } });
    if (session.level.sandbox) void this.services.machine.sandboxes.shutModel(session.id, true);
    // The reply that used the budget up may be the turn's last. The meter lets no other through, so it may finish.
    if (session.isCountedOnWire && session.record.turn && !isHeld)
      clock.after(LAST_WORDS_MS, () => session.blocker("budget") && turns.interrupt(session, USED_UP));
    else turns.interrupt(session, USED_UP);
    if (agent?.worksUnprompted) void agents.end(session, { why: "its budget is used up", outcome: "cancelled" });
    const candidates = request.topic === "daily budget" ? this.services.sessions.all() : [asker];
    if (!candidates.some((each) => requests.onTopic(each, request.topic) || each.blocker("budget")?.declined))
      void requests.permit(asker, request);
  }

  private letGoOn(session: Session): void {
    if (session.level.sandbox) void this.services.machine.sandboxes.shutModel(session.id, false);
    this.services.sessions.apply(session, { type: "gate_opened", reason: "budget" });
    this.parts.requests.withdraw(session, ({ own }) => own?.kind === "budget", "the budget is no longer used up");
  }

  private watchTheTime(): void {
    const ends = this.services.sessions
      .all()
      .flatMap(({ record }) => (record.budget?.seconds ? record.createdAt + record.budget.seconds * 1000 : []));
    const next = [...ends, ...(this.daily.budget ? [this.daily.midnight] : [])].filter((time) => time > clock.now());
    this.timer?.cancel();
    this.timer = next.length > 0 ? clock.at(Math.min(...next) + 1, () => this.reviewAll()) : undefined;
  }
}

function spentUnder({ record: { treeUsage, createdAt } }: Session): Budget {
  return { usd: treeUsage?.cost?.amount, tokens: treeUsage?.totalTokens, seconds: (clock.now() - createdAt) / 1000 };
}
