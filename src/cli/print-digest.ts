import type { Digest, Span } from "../protocol/methods/digest.js";
import { clockTime, costText } from "../protocol/row-text.js";
import { digestLines, extentOf, teamSummary } from "../transcript/digest-text.js";
import { TONES } from "./narrator.js";
import { oneLine, out } from "./output.js";

const MARKS = { working: "█", waiting: "?", paused: "░" };
const COLUMNS = 24;

export function printDigest({ teams }: Digest): void {
  for (const [index, team] of teams.entries()) {
    const extent = extentOf(team);
    out.line(`${index > 0 ? "\n" : ""}${team.name}: ${teamSummary(team)}`, "bold");
    const heading = extent ? clockTime(extent.from).padEnd(COLUMNS - 5) + clockTime(extent.to) : "";
    out.table(
      ["SESSION", "STATE", "COST", heading],
      team.members.map((member) => [
        member.name,
        member.state,
        costText(member.usage),
        extent ? bar(member.timeline, extent) : "",
      ]),
    );
    for (const member of team.members) {
      const lines = [
        ...(member.reply ? [{ text: `"${oneLine(member.reply, 160)}"`, tone: "quiet" as const }] : []),
        ...digestLines(member),
      ];
      if (lines.length > 0) out.line(member.name);
      for (const { text, tone } of lines) out.line(`  ${oneLine(text, 400)}`, TONES[tone]);
    }
  }
  out.line(`\n${MARKS.working} worked  ${MARKS.waiting} waited on a request  ${MARKS.paused} paused`, "dim");
}

function bar(spans: Span[], { from, to }: { from: number; to: number }): string {
  const width = (to - from) / COLUMNS;
  return Array.from({ length: COLUMNS }, (_, column) => {
    const start = from + column * width;
    const overlap = (span: Span) => Math.min(span.to, start + width) - Math.max(span.from, start);
    const [most] = spans.filter((span) => overlap(span) > 0).sort((first, second) => overlap(second) - overlap(first));
    return most ? MARKS[most.kind] : "·";
  }).join("");
}
