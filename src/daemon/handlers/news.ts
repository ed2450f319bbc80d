import type { HubForHandlers } from "../../hub/hub.js";
import { maskSecrets } from "../../hub/secrets.js";
import type { Session } from "../../hub/session/session.js";
import { ticketStateOf } from "../../hub/session/ticket-state.js";
import type { JsonObject } from "../../protocol/json.js";
import { LIMITS } from "../../protocol/limits.js";
import type { Row } from "../../protocol/rows.js";
import { shortfallOf } from "../../protocol/states.js";
import { weakenedText } from "../../transcript/evidence-text.js";

/** What a parent is told of a sub-session that has news: no more than it needs in order to act. */
export function newsOf(hub: HubForHandlers, session: Session): JsonObject {
  const { name, state, lastTurn, landFailure, questions, waitingOn, stalled, looping, changes, conflicts, weakened } =
    hub.views.row(session);
  const isOver = !session.busy && state !== "input";
  const answerable =
    hub.views.settings.current["agents.subsessions.answerQuestions"] &&
    questions.some((question) => question.answerable);
  const { at = 0, outdated, ...report } = session.record.report ?? {};
  const hasReport = isOver && at > 0 && !outdated;
  return {
    name,
    state,
    ticket: ticketStateOf(session),
    blockedBecause: session.record.ticket?.blockedBecause,
    report: hasReport ? report : undefined,
    reply: (isOver && !hasReport && endOf(hub.views.lastReply(session), LIMITS.newsChars)) || undefined,
    failure: isOver ? (lastTurn?.error?.message ?? shortfallOf(lastTurn) ?? landFailure?.message) : undefined,
    questions: questions.length > 0 ? questions : undefined,
    waitsForUser: (!answerable && waitingOn) || undefined,
    trouble: looping
      ? "It repeats one failing tool call."
      : stalled
        ? "It has been silent for a long time."
        : undefined,
    changes: changes?.files ? changes : undefined,
    weakened: weakened && weakenedText(weakened),
    conflicts,
  };
}

const TITLE_CHARS = 80;

/** A ticket in a list, short enough that a lead can read a whole plan again after it has forgotten it. */
export function lineOfPlan(hub: HubForHandlers, row: Row): JsonObject {
  const { name, title, ticket, after, blockedBecause, questions, waitingOn } = row;
  const awaited = (ticket === "waiting" ? (after ?? []) : []).flatMap((id) => hub.views.nameOf(id) ?? []);
  return {
    ...{ name, ticket, title: title?.slice(0, TITLE_CHARS) },
    after: awaited.length > 0 ? awaited : undefined,
    blockedBecause: blockedBecause?.split("\n", 1)[0],
    waitingOn: waitingOn ?? undefined,
    questions: questions.length > 0 ? questions : undefined,
  };
}

/** Masked before it is cut, or the cut could leave the tail of a secret that no rule knows any more. */
export function endOf(reply: string, chars: number): string {
  const window = chars + 4 * LIMITS.replyChars;
  const masked = maskSecrets(reply.slice(-window));
  return masked.length <= chars && reply.length <= window
    ? masked
    : `[the start is cut; \`acpmux last\` prints it all]\n${masked.slice(-chars)}`;
}
