/** The words for what an agent claims of its work, and for what acpmux has seen of it. The two are never mixed. */

import { someOf } from "../protocol/errors.js";
import type { Landed, Report, Verdict, Weakening } from "../protocol/rows.js";

export const REPORT_WORDS: Record<Report["status"], string> = {
  done: "done",
  blocked: "blocked",
  approve: "approves",
  reject: "rejects",
};

export function reportText({ summary, notTested, needsPerson }: Omit<Report, "at">): string {
  return [summary, notTested && `Not tested: ${notTested}`, needsPerson && `Needs a person: ${needsPerson}`]
    .filter(Boolean)
    .join("\n\n");
}

/** Why a report is not simply a claim that this very work is finished. */
export function caveatsOf({ status, outdated }: Report): string[] {
  return [
    ...(status === "blocked" ? ["The agent reported that it is blocked, so this work may be unfinished."] : []),
    ...(outdated ? ["The agent was given more work after its report."] : []),
  ];
}

export function checkText({ check, evidence }: Landed): string {
  if (check === null) return "unchecked";
  return `${check} passed${evidence?.checkedIn === "worktree" ? ", but only in its own worktree" : ""}`;
}

export function verdictLine({ harness, status, commit }: Verdict): string {
  return `A ${harness} reviewer ${status === "approve" ? "approved" : "rejected"} ${commit.slice(0, 8)}`;
}

export function weakenedText(weakened: Weakening[], most = 10): string {
  return someOf(
    weakened.map(({ path, how }) => `${path} (${how})`),
    most,
  );
}

export interface EvidenceLine {
  text: string;
  /** The line is a reason to look at the work. */
  isWarning: boolean;
}

/** What acpmux has seen of a land, beyond what `landedLine` says. */
export function evidenceLines({ evidence, without, dependents }: Landed): EvidenceLine[] {
  const { weakened = [], failsWithout, review } = evidence ?? {};
  const line = (text: string | false | undefined, isWarning: boolean) => (text ? [{ text, isWarning }] : []);
  return [
    ...line(weakened.length > 0 && `Weakened: ${weakenedText(weakened)}`, true),
    ...line(failsWithout === true && "Proved: its tests pass with its change, and fail without it", false),
    ...line(failsWithout === false && "Its tests pass without its change too, so they prove nothing of it", true),
    ...line(review && verdictLine(review), false),
    ...line(without && `Left out: ${someOf(without, 10)}`, false),
    ...line(dependents && `May depend on the work that is gone: ${someOf(dependents, 10)}`, true),
  ];
}

/** A block in which Markdown reads nothing, and which the text cannot end early. */
export function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}\n${text}\n${fence}`;
}
