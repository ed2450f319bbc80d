import type { SettingsStore } from "../../config/user-settings.js";
import { LIMITS } from "../../protocol/limits.js";
import { needsHelpToLand } from "../../protocol/tickets.js";
import { clock } from "../../system/clock.js";
import { needsParent } from "../session/news.js";
import type { Caller, Session } from "../session/session.js";
import type { Sessions } from "../session/sessions.js";
import { isStuck, isUnderWay, ticketStateOf } from "../session/ticket-state.js";
import type { Slots } from "../turns/slots.js";

export interface WaitOptions {
  all?: boolean;
  timeoutSeconds?: number;
  /** Aborts when the client has gone. */
  signal: AbortSignal;
}

/** Waiting for sessions to finish or to need something. Each method resolves with whether it timed out. */
export class Waits {
  constructor(
    private readonly sessions: Sessions,
    private readonly slots: Slots,
    private readonly settings: SettingsStore,
  ) {}

  forAnyOrAll(actor: Caller, targets: Session[], options: WaitOptions): Promise<boolean> {
    // A ticket goes on between its turns, and a team for as long as one of its tickets does.
    const ticketsOf = (session: Session) => [...session.children].filter(({ record }) => record.ticket);
    const rests = (session: Session) => {
      const all = [session, ...session.children];
      const counts = (each: Session) => each === session || each.record.ticket !== undefined;
      const isAsking = all.some((each) => each.requests.size > 0 && counts(each) && each.state === "input");
      // Those that are under way stand last in a long backlog.
      const goesOn = session.busy || all.findLast(isUnderWay) !== undefined;
      return isAsking || !goesOn || isStuck(session, (id) => this.sessions.withId(id));
    };
    const waiting = this.wait(
      [...targets, ...targets.flatMap(ticketsOf)],
      () => (options.all ? targets.every(rests) : targets.some(rests)),
      options,
    );
    return actor.kind === "session" ? this.slots.lendDuring(actor.session, waiting) : waiting;
  }

  /** A child that finished and has been seen does not end the wait, or a model that waits in a loop would spin. */
  forTeam(caller: Session, targets: Session[], options: WaitOptions): Promise<boolean> {
    const wereBusy = new Set(targets.filter((session) => session.busy));
    const hasNews = (session: Session) =>
      !session.busy && (wereBusy.has(session) || (session.parent === caller && session.record.news !== undefined));
    const done = () =>
      targets.some((session) => session.state === "input") ||
      targets.every((session) => !session.busy) ||
      (!options.all && targets.some(hasNews));
    return this.withinToolLimit(caller, targets, done, options);
  }

  /** Ends on news after the cursor that the caller can act on, or when no target can get any further by itself. */
  forNews(caller: Session, targets: Session[], since: number, options: WaitOptions): Promise<boolean> {
    const isNew = (session: Session) => (session.record.newsAt ?? 0) > since;
    const needsCaller = (session: Session) => isNew(session) && needsParent(session, this.settings.current);
    const endsWait = (session: Session) =>
      isNew(session) && !session.busy && session.state !== "input" ? !options.all : needsCaller(session);
    const done = () => targets.every((session) => !session.busy) || targets.some(endsWait);
    return this.withinToolLimit(caller, targets, done, options);
  }

  private withinToolLimit(
    caller: Session,
    targets: Session[],
    done: () => boolean,
    options: WaitOptions,
  ): Promise<boolean> {
    const timeoutSeconds = Math.min(options.timeoutSeconds ?? LIMITS.toolWaitSeconds, LIMITS.toolWaitSeconds);
    const waiting = this.wait(targets, done, { ...options, timeoutSeconds });
    return targets.every((session) => session.isWithin(caller)) ? waiting : this.slots.lendDuring(caller, waiting);
  }

  private async wait(
    targets: Session[],
    done: () => boolean,
    { timeoutSeconds, signal }: WaitOptions,
  ): Promise<boolean> {
    const watched = new Set(targets);
    const end = new AbortController();
    const abort = () => end.abort();
    const timer = timeoutSeconds === undefined ? undefined : clock.after(timeoutSeconds * 1000, abort);
    signal.addEventListener("abort", abort);
    // The row of a session that waits for others stays the same when one of those gets blocked.
    const concernsUs = (changed?: Set<Session>) =>
      !changed ||
      [...changed].some(
        (session) => watched.has(session) || needsHelpToLand(ticketStateOf(session)) || session.blocker("after"),
      );
    const leaving = targets.map((session) => session.attend());
    const held = await this.sessions.until((changed) => concernsUs(changed) && done(), end.signal);
    for (const leave of leaving) leave();
    timer?.cancel();
    signal.removeEventListener("abort", abort);
    return !held;
  }
}
