/** What each team has done since a time, and what it has left open from before. */

import { budgetText } from "../../protocol/budgets.js";
import type { Member, Team } from "../../protocol/methods/digest.js";
import { Plan } from "../../protocol/plan.js";
import { limitsText } from "../../protocol/row-text.js";
import type { Landed, Row } from "../../protocol/rows.js";
import { isOccupied } from "../../protocol/states.js";
import type { Journal } from "../../store/journal.js";
import { maskDeep } from "../secrets.js";
import type { Lookup } from "../session/rows.js";
import type { Session } from "../session/session.js";
import { addSpent, type Spent, usageOf } from "../session/spent.js";
import type { Budgets } from "../team/budgets.js";
import type { Tasks } from "../team/tasks.js";
import { type Lander, landerOf, reachOf } from "./digest-lands.js";
import { memberOf } from "./digest-member.js";
import { reportedNeeds } from "./digest-words.js";
import type { Removals, Removed } from "./removals.js";
import type { Spending } from "./spending.js";

interface Sources {
  journal: Journal;
  row(session: Session): Row;
  find: Lookup;
  /** False for a reader who may know of one team only. */
  seesAll: boolean;
  budgets: Pick<Budgets, "shortageOf">;
  removals: Pick<Removals, "all">;
  spending: Pick<Spending, "since">;
  tasks: Pick<Tasks, "list">;
}

const MAX_LANDS = 10;

export async function digestOf(
  sources: Sources,
  roots: Session[],
  { since, withRemovedTeams }: { since: number; withRemovedTeams: boolean },
): Promise<Team[]> {
  const period = new Period(sources, since);
  const teams = withRemovedTeams && sources.seesAll ? period.removedTeams() : [];
  for (const root of roots) teams.push(await period.teamOf(root));
  return teams.filter(({ members }) => members.length > 0);
}

class Period {
  private readonly removed: Map<string, Removed>;
  /** The removed sessions under each session, at any depth. */
  private readonly removedUnder = new Map<string, Removed[]>();
  private readonly tasks: ReturnType<Tasks["list"]>;

  constructor(
    private readonly sources: Sources,
    private readonly since: number,
  ) {
    this.removed = new Map(sources.removals.all().map((each) => [each.id, each]));
    for (const each of this.removed.values())
      for (const id of each.ancestors) this.removedUnder.set(id, [...(this.removedUnder.get(id) ?? []), each]);
    this.tasks = sources.tasks.list();
  }

  async teamOf(root: Session): Promise<Team> {
    const sessions = root.subtree();
    const rows = sessions.map(this.sources.row);
    const plan = new Plan(rows);
    const members: Member[] = [];
    for (const session of sessions.filter((each) => each === root || !each.isReviewer)) {
      const member = this.memberOf(session, plan);
      if (member) members.push(member);
      await new Promise(setImmediate);
    }
    const removed = this.removedUnder.get(root.id) ?? [];
    const { treeUsage, createdAt, budget = {} } = root.record;
    const spenders = [...sessions.map(({ record }) => record), ...removed];
    return {
      sessionId: root.id,
      name: root.name,
      usage: usageOf(this.since <= createdAt ? treeUsage : this.spentBy(spenders)),
      totalUsage: usageOf(treeUsage),
      budget: budgetText(budget),
      quota: members.length > 0 ? quotaOf(rows) : [],
      members: [...members, ...this.removedMembers(removed)],
    };
  }

  removedTeams(): Team[] {
    return [...this.removed.values()]
      .filter(({ ancestors }) => ancestors.length === 0)
      .map((root) => {
        const all = [root, ...(this.removedUnder.get(root.id) ?? [])];
        const usage = usageOf(this.spentBy(all));
        return { sessionId: root.id, name: root.name, usage, budget: "", members: this.removedMembers(all) };
      });
  }

