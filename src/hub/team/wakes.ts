import { hasFailed, isResting, shortfallOf } from "../../protocol/states.js";
import { clock, type Timer } from "../../system/clock.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import { willWake } from "../session/news.js";
import type { News } from "../session/record.js";
import type { Session } from "../session/session.js";
import type { Sessions } from "../session/sessions.js";
import type { TurnOutcome } from "../turns/outcomes.js";
import { FROM_THE_DAEMON } from "../turns/prompt-text.js";
import type { Turns } from "../turns/turns.js";

/** Children that finish close together make one notice. */
const BATCH_MS = 300;
/** A notice this soon after the last one about the same child may be an echo, not progress. */
const ECHO_MS = 30_000;
/** Echoes wait twice as long each time after the first few, so that a loop dies down and no news is ever dropped. */
const FREE_ECHOES = 3;
const FIRST_DELAY_MS = 5000;
const MAX_DELAY_MS = 15 * 60_000;

/** Keeps track of what a parent has not seen of its children, and prompts it with that when it is idle. */
export class Wakes {
  private readonly timers = new Map<Session, { due: number; timer: Timer }>();

  private readonly sessions: Sessions;
  /** The `newsAt` of the latest news. It begins at the time, so that it never goes back, whatever was removed. */
  private cursor = clock.now();

  constructor(
    private readonly services: Uses<"sessions" | "settings">,
    private readonly turns: Turns,
  ) {
    this.sessions = services.sessions;
    for (const { record } of services.sessions.all()) this.cursor = Math.max(this.cursor, record.newsAt ?? 0);
  }

  readonly reactions: Reactions = {
    trouble: ({ session, kind }) => session.record.ticket || this.note(session, kind),
    ticket_settled: ({ session, isLast }) => {
      const isBlocked = session.record.ticket?.phase === "blocked";
      if (isLast) this.note(session, `${isBlocked ? "blocked" : "landed"}, and no other ticket can go on`);
      else if (isBlocked) this.note(session, "blocked");
      if (isLast && session.parent?.record.backlog) this.note(session.parent, "finished");
    },
    turn_ended: ({ session, result }) => this.noteResult(session, result),
    prompt_dropped: ({ session, result }) => this.noteResult(session, result),
    own_work_ended: ({ session }) => this.noteResult(session, { outcome: "completed" }),
    request_opened: ({ session, request }) => {
      if (session.requests.size > 0)
        this.note(session, request.ask.kind === "budget" ? "paused at its budget" : "waiting");
    },
    request_closed: ({ session }) => {
      if (session.requests.size === 0 && /^(waiting|paused)/.test(session.record.news ?? ""))
        this.note(session, undefined);
      this.consider(session);
    },
  };

  recover(): void {
    for (const session of this.sessions.all()) if (session.record.news && session.parent) this.consider(session.parent);
  }

  /** `reader` has been shown these sessions as they are now. */
  seen(reader: Session, sessions: Session[]): void {
    for (const session of sessions) if (session.parent === reader && session.record.news) this.note(session, undefined);
  }

  /** A failure is always news. Any other end is news only once the session has no work left. */
  private noteResult(session: Session, result: TurnOutcome): void {
    const { turn, queue, report, ticket } = session.record;
    // The end of a ticket's turn is for acpmux to deal with.
    if (ticket) return void this.consider(session);
    const shortfall = hasFailed(result) ? "failed" : shortfallOf(result);
    const ending = report?.status === "blocked" && !report.outdated ? "blocked" : "finished";
    if (shortfall) this.note(session, shortfall);
    else if (!turn && queue.length === 0) this.note(session, result.outcome === "completed" ? ending : "cancelled");
    this.consider(session);
  }

  private note(session: Session, news: News | undefined): void {
    if (!session.parent || session.personStarted || session.isReviewer) return;
    this.sessions.apply(session, {
      type: "news_set",
      news: session.stoppedBy ? undefined : news,
      at: news && ++this.cursor,
    });
    if (news) this.consider(session.parent);
  }

  private consider(parent: Session): void {
    const waking = this.wakingChildren(parent);
    if (waking.length === 0) return;
    const due = clock.now() + Math.min(...waking.map((child) => this.delayFor(child)));
    const planned = this.timers.get(parent);
    if (planned && planned.due <= due) return;
    planned?.timer.cancel();
    this.timers.set(parent, { due, timer: clock.at(due, () => this.wake(parent)) });
  }

  private wakingChildren(parent: Session): Session[] {
    if (!isResting(parent.state) || !this.sessions.has(parent)) return [];
    return [...parent.children].filter((child) => willWake(child, this.services.settings.current));
  }

  private echoCount(child: Session): number {
    const last = child.record.echo;
    return last && clock.now() - last.at < ECHO_MS + 2 * last.delay ? last.count + 1 : 0;
  }

  private delayFor(child: Session): number {
    // A question is a child's own doing, and holds up its work.
    const beyond = child.record.news === "waiting" ? -1 : this.echoCount(child) - FREE_ECHOES;
    return beyond < 0 ? BATCH_MS : Math.min(FIRST_DELAY_MS * 2 ** beyond, MAX_DELAY_MS);
  }

  /** The news is cleared in the commit that queues the notice, so a restart neither loses nor repeats it. */
  private wake(parent: Session): void {
    this.timers.delete(parent);
    const children = this.wakingChildren(parent);
    if (children.length === 0) return;
    const text = notice(children);
    for (const child of children) {
      const echo = { count: this.echoCount(child), at: clock.now(), delay: this.delayFor(child) };
      this.sessions.apply(child, { type: "parent_woken", echo });
    }
    this.seen(parent, children);
    this.turns.submit({ kind: "daemon" }, parent, text);
  }
}

/** Ids and states only, not even names: a narrow child must have no way to put words before a wide parent. */
function notice(children: Session[]): string {
  const lines = children.map(({ id, record, requests }) => {
    const request = [...requests.values()].find((each) => each.record.answerable);
    const kind = record.news === "failed" && record.lastTurn?.error?.kind;
    return `- ${id}: ${request && record.news === "waiting" ? `waiting on a ${request.ask.kind}` : record.news}${kind && kind !== "other" ? ` (${kind})` : ""}`;
  });
  return [
    `${FROM_THE_DAEMON} News of your sub-sessions:`,
    ...lines,
    "wait_for_sessions gives the details. If nothing needs doing, just end your turn.",
  ].join("\n");
}
