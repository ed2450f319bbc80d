import type { HubForHandlers } from "../../hub/hub.js";
import { maskSecrets } from "../../hub/secrets.js";
import type { Session } from "../../hub/session/session.js";
import type { JsonObject } from "../../protocol/json.js";
import { LIMITS } from "../../protocol/limits.js";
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

/** Masked before it is cut, or the cut could leave the tail of a secret that no rule knows any more. */
export function endOf(reply: string, chars: number): string {
  const window = chars + 4 * LIMITS.replyChars;
  const masked = maskSecrets(reply.slice(-window));
  return masked.length <= chars && reply.length <= window
    ? masked
    : `[the start is cut; \`acpmux last\` prints it all]\n${masked.slice(-chars)}`;
}
