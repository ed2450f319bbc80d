/** A second opinion on a session's work. A review only ever blocks, and no session has a say in it but the reviewer. */

import { AcpmuxError } from "../protocol/errors.js";
import type { Report } from "../protocol/rows.js";
import type { Standing } from "./standing.js";

/** The code under review runs in the reviewer's shell, and could report in its name. So a rejection is final. */
export function assertMayReport(session: Standing, status: Report["status"], earlier?: Report["status"]): void {
  const refuse = (why: string) => new AcpmuxError("request.invalid", why);
  const isVerdict = status === "approve" || status === "reject";
  if (isVerdict && !session.isReviewer)
    throw refuse(`Only a reviewer that acpmux has started can ${status}. Report "done" or "blocked".`);
  if (status === "done" && session.isReviewer) throw refuse('A reviewer reports "approve" or "reject".');
  if (earlier === "reject" && status !== "reject") throw refuse("You have rejected this work, and that is final.");
}
