import { homedir } from "node:os";
import { messageOf } from "../../protocol/errors.js";
import { costText, counted } from "../../protocol/row-text.js";
import type { PendingRequest } from "../../protocol/rows.js";
import { shortfallOf } from "../../protocol/states.js";
import { clock } from "../../system/clock.js";
import { inheritable } from "../../system/environment.js";
import { log } from "../../system/log.js";
import type { Reactions } from "../events.js";
import { maskSecrets } from "../secrets.js";
import type { Uses } from "../services.js";
import { willWake } from "../session/news.js";
import type { OpenRequest, Session } from "../session/session.js";
import { usageOf } from "../session/spent.js";
import { isUnderWay } from "../session/ticket-state.js";
import { lastReply } from "../turns/history.js";
import type { TurnOutcome } from "../turns/outcomes.js";

interface Notice {
  sessionName: string;
  event: string;
  title: string;
  text: string;
}

export type WaitingRequest = Pick<PendingRequest, "sessionName" | "kind" | "command" | "title">;

/** Time for a client that has only just sent the prompt to begin following, or to decide by itself. */
const SETTLE_MS = 500;
/** A question is left to the asker's ancestors for this long before the person hears of it. */
const PARENT_MS = 60_000;
const COMMAND_MS = 10_000;
const TEXT_CHARS = 500;

/** Runs `notifyCommand`, one at a time. What happens meanwhile becomes one notice, so a burst is not a thousand. */
export class Notifier {
  private waiting: Notice[] = [];
  private running = false;
  private readonly latestEndings = new WeakMap<Session, symbol>();

  constructor(
    private readonly services: Uses<"catalog" | "config" | "runForPerson" | "sessions" | "settings" | "store">,
  ) {}

  readonly reactions: Reactions = {
    request_opened: ({ session, request }) => this.requestOpened(session, request),
    turn_ended: ({ session, result }) => this.turnEnded(session, result),
    prompt_dropped: ({ session, result }) => this.turnEnded(session, result),
    own_work_ended: ({ session }) => this.turnEnded(session, { outcome: "completed" }),
    ticket_settled: ({ session, isLast }) => isLast && this.ifTeamIsDone(chatOf(session)),
    trouble: ({ session: { name, parent, record }, kind }) => {
      const text = kind === "looping" ? "It repeats one failing tool call." : "It has been silent for a long time.";
      if (!parent || !record.wake)
        this.later(0, () => ({ sessionName: name, event: kind, title: `Session ${name} is ${kind}`, text }));
    },
    task_suggested: ({ session: { name }, title: text }) =>
      this.later(0, () => ({ sessionName: name, event: "task", title: `Session ${name} suggests a task`, text })),
    saving_failed: ({ problem }) =>
      this.later(0, () => ({
        sessionName: "",
        event: "disk",
        title: "acpmux cannot save its work",
        text: problem.message,
      })),
  };

  /** For any request, a host's too. */
  requestWaits(request: WaitingRequest, forParent: boolean, stillPending: () => boolean): void {
    const { sessionName, kind, command, title } = request;
    const notice = { sessionName, event: kind, title: `Session ${sessionName} waits for you`, text: command ?? title };
    this.later(forParent ? PARENT_MS : SETTLE_MS, () => stillPending() && notice);
  }

  private requestOpened(session: Session, { record, ask }: OpenRequest): void {
    const forParent =
      session.parent !== null &&
      record.answerable &&
      this.services.settings.current["agents.subsessions.answerQuestions"];
    this.requestWaits({ ...ask, sessionName: session.name }, forParent, () =>
      session.requests.has(record.permissionId),
    );
  }

  private turnEnded(session: Session, result: TurnOutcome): void {
    const { outcome, error } = result;
    const shortfall = shortfallOf(result);
    const hasParent = session.parent && !session.personStarted;
    const event = outcome === "completed" && !shortfall ? "finished" : "failed";
    if (hasParent || (event === "finished" && session.children.size > 0))
      return void this.ifTeamIsDone(chatOf(session));
    if (outcome === "cancelled" || session.audience.present > 0) return;
    const { arrivals } = session.audience;
    this.later(SETTLE_MS, () => {
      if (session.audience.arrivals !== arrivals) return false;
      const text = error?.message ?? lastReply(this.services.store.journal, session);
      return {
        sessionName: session.name,
        event,
        title: `Session ${session.name} ${shortfall === "cut off" ? "was cut off" : (shortfall ?? event)}`,
        text,
      };
    });
  }

  /** A lead that has only ended a turn is no news. A team in which nobody has anything left to do is. */
  private ifTeamIsDone(lead: Session): void {
    const { sessions, settings, store } = this.services;
    const ending = Symbol();
    this.latestEndings.set(lead, ending);
    this.later(SETTLE_MS, () => {
      const team = lead.subtree((child) => !child.personStarted);
      const goesOn = (member: Session) =>
        ((member.hasNotBegun ? isUnderWay(member) : member.busy || isUnderWay(member)) && !member.blocker("budget")) ||
        (member.state === "input" && !member.blocker("budget")) ||
        willWake(member, settings.current);
      if (
        this.latestEndings.get(lead) !== ending ||
        !sessions.has(lead) ||
        lead.state !== "idle" ||
        lead.audience.present > 0 ||
        team.some(goesOn)
      )
        return false;
      const count = (has: (member: Session) => unknown, word: string) =>
        team.filter(has).length > 0 && `${team.filter(has).length} ${word}`;
      const facts = [
        counted(team.length, "session"),
        count(({ record }) => record.landed && !record.landed.url, "landed"),
        count(({ state }) => state === "failed", "failed"),
        count(({ record }) => record.ticket?.phase === "blocked", "blocked"),
        count((member) => member.blocker("budget"), "paused"),
        costText(usageOf(lead.record.treeUsage)),
      ];
      return {
        sessionName: lead.name,
        event: "finished",
        title: `The team of ${lead.name} is done (${facts.filter(Boolean).join(", ")})`,
        text: lastReply(store.journal, lead),
      };
    });
  }

  private later(ms: number, noticeIfStillDue: () => Notice | false): void {
    if (!this.services.config.current.notifyCommand) return;
    clock.after(ms, () => {
      const notice = noticeIfStillDue();
      if (notice) this.waiting.push(notice);
      this.runNext();
    });
  }

  private runNext(): void {
    const [notice, ...more] = this.running ? [] : this.waiting;
    const argv = this.services.config.current.notifyCommand;
    if (!notice || !argv?.length) return;
    this.waiting = [];
    this.running = true;
    const env = {
      ...inheritable(process.env, this.services.catalog.ofAllFamilies("shellMarkers")),
      ACPMUX_NOTIFY_EVENT: notice.event,
      ACPMUX_NOTIFY_SESSION: notice.sessionName,
      ACPMUX_NOTIFY_TITLE: more.length > 0 ? `${notice.title}, and ${more.length} more` : notice.title,
      ACPMUX_NOTIFY_TEXT: maskSecrets(notice.text.slice(0, 20 * TEXT_CHARS))
        .slice(0, TEXT_CHARS)
        .replace(/\p{Cc}+/gu, " "),
    };
    this.services
      .runForPerson({ argv, env, cwd: homedir() }, COMMAND_MS)
      .catch((error) => log(`notifyCommand failed: ${messageOf(error)}`))
      .then(() => {
        this.running = false;
        this.runNext();
      });
  }
}

/** The session that the person talks to, at or above this one. */
function chatOf(session: Session): Session {
  return session.parent && !session.personStarted ? chatOf(session.parent) : session;
}
