import { lineage } from "../../authority/standing.js";
import type { Signal, Tokens } from "../../harness/observer.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { SessionChange } from "../session/changes.js";
import { costAt, priceOfSession } from "../session/prices.js";
import type { Session } from "../session/session.js";
import type { Spent } from "../session/spent.js";
import { addSpent, NOTHING_SPENT, spentOn, spentOnWire } from "../session/spent.js";

const NO_TOTALS = { tokens: 0, cost: 0 };

/** Adds what a session spends to its own total, and to the tree total of it and of each ancestor. */
export class UsageCounter {
  constructor(private readonly services: Uses<"config" | "events" | "sessions">) {}

  readonly reactions: Reactions = {
    agent_signal: ({ session, signal }) => this.take(session, signal),
    request_counted: ({ session, spending }) => this.addToTotals(session, spentOnWire(spending)),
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

  private estimate(session: Session, { tokens, settled, guessed }: Signal & { type: "tokens" }): void {
    const { turn, agent, provisional } = session.record;
    // An agent that reopens a conversation says how full it is, and has spent nothing.
    if (!turn && !agent?.worksUnprompted && !settled) return;
    const isFinal = settled || !turn;
    const spent = { ...spentOn(tokens), estimatedTokens: isFinal ? 0 : tokens.input + tokens.output };
    this.add(session, this.priced(session, spent));
    if (!isFinal && !guessed) this.note(session, { provisional: addSpent(provisional, spent) });
  }

  /** The harness's figures replace the estimate. A turn that ends without any, as a stopped one does, keeps it. */
  private settle(session: Session, tokens: Tokens | undefined): void {
    const { provisional } = session.record;
    const correction = tokens && addSpent(spentOn(tokens), provisional ?? NOTHING_SPENT, -1);
    const hasOwnCost = session.harnessFamily.reportsCost || session.record.reportedCost !== undefined;
    if (correction) this.add(session, hasOwnCost ? correction : this.priced(session, correction));
    if (provisional) this.note(session, { provisional: undefined });
  }

  /** With an estimate of its cost, which the agent's next report of a cost replaces. */
  private priced(session: Session, spent: Spent): Spent {
    const price = priceOfSession(this.services.config.current, session);
    if (!price) return spent;
    const amount = costAt(price, spent);
    this.services.sessions.apply(session, { type: "cost_estimated", amount });
    return { ...spent, cost: { amount, currency: "USD" }, estimatedCost: amount };
  }

  /** A resumed agent goes on from its last total, or after a crash from the one that the crashed agent began with. */
  private takeTally(session: Session, total: number, added: number): void {
    const { reportedTokens = 0, reportedCost = 0, reportedAtResume = NO_TOTALS, agent } = session.record;
    const last = { tokens: reportedTokens, cost: reportedCost };
    const candidates = agent?.hasTallied ? [last] : [last, reportedAtResume];
    const base = candidates.find(({ tokens }) => total >= tokens + added) ?? NO_TOTALS;
    const goesOn = agent?.hasTallied && base === last;
    this.note(session, { reportedTokens: total, reportedCost: base.cost, ...(!goesOn && { reportedAtResume: base }) });
    this.services.sessions.apply(session, { type: "tokens_tallied" });
  }

  /** A running total begins again when it falls, and with each new agent unless it is known to go on. */
  private takeCost(session: Session, total: number, currency: string): void {
    const { reportedCost = 0, agent, turn } = session.record;
    const goesOn = total >= reportedCost && (agent?.hasTallied || session.harnessFamily.keepsCostTotal);
    const amount = goesOn ? total - reportedCost : total;
    // OpenCode leaves an interrupted request out. If that brought the total back under a budget, the turn would go on for ever.
    const estimate = Math.min(agent?.unreportedCost ?? 0, turn?.pausing ? amount : Number.POSITIVE_INFINITY);
    this.note(session, { reportedCost: total });
    this.services.sessions.apply(session, { type: "cost_reported" });
    if (estimate)
      this.add(session, { ...NOTHING_SPENT, cost: { amount: -estimate, currency: "USD" }, estimatedCost: -estimate });
    this.add(session, { ...NOTHING_SPENT, cost: { amount, currency } });
  }

  /** A harness's figures count only for an agent that the meter does not count. */
  private add(session: Session, spent: Spent): void {
    if (session.isCountedOnWire) return;
    if (spent.totalTokens > 0 && session.record.metered === "wire") this.note(session, { metered: "reports" });
    this.addToTotals(session, spent);
  }

  private addToTotals(session: Session, spent: Spent): void {
    this.note(session, { usage: addSpent(session.record.usage, spent) });
    for (const node of lineage(session)) this.note(node, { treeUsage: addSpent(node.record.treeUsage, spent) });
    this.services.events.emit("spent", { session, spent });
  }

  private note(session: Session, totals: Extract<SessionChange, { type: "metered" }>["totals"]): void {
    this.services.sessions.apply(session, { type: "metered", totals });
  }
}
