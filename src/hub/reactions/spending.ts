import type { Store } from "../../store/store.js";
import type { Table } from "../../store/table.js";
import { clock } from "../../system/clock.js";
import { log } from "../../system/log.js";
import type { Reactions } from "../events.js";
import type { Session } from "../session/session.js";
import { addSpent, NOTHING_SPENT, type Spent } from "../session/spent.js";

/** A stored format: a session's total just before it spent more. The first of each day has no `at`, so it never expires. */
interface Mark {
  before: Spent;
  at?: number;
}

interface Spender {
  id: string;
  createdAt: number;
  usage?: Spent;
}

const MINUTE_MS = 60_000;

/** Knows when each session spent what: to the turn and the minute for a month, and to the day before that. */
export class Spending {
  private readonly marks: Table<Mark>;
  private readonly latest = new WeakMap<Session, { at: number; promptId: string | undefined }>();

  constructor(private readonly store: Store) {
    this.marks = store.table("spending");
  }

  readonly reactions: Reactions = {
    expired: ({ before }) => void this.thinOut(before).catch((error) => log("cannot thin out old spending", error)),
  };

  beforeSpending(session: Session): void {
    const { turn, lastTurn, usage = NOTHING_SPENT } = session.record;
    const [at, promptId] = [clock.now(), (turn ?? lastTurn)?.promptId];
    const last = this.latest.get(session);
    if (last && last.promptId === promptId && at - last.at < MINUTE_MS) return;
    this.latest.set(session, { at, promptId });
    const isSameDay = last && new Date(last.at).toDateString() === new Date(at).toDateString();
    this.marks.put(`${session.id}/${keyOf(at)}`, { before: usage, at: isSameDay ? at : undefined });
  }

  since(time: number, { id, createdAt, usage }: Spender): Spent | undefined {
    if (!usage || time <= createdAt) return usage;
    const mark = this.marks.firstUnder(id, keyOf(time));
    return mark && notBelowZero(addSpent(usage, mark.before, -1));
  }

  forget(sessionId: string): void {
    this.marks.deleteUnder(sessionId);
  }

  private async thinOut(before: number): Promise<void> {
    while (this.marks.expire(before)) await this.store.committer.committed();
  }
}

/** Sorts as the times do. */
function keyOf(time: number): string {
  return String(Math.ceil(time)).padStart(14, "0");
}

/** An estimate from before the period may have been corrected downwards in it. */
function notBelowZero({ inputTokens, outputTokens, cachedTokens = 0, cost, ...rest }: Spent): Spent {
  const [input, output] = [Math.max(0, inputTokens), Math.max(0, outputTokens)];
  return {
    ...rest,
    inputTokens: input,
    cachedTokens: Math.max(0, cachedTokens) || undefined,
    outputTokens: output,
    totalTokens: Math.max(0, rest.totalTokens),
    cost: cost && { ...cost, amount: Math.max(0, cost.amount) },
  };
}
