import { lineage } from "../../authority/standing.js";
import type { Signal, Tokens } from "../../harness/observer.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { SessionChange } from "../session/changes.js";
import { configuredPrice, costOfReported } from "../session/prices.js";
import type { Session } from "../session/session.js";
import type { Spent } from "../session/spent.js";
import { addSpent, estimatedAt, NOTHING_SPENT, spentOn, spentOnWire } from "../session/spent.js";
import type { Budgets } from "../team/budgets.js";
import type { Spending } from "./spending.js";

const NO_TOTALS = { tokens: 0, cost: 0, parts: { cached: 0, output: 0 } };

/** Adds what a session spends to its own total, and to the tree total of it and of each ancestor. */
export class UsageCounter {
  constructor(
    private readonly services: Uses<"config" | "events" | "sessions">,
    private readonly budgets: Pick<Budgets, "isBoundInDollars">,
    private readonly spending: Pick<Spending, "beforeSpending">,
  ) {}

  readonly reactions: Reactions = {
    agent_signal: ({ session, signal }) => this.take(session, signal),
    request_counted: ({ session, spending }) => this.addToTotals(session, spentOnWire(spending)),
    agent_gone: ({ session }) => session.record.provisional && this.note(session, { provisionalIsOld: true }),
    turn_ended: ({ session, tokens }) => this.settle(session, tokens),
    turn_paused: ({ session, tokens }) => this.settle(session, tokens),
  };

  private take(session: Session, signal: Signal): void {
    if (signal.type === "context") this.note(session, { context: { used: signal.used, size: signal.size } });
    else if (signal.type === "tokens") this.estimate(session, signal);
    else if (signal.type === "tally") this.takeTally(session, signal.total, signal.added);
    else if (signal.type === "cost") this.takeCost(session, signal.amount, signal.currency);
    else if (signal.type === "limit" && !session.isCountedOnWire) {
      const others = session.record.limits?.filter(({ window }) => window !== signal.limit.window) ?? [];
      this.note(session, { limits: [...others, signal.limit] });
    }
  }

  /** Lets a budget pause a turn before the harness has given its figures. */
  private estimate(session: Session, { tokens, bySubagent }: Signal & { type: "tokens" }): void {
    const { turn, agent, provisional } = session.record;
    const { reportsCost, talliesTokens } = session.harnessFamily;
    // An agent that reopens a conversation says how full it is, and has spent nothing.
    if (session.isCountedOnWire || !(turn || agent?.worksUnprompted || bySubagent)) return;
    // The table of prices is slow to load, so it is left alone where the harness's own cost will come soon enough.
    const needsCost =
      reportsCost === false ||
      this.budgets.isBoundInDollars(session) ||
      configuredPrice(this.services.config.current, session);
    const cost = needsCost ? this.priced(session, tokens, 0) : NOTHING_SPENT;
    const spent = addSpent(roughly(tokens), cost);
    this.add(session, spent);
    if (turn || talliesTokens) this.note(session, { provisional: addSpent(provisional, spent) });
  }

  /** The turn's own figures replace the estimate. A turn that ends without any, as a stopped one does, keeps it. */
  private settle(session: Session, tokens: Tokens | undefined): void {
    const { provisional, reportedCost, reportedTokens } = session.record;
    if (session.harnessFamily.talliesTokens && (reportedTokens !== undefined || !tokens)) return;
    if (tokens && !reportedCost && !session.isCountedOnWire)
      this.add(session, this.priced(session, tokens, provisional?.estimatedCost ?? 0));
    if (tokens) this.replaceEstimate(session, tokens.isPartial ? roughly(tokens) : spentOn(tokens));
    else if (provisional) this.note(session, { provisional: undefined, provisionalIsOld: undefined });
  }

  private replaceEstimate(session: Session, spent: Spent): void {
    const { provisional = NOTHING_SPENT } = session.record;
    this.add(session, addSpent(spent, { ...provisional, cost: null, estimatedCost: 0 }, -1));
    this.note(session, { provisional: undefined, provisionalIsOld: undefined });
  }

