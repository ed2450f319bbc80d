import type { Report } from "../../protocol/rows.js";
import { caveatsOf, reportText } from "../../transcript/evidence-text.js";
import { type Account, paragraphs } from "../../workspace/candidate.js";
import type { Session } from "../session/session.js";

/** A report tells of one land only. */
export function reportToLand({ record: { report, parts } }: Session): Report | undefined {
  return report && report.at > (parts?.at(-1)?.at ?? 0) ? report : undefined;
}

/** A title is the first task's. The start of a prompt makes a poor subject, unless a report follows it. */
export function accountOf(session: Session): Account {
  const { name, title, firstWords, parts = [] } = session.record;
  const report = reportToLand(session);
  return {
    name,
    title: parts.length > 0 ? undefined : (title ?? (report && firstWords)),
    report: report && paragraphs(...caveatsOf(report), reportText(report)),
    trailers: trailersOf(session),
  };
}

export function trailersOf({ record }: Session): string {
  const values = { Session: record.name, Harness: record.harness, Model: record.model ?? record.reported?.model };
  return Object.entries(values)
    .flatMap(([key, value]) => (value ? `Acpmux-${key}: ${value.replace(/\s+/g, " ")}` : []))
    .join("\n");
}
