/** One session's part of a digest, but for its lands and its cost. */

import type { EventOf, SessionEvent } from "../../protocol/events.js";
import type { Member, Outcome, Reach, Span } from "../../protocol/methods/digest.js";
import type { Plan } from "../../protocol/plan.js";
import { changesText, hasLandedNothing, stateText } from "../../protocol/row-text.js";
import { type Row, verdict } from "../../protocol/rows.js";
import { isOccupied, shortfallOf } from "../../protocol/states.js";
import type { Journal } from "../../store/journal.js";
import { clock } from "../../system/clock.js";
import { noticeOf } from "../../transcript/wording.js";
import { maskDeep } from "../secrets.js";
import type { Session } from "../session/session.js";
import { wordsOf } from "./digest-words.js";

const KINDS = [
  "turn_started",
  "turn_result",
  "turn_paused",
  "permission_request",
  "permission_decision",
  "landed",
  "land_failed",
  "undone",
  "reviewed",
  "fell_back",
];
const HELD_BACK_BY = ["budget", "memory", "runner"] as const;
const MAX_EVENTS = 5000;
const MAX_LINES = 10;
const REPLY_CHARS = 300;

interface Known {
  session: Session;
  row: Row;
  reviewers: Session[];
  reach: Reach | undefined;
  /** What its reports, and its reviewers', say needs the person. */
  needs: string[];
  plan: Plan;
}

export function memberOf(
  journal: Journal,
  { session, row, reviewers, reach, needs, plan }: Known,
  since: number,
): Omit<Member, "usage" | "landed"> {
  const withEarlier = eventsSince(journal, session, since);
  const events = withEarlier.filter(({ at }) => at >= since);
  const fellBack = events.find((event) => event.kind === "fell_back");
  const lines = <Line>(lineOf: (event: SessionEvent) => Line | false | undefined, among = events) =>
    among.flatMap((event) => lineOf(event) || []).slice(-MAX_LINES) as Line[];
  const words = wordsOf(journal, session);
  const waiting = [session, ...reviewers].flatMap((asker) => requestsOf(asker, session));
  const hasWorkedOn =
    withEarlier.findLast(({ kind }) => kind === "turn_started" || kind === "landed")?.kind === "turn_started";
  const verdicts = lines((event) => event.kind === "reviewed" && verdict.parse(event), withEarlier);
  return {
    ...{ sessionId: row.sessionId, name: row.name, parent: row.parent, state: stateText(row) },
    ...maskDeep({ title: row.title, report: row.report, verdicts }),
    runner: row.runner ?? undefined,
    ticket: row.ticket,
    blockedBecause: row.blockedBecause,
    holdsUp: row.ticket === "blocked" || row.ticket === "undone" ? plan.heldUpBy(row) : undefined,
    waitsFor: (row.ticket !== "blocked" && plan.waitText(row)) || undefined,
    progress: plan.progressText(row) || undefined,
    unprompted: (row.backlog && !row.lastTurn && !row.turnId) || undefined,
    outcome:
      waiting.length > 0 ? "waiting" : (ticketOutcomeOf(row, plan) ?? outcomeOf(session, row, reach, hasWorkedOn)),
    finished: events.filter(
      (event) => event.kind === "turn_result" && event.outcome === "completed" && !shortfallOf(event),
    ).length,
    reply: words.latest.slice(0, REPLY_CHARS),
    needsPerson: needs.length > 0 ? needs : words.calls,
    closingWords: row.report && !row.report.outdated ? [] : words.closing,
    changes: row.changes?.files ? changesText(row) : "",
    conflicts: row.changes?.files ? row.conflicts : undefined,
    weakened: row.changes?.files ? row.weakened : undefined,
    failures: [
      ...lines((event) => event.kind === "turn_result" && problemOf(event)),
      ...lines(problemOf, openLandFailure(session, withEarlier)),
      ...notTakenIn(session),
      ...(session.record.fallback?.refusal ? [session.record.fallback.refusal] : []),
    ],
    fellBack: fellBack && { from: fellBack.from, to: fellBack.to, at: fellBack.at },
    pauses: lines((event) => event.kind === "turn_paused" && event.reason),
    waiting,
    answered: lines(
      (event) =>
        event.kind === "permission_decision" &&
        event.answeredBy && {
          question: event.title,
          answer: Object.values(event.answers ?? {})
            .flat()
            .join(", "),
          by: event.answeredBy.name,
        },
    ),
    timeline: timelineOf(withEarlier, session).flatMap((span) =>
      span.to >= since ? { ...span, from: Math.max(since, span.from) } : [],
    ),
  };
}

/** It is no news once the person has merged that commit by hand, or landed the team. */
function notTakenIn({ record: { backlog }, worktree }: Session): string[] {
  return backlog?.notTakenIn && worktree && worktree.base === backlog.notTakenIn.base ? [backlog.notTakenIn.text] : [];
}

