import { assertMayReport } from "../../authority/review.js";
import { AcpmuxError } from "../../protocol/errors.js";
import type { Report } from "../../protocol/rows.js";
import { clock } from "../../system/clock.js";
import { maskSecrets } from "../secrets.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";

export type Claim = Omit<Report, "at" | "outdated">;

/** A report goes into commits and pull requests, so it is stored with its secrets masked. */
export async function takeReport(
  services: Uses<"runners" | "sessions">,
  session: Session,
  claim: Claim,
): Promise<void> {
  const { runners, sessions } = services;
  const { status, summary, notTested, needsPerson } = claim;
  const agentId = session.record.agent?.id ?? "";
  // However its turn ends, a report must not speak of files that only a job has.
  if (runners.machineOf(agentId) && !(await runners.exchange(agentId, false)))
    throw new AcpmuxError(
      "runner.failed",
      "The report was not taken, because its job was lost before the files came home.",
    );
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
