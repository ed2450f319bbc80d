import { assertMayReport } from "../../authority/review.js";
import type { Report } from "../../protocol/rows.js";
import { clock } from "../../system/clock.js";
import { maskSecrets } from "../secrets.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";

export type Claim = Omit<Report, "at" | "outdated">;

/** A report goes into commits and pull requests, so it is stored with its secrets masked. */
export function takeReport({ sessions }: Uses<"sessions">, session: Session, claim: Claim): void {
  const { status, summary, notTested, needsPerson } = claim;
  assertMayReport(session, status, session.record.report?.status);
  const report = {
    status,
    summary: maskSecrets(summary),
    notTested: unlessNothing(notTested),
    needsPerson: unlessNothing(needsPerson),
    at: clock.now(),
  };
  sessions.apply(session, { type: "reported", report });
}

/** Models fill in a field that they should leave out, with a word for nothing. */
function unlessNothing(text = ""): string | undefined {
  return /^(none|nothing|no|false|n\/?a|-)?\.?$/i.test(text) ? undefined : maskSecrets(text);
}