  /** Undefined if nothing of it falls in the period, and nothing is open. */
  private memberOf(session: Session, plan: Plan): Member | undefined {
    const { journal, budgets } = this.sources;
    const { record, state } = session;
    const row = this.sources.row(session);
    const reviewers = [...session.children].filter((child) => child.isReviewer);
    const { landed, reach, isOpenOrNew } = this.landsOf(landerOf(journal, session));
    const spent = this.spentBy([record, ...reviewers.map((each) => each.record), ...this.removedReviewers(session.id)]);
    const tasks = this.tasks.filter(({ sessionId }) => sessionId === session.id);
    const isPaused = session.blocker("budget") && state !== "stopped";
    const shortage = budgets.shortageOf(session)?.request;
    // Its own time may run out long after it has finished. The daily budget stops all new work, so that is always news.
    const spentBudget = isPaused || shortage?.topic === "daily budget" ? shortage?.title : undefined;
    const isBlocked = row.report?.status === "blocked" && !row.report.outdated && state !== "stopped";
    const withReviewers = [session, ...reviewers];
    const needs = reportedNeeds(journal, session, reviewers);
    const waits = needs.length > 0 || tasks.length > 0 || withReviewers.some(({ requests }) => requests.size > 0);
    const hasOpenTicket = [row, ...plan.ticketsOf(row)].some(
      ({ ticket }) => ticket && !["landed", "undone"].includes(ticket),
    );
    const isOpen = isOccupied(state) || isBlocked || hasOpenTicket || isPaused || waits;
    const hasUnlanded = session.worktree && record.changes?.files;
    if (!(record.updatedAt >= this.since || spent || isOpenOrNew || isOpen || hasUnlanded)) return undefined;
    return {
      ...memberOf(journal, { session, row, reviewers, reach, needs, plan }, this.since),
      ...{ usage: usageOf(spent), landed, reach, spentBudget },
      tasks: tasks.map(({ taskId, title }) => ({ taskId, title })),
    };
  }

  private removedMembers(removed: Removed[]): Member[] {
    return removed.flatMap((each) => {
      const { landed, reach, isOpenOrNew } = this.landsOf(each);
      const hasLead = this.sources.find(each.ancestors.at(-1) ?? "") !== undefined;
      if (each.reviewOf || !(each.at >= this.since || each.workIn || (isOpenOrNew && hasLead))) return [];
      return {
        ...{ sessionId: each.id, name: each.name, parent: each.ancestors[0] ?? null },
        ...{ state: "removed", outcome: "removed" as const, keptIn: each.workIn, landed, reach },
        usage: usageOf(this.spentBy([each, ...this.removedReviewers(each.id)])),
        ...{ finished: 0, reply: "", changes: "", failures: [], pauses: [], waiting: [], answered: [], timeline: [] },
      };
    });
  }

  private removedReviewers(id: string): Removed[] {
    return this.removedUnder.get(id)?.filter(({ reviewOf }) => reviewOf === id) ?? [];
  }

  private landsOf(lander: Lander) {
    const followed = lander.lands.map((land) => ({ landed: land.landed, ...reachOf(lander, land, this.findLander) }));
    const shown = followed.filter(({ at, status }) => at >= this.since || status === "on_lead");
    const last = followed.at(-1);
    return {
      landed: shown
        .slice(-MAX_LANDS)
        .map(({ landed, undone }) => maskDeep(this.withKnownNames({ ...landed, undone }, lander))),
      reach: last && { status: last.status, target: last.target, lead: last.lead },
      isOpenOrNew: shown.length > 0,
    };
  }

  private readonly findLander = (id: string): Lander | undefined => {
    const session = this.sources.find(id);
    if (session) return landerOf(this.sources.journal, session);
    const removed = this.removed.get(id);
    return this.sources.seesAll || removed?.ancestors.some(this.sources.find) ? removed : undefined;
  };

  /** Work is checked together with, and built on by, other teams' too. */
  private withKnownNames(landed: Landed, { id, ancestors }: Lander): Landed {
    if (this.sources.seesAll) return landed;
    const top = [id, ...ancestors].map(this.sources.find).findLast(Boolean);
    const names = new Set(top?.subtree().map(({ name }) => name));
    const isKnown = (name: string) => names.has(name);
    const { evidence, dependents } = landed;
    return {
      ...landed,
      evidence: evidence && { ...evidence, checkedWith: evidence.checkedWith.filter(isKnown) },
      dependents: dependents?.some(isKnown) ? dependents.filter(isKnown) : undefined,
    };
  }

  private spentBy(spenders: Parameters<Spending["since"]>[1][]): Spent | undefined {
    return spenders
      .flatMap((spender) => this.sources.spending.since(this.since, spender) ?? [])
      .reduce<Spent | undefined>((total, part) => addSpent(total, part), undefined);
  }
}

/** For each harness, the latest that its provider has said. */
function quotaOf(rows: Row[]): string[] {
  const told = rows.filter(limitsText).sort((one, other) => one.updatedAt - other.updatedAt);
  return [...new Map(told.map((row) => [row.harness, `${row.harness} ${limitsText(row)}`])).values()];
}
