import { reportText } from "../../transcript/evidence-text.js";
import type { Account } from "../../workspace/candidate.js";
import type { Session } from "../session/session.js";

/** A report tells of one land only. The start of a prompt makes a poor subject, unless a report follows it. */
export function accountOf(session: Session): Account {
  const { name, title, firstWords, report, parts } = session.record;
  const told = report && report.at > (parts?.at(-1)?.at ?? 0) ? reportText(report) : undefined;
  return { name, title: title ?? (told && firstWords), report: told, trailers: trailersOf(session) };
}

export function trailersOf({ record }: Session): string {
  const values = { Session: record.name, Harness: record.harness, Model: record.model ?? record.reported?.model };
  return Object.entries(values)
    .flatMap(([key, value]) => (value ? `Acpmux-${key}: ${value.replace(/\s+/g, " ")}` : []))
    .join("\n");
}