  /** What the tokens cost beyond `counted`. The agent's next report of a cost replaces it. */
  private priced(session: Session, tokens: Tokens, counted: number): Spent {
    const amount = costOfReported(this.services.config.current, session, tokens) - counted;
    this.services.sessions.apply(session, { type: "cost_estimated", amount });
    return estimatedAt(amount);
  }

  /** A resumed agent goes on from its last total, or after a crash from the one that the crashed agent began with. */
  private takeTally(session: Session, total: Tokens, added: Tokens): void {
    const { reportedTokens = 0, reportedCost = 0, reportedParts, reportedAtResume = NO_TOTALS, agent } = session.record;
    const last = reportedTokens ? { tokens: reportedTokens, cost: reportedCost, parts: reportedParts } : NO_TOTALS;
    const candidates = agent?.hasTallied ? [last] : [last, reportedAtResume];
    const base = candidates.find(({ tokens }) => sizeOf(total) >= tokens + sizeOf(added)) ?? NO_TOTALS;
    const goesOn = agent?.hasTallied && base === last;
    const since = (part: "cached" | "output") =>
      base.parts ? Math.max(0, total[part] - base.parts[part]) : added[part];
    const output = since("output");
    const told = spentOn({ input: sizeOf(total) - base.tokens - output, cached: since("cached"), output });
    this.replaceEstimate(session, addSpent(told, this.keepUntold(session, told)));
    this.note(session, {
      reportedTokens: sizeOf(total),
      reportedParts: { cached: total.cached, output: total.output },
      reportedCost: base.cost,
      ...(!goesOn && { reportedAtResume: base }),
    });
    this.services.sessions.apply(session, { type: "tokens_tallied" });
  }

  /**
   * A tally leaves out a request that was interrupted, so its estimate stays. Otherwise a pause could bring the total
   * back under the budget, and the turn would go on and be paused for ever.
   */
  private keepUntold(session: Session, told: Spent): Spent {
    const { turn, agent, provisional = NOTHING_SPENT, provisionalIsOld } = session.record;
    const input = provisional.totalTokens - told.totalTokens;
    if (input <= 0 || !(turn?.cancelling || provisionalIsOld)) return NOTHING_SPENT;
    const amount = turn?.cancelling ? ((agent?.unreportedCost ?? 0) * input) / provisional.totalTokens : 0;
    this.services.sessions.apply(session, { type: "cost_estimated", amount: -amount });
    return roughly({ input, cached: 0, output: 0 });
  }

  /** A running total begins again when it falls, and with each new agent unless it is known to go on. */
  private takeCost(session: Session, total: number, currency: string): void {
    const { reportedCost = 0, agent } = session.record;
    const goesOn = total >= reportedCost && (agent?.hasTallied || session.harnessFamily.keepsCostTotal);
    const amount = goesOn ? total - reportedCost : total;
    if (total > 0 || !session.harnessFamily.talliesTokens) this.note(session, { reportedCost: total });
    this.services.sessions.apply(session, { type: "cost_reported" });
    // OpenCode charges nothing for a model that it has no price for. The estimate then stays.
    if (amount > 0 && agent?.unreportedCost) this.add(session, estimatedAt(-agent.unreportedCost));
    this.add(session, { ...NOTHING_SPENT, cost: { amount, currency } });
  }

  /** A harness's figures count only for an agent that the meter does not count. */
  private add(session: Session, spent: Spent): void {
    if (session.isCountedOnWire) return;
    if (spent.totalTokens > 0 && session.record.metered === "wire") this.note(session, { metered: "reports" });
    this.addToTotals(session, spent);
  }

  private addToTotals(session: Session, spent: Spent): void {
    this.spending.beforeSpending(session);
    this.note(session, { usage: addSpent(session.record.usage, spent) });
    for (const node of lineage(session)) this.note(node, { treeUsage: addSpent(node.record.treeUsage, spent) });
    this.services.events.emit("spent", { session, spent });
  }

  private note(session: Session, totals: Extract<SessionChange, { type: "metered" }>["totals"]): void {
    this.services.sessions.apply(session, { type: "metered", totals });
  }
}

function sizeOf({ input, output }: Tokens): number {
  return input + output;
}

function roughly(tokens: Tokens): Spent {
  return { ...spentOn(tokens), estimatedTokens: sizeOf(tokens) };
}
