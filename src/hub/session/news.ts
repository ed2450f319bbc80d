import type { Settings } from "../../authority/standing.js";
import type { Session } from "./session.js";

/** A parent can do nothing about a request that only the person decides. */
export function needsParent({ record, requests }: Session, settings: Settings): boolean {
  if (record.news !== "waiting") return record.news !== undefined;
  return (
    settings["agents.subsessions.answerQuestions"] &&
    [...requests.values()].some((request) => request.record.answerable)
  );
}

export function willWake(child: Session, settings: Settings): boolean {
  // A backlog's root runs no model for anything that acpmux deals with itself.
  if (child.parent?.record.backlog && child.record.ticket && child.record.news !== "waiting") return false;
  return Boolean(child.record.wake) && !child.stoppedBy && needsParent(child, settings);
}
