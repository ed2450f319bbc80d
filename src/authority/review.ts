/** A second opinion on a session's work. A review only ever blocks, and no session has a say in it but the reviewer. */

import { AcpmuxError } from "../protocol/errors.js";
import type { Report } from "../protocol/rows.js";
import { personRequired } from "./actors.js";
import { mayRunAnything } from "./sandbox.js";
import type { Actor, Settings, Standing } from "./standing.js";

/** `required` is the reviewer that the work has, or inherits. Anyone may ask for a review, and no agent may change one. */
export function assertMayChooseReviewer(
  actor: Actor,
  { name }: Pick<Standing, "name">,
  named: string | false | undefined,
  required: string | undefined,
  settings: Settings,
): void {
  if (required === undefined || named === undefined || named === required) return;
  if (actor.kind !== "session" && mayRunAnything(actor, settings)) return;
  const instead = named ? `a review by ${named}` : "no review";
  throw personRequired(`${name}'s work is reviewed by ${required}, so ${instead}`);
}

/** The code under review runs in the reviewer's shell, and could report in its name. So a rejection is final. */
export function assertMayReport(session: Standing, status: Report["status"], earlier?: Report["status"]): void {
  const refuse = (why: string) => new AcpmuxError("request.invalid", why);
  const isVerdict = status === "approve" || status === "reject";
  if (isVerdict && !session.isReviewer)
    throw refuse(`Only a reviewer that acpmux has started can ${status}. Report "done" or "blocked".`);
  if (status === "done" && session.isReviewer) throw refuse('A reviewer reports "approve" or "reject".');
  if (earlier === "reject" && status !== "reject") throw refuse("You have rejected this work, and that is final.");
}

/** An approval counts only as the last word of a turn that ran to its end. */
export function outcomeOfReview(report: Report | undefined, hasFinished: boolean): "approve" | "reject" | "no verdict" {
  if (report?.status === "reject") return "reject";
  return report?.status === "approve" && !report.outdated && hasFinished ? "approve" : "no verdict";
}
