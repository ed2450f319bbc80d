import { REPLY_KINDS, replyOf, TOOL_UPDATES } from "../../transcript/updates.js";
/** What each team has done since a time, read from its journals. */

import { budgetText } from "../../protocol/budgets.js";
import type { SessionEvent } from "../../protocol/events.js";
import type { Digest, Member, Span } from "../../protocol/methods/digest.js";
import { changesText, limitsText, stateText } from "../../protocol/row-text.js";
import { landed, type Row } from "../../protocol/rows.js";
import { isOccupied, shortfallOf } from "../../protocol/states.js";
import type { Journal } from "../../store/journal.js";
import { clock } from "../../system/clock.js";
import { noticeOf } from "../../transcript/wording.js";
import { maskSecrets } from "../secrets.js";
import type { Session } from "../session/session.js";
import { usageOf } from "../session/spent.js";
import { lastReply } from "../turns/history.js";

const KINDS = [
  "turn_started",
  "turn_result",
  "turn_paused",
  "permission_request",
  "permission_decision",
  "landed",
  "land_failed",
  "fell_back",
];
const MAX_EVENTS = 5000;
const MAX_LINES = 10;
const REPLY_CHARS = 300;

export async function digestOf(
  journal: Journal,
  rowOf: (session: Session) => Row,
  roots: Session[],
  since: number,
): Promise<Digest["teams"]> {
  const teams: Digest["teams"] = [];
  for (const root of roots) {
    const members: Member[] = [];
    for (const session of root
      .subtree()
      .filter(({ record, state }) => record.updatedAt >= since || isOccupied(state))) {
      members.push(memberOf(journal, session, rowOf(session), since));
      await new Promise(setImmediate);
    }
    const { treeUsage, budget = {} } = root.record;
    if (members.length > 0)
      teams.push({
        sessionId: root.id,
        name: root.name,
        usage: usageOf(treeUsage),
        budget: budgetText(budget),
        quota: quotaOf(root.subtree().map(rowOf)),
        members,
      });
  }
  return teams;
}

/** For each harness, the latest that its provider has said. */
function quotaOf(rows: Row[]): string[] {
  const told = rows.filter(limitsText).sort((one, other) => one.updatedAt - other.updatedAt);
  return [...new Map(told.map((row) => [row.harness, `${row.harness} ${limitsText(row)}`])).values()];
}

function memberOf(journal: Journal, session: Session, row: Row, since: number): Member {
  const withEarlier = eventsSince(journal, session, since);
  const events = withEarlier.filter(({ at }) => at >= since);
  // A land that failed and was then mended is no news in the morning.
  const landedAt = events.findLast(({ kind }) => kind === "landed")?.seq ?? 0;
  const fellBack = events.find((event) => event.kind === "fell_back");
  const lines = <Line>(lineOf: (event: SessionEvent) => Line | false | undefined) =>
    events.flatMap((event) => lineOf(event) || []).slice(-MAX_LINES) as Line[];
  return {
    ...{ sessionId: row.sessionId, name: row.name, state: stateText(row), usage: row.usage },
    finished: events.filter(
      (event) => event.kind === "turn_result" && event.outcome === "completed" && !shortfallOf(event),
    ).length,
    reply: maskSecrets(closingWords(journal, session).slice(0, 20 * REPLY_CHARS)).slice(0, REPLY_CHARS),
    changes: row.changes?.files ? changesText(row) : "",
    landed: lines((event) => event.kind === "landed" && event.files > 0 && landed.parse(event)),
    failures: lines<string>(
      (event) =>
        ((event.kind === "land_failed" && event.seq > landedAt) || event.kind === "turn_result") &&
        noticeOf(event)?.tone === "problem" &&
        noticeOf(event)?.text,
    ).concat(session.record.fallback?.refusal ?? []),
    fellBack: fellBack && { from: fellBack.from, to: fellBack.to, at: fellBack.at },
    pauses: lines((event) => event.kind === "turn_paused" && event.reason),
    waiting: [...session.requests.values()].map(({ record, ask }) => ({
      permissionId: record.permissionId,
      kind: ask.kind,
      title: ask.command ?? ask.title,
    })),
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

/** What it said after its last tool call, which is where an agent reports. */
function closingWords(journal: Journal, session: Session): string {
  const { journalId, turn, lastTurn } = session.record;
  const afterSeq = (turn ?? lastTurn)?.startSeq;
  const [toolCall] = journal.page(journalId, { afterSeq, kinds: TOOL_UPDATES, newest: true, limit: 1 }).events;
  const closing =
    toolCall && replyOf(journal.read(journalId, { afterSeq: toolCall.seq, kinds: REPLY_KINDS, limit: 1000 }));
  return closing?.trim() || lastReply(journal, session);
}

/** Oldest first, beginning with the turn that was under way at that time. */
function eventsSince(journal: Journal, { record }: Session, since: number): SessionEvent[] {
  const events: SessionEvent[] = [];
  for (const event of journal.read(record.journalId, { newest: true, kinds: KINDS })) {
    if (events.push(event) >= MAX_EVENTS || (event.at < since && event.kind.startsWith("turn_"))) break;
  }
  return events.reverse();
}

function timelineOf(events: SessionEvent[], session: Session): Span[] {
  const spans: Span[] = [];
  const open = new Set<string>();
  let turn: Span["kind"] | undefined;
  for (const [index, event] of events.entries()) {
    if (event.kind === "permission_request" && event.promptKind !== "network") open.add(event.permissionId);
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