/** Undefined where tickets have no bearing on it. */
function ticketOutcomeOf(row: Row, plan: Plan): Outcome | undefined {
  const { ticket, paused, state, backlog } = row;
  if (ticket === "blocked") return "blocked";
  if (hasLandedNothing(row)) return "unchanged";
  if (ticket === "waiting" || (paused?.reason === "after" && state !== "stopped")) return "waiting";
  if (paused) return undefined;
  const goesOn = (each: Row) => ["working", "checking", "reviewing"].includes(each.ticket ?? "");
  return goesOn(row) || (backlog && plan.ticketsOf(row).some(goesOn)) ? "working" : undefined;
}

/** `hasWorkedOn` says that it has had a turn since its last land. */
function outcomeOf(session: Session, row: Row, reach: Reach | undefined, hasWorkedOn: boolean): Outcome {
  const { state, report, lastTurn, changes, worktree, parent } = row;
  if (isOccupied(state)) return HELD_BACK_BY.some((reason) => session.blocker(reason)) ? "waiting" : "working";
  const isLandLatest = reach && !hasWorkedOn;
  if (report?.status === "blocked" && !report.outdated && !isLandLatest) return "blocked";
  if ((state === "failed" || shortfallOf(lastTurn)) && !isLandLatest) return "failed";
  // A pull request leaves the work in its worktree.
  if (changes?.files) return isLandLatest && row.landed?.url ? "proposed" : "unlanded";
  if (reach) return reach.status;
  if (lastTurn?.outcome !== "completed") return lastTurn || state === "stopped" ? "stopped" : "idle";
  return worktree && parent && !row.landed && !row.reviewOf ? "unchanged" : "finished";
}

function requestsOf(asker: Session, member: Session): Member["waiting"] {
  return [...asker.requests.values()].map(({ record, ask }) => {
    const title = ask.command ?? ask.title;
    const questions = ask.items?.map(({ prompt }) => prompt).filter((prompt) => prompt !== title);
    return {
      permissionId: record.permissionId,
      kind: ask.kind,
      title,
      detail: ask.plan ?? (questions?.join("\n") || undefined),
      sessionName: asker === member ? undefined : asker.name,
    };
  });
}

function problemOf(event: SessionEvent): string | undefined {
  const notice = noticeOf(event);
  return notice?.tone === "problem" ? notice.text : undefined;
}

/** Its last land, if that failed and the failure is still news: it is not mended, and no verdict tells of it. */
function openLandFailure({ record }: Session, events: SessionEvent[]): SessionEvent[] {
  const index = events.findLastIndex(({ kind }) => ["landed", "undone", "land_failed"].includes(kind));
  const [before, last] = [events[index - 1], events[index]];
  if (last?.kind !== "land_failed") return [];
  const isMended = last.reason === "land.conflict" && !record.landFailure && !record.conflicts?.withTarget;
  const isVerdict = last.reason === "land.rejected" && before?.kind === "reviewed" && before.status === "reject";
  return isMended || isVerdict ? [] : [last];
}

/** Oldest first, beginning with the turn that was under way at that time. */
function eventsSince(journal: Journal, { record }: Session, since: number): SessionEvent[] {
  const events: SessionEvent[] = [];
  for (const event of journal.read(record.journalId, { newest: true, kinds: KINDS })) {
    if (events.push(event) >= MAX_EVENTS || (event.at < since && event.kind.startsWith("turn_"))) break;
  }
  return events.reverse();
}

/** What the policy decides at once, as it does each land of a backlog's ticket, holds nobody up. */
function isWaitedOn(request: EventOf<"permission_request">, next: SessionEvent | undefined): boolean {
  const isDecidedAtOnce = next?.kind === "permission_decision" && next.by === "policy" && next.at - request.at < 1000;
  return request.promptKind !== "network" && !isDecidedAtOnce;
}

function timelineOf(events: SessionEvent[], session: Session): Span[] {
  const spans: Span[] = [];
  const open = new Set<string>();
  let turn: Span["kind"] | undefined;
  for (const [index, event] of events.entries()) {
    if (event.kind === "permission_request" && isWaitedOn(event, events[index + 1])) open.add(event.permissionId);
    else if (event.kind === "permission_decision") open.delete(event.permissionId);
    else if (event.kind.startsWith("turn_"))
      turn = event.kind === "turn_started" ? "working" : event.kind === "turn_paused" ? "paused" : undefined;
    const kind = open.size > 0 ? "waiting" : turn;
    const to = events[index + 1]?.at ?? (isOccupied(session.state) ? clock.now() : event.at);
    const last = spans.at(-1);
    if (kind && last?.kind === kind && last.to === event.at) last.to = to;
    else if (kind && to > event.at) spans.push({ kind, from: event.at, to });
  }
  return spans;
}
