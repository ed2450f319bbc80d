import type { Table } from "../../store/table.js";
import { clock } from "../../system/clock.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import type { Spent } from "../session/spent.js";
import { type Lander, landerOf } from "./digest-lands.js";
import type { Spending } from "./spending.js";

/** A stored format. Removal erases a session's words, so this holds none of them. */
export interface Removed extends Lander {
  createdAt: number;
  at: number;
  usage?: Spent;
  reviewOf?: string;
  /** Its worktree, which outlasts it if that holds work. */
  workIn?: string;
}

const MOST_KEPT = 2000;

/** Keeps what the digest says of a removed session: for a month, and for as long as its unlanded work is kept. */
export class Removals {
  private readonly table: Table<Removed>;
  private loaded: Map<string, Removed> | undefined;

  constructor(
    private readonly services: Uses<"sessions" | "store" | "worktrees">,
    private readonly spending: Spending,
  ) {
    this.table = services.store.table("removed");
  }

  readonly reactions: Reactions = {
    rows_committed: ({ sessions }) => {
      const gone = [...sessions].filter((session) => !this.services.sessions.has(session));
      // Children first, since a parent is kept for their sake too.
      gone.sort((one, other) => other.record.journalId - one.record.journalId);
      for (const session of gone) if (!this.kept.has(session.id)) this.keep(session);
      if (gone.length > 0 && this.kept.size > MOST_KEPT) this.forget(this.all().slice(0, -MOST_KEPT));
    },
    expired: ({ before }) => this.forget(this.all().filter(({ at }) => at < before)),
  };

  /** Oldest first. `workIn` is left only where that worktree is still there. */
  all(): Removed[] {
    const all = [...this.kept.values()];
    const { worktrees } = this.services;
    const paths = new Set(all.some(({ workIn }) => workIn) ? worktrees.all().map(({ path }) => path) : []);
    for (const { path } of worktrees.released()) paths.delete(path);
    return all.map((each) => (each.workIn && !paths.has(each.workIn) ? { ...each, workIn: undefined } : each));
  }

  private get kept(): Map<string, Removed> {
    this.loaded ??= new Map(
      this.table
        .load()
        .sort((one, other) => one.at - other.at)
        .map((each) => [each.id, each]),
    );
    return this.loaded;
  }

  private keep(session: Session): void {
    const { id, createdAt, usage, changes, conversation } = session.record;
    const reviewOf = session.isReviewer ? session.parent?.id : undefined;
    const workIn = session.worktree?.path;
    const leadsOthers = () => [...this.kept.values()].some(({ ancestors }) => ancestors.includes(id));
    // A start that failed, a shell and the check of a harness have done nothing to tell of.
    if (!conversation?.prompted && !usage && !changes?.files && !leadsOthers()) return;
    const lander = landerOf(this.services.store.journal, session);
    const lands = lander.lands.map(({ at, landed: { evidence, ...landed }, undoneAt }) => {
      const review = evidence?.review && { ...evidence.review, summary: undefined };
      return { at, undoneAt, landed: { ...landed, evidence: evidence && { ...evidence, review } } };
    });
    const removed = { ...lander, lands, createdAt, at: clock.now(), usage, reviewOf, workIn };
    this.kept.set(id, removed);
    this.table.put(id, removed);
  }

  private forget(old: Removed[]): void {
    const needed = new Set(this.all().flatMap(({ id, ancestors, workIn }) => (workIn ? [id, ...ancestors] : [])));
    for (const { id } of old.filter((each) => !needed.has(each.id))) {
      this.kept.delete(id);
      this.table.delete(id);
      this.spending.forget(id);
    }
  }
}
