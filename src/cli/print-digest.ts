import { someOf } from "../protocol/errors.js";
import type { Digest, Member, Span, Team } from "../protocol/methods/digest.js";
import { clockTime, costText } from "../protocol/row-text.js";
import { type Finding, findingsOf, headlineOf, isGrave, namesOf } from "../transcript/digest-findings.js";
import {
  briefOf,
  claimsOf,
  extentOf,
  factsOf,
  isRemoved,
  mainClaim,
  removedTeamsText,
  standingText,
  teamSummary,
} from "../transcript/digest-text.js";
import { oneLine, out, plain, type Style, widthOf } from "./output.js";

const MARKS = { working: "█", waiting: "?", paused: "░" };
const QUOTE = "│ ";
const COLUMNS = 24;
const MOST_NAMES = 6;
const BRIEF_CHARS = 150;

/** Unless it `isWhole`, large teams and long words are shortened, but never in what needs the person. */
export function printDigest({ teams }: Digest, isWhole = false): void {
  const { needs, looks, more } = findingsOf(teams, isWhole);
  // What needs the person is whole and may fill the screen, so these two lines name everyone first.
  if (needs.length > 0) {
    printHeadline("Needs you", needs, "magenta");
    printHeadline("Worth a look", looks, "red");
    out.line("\nNEEDS YOU", "bold");
  }
  for (const finding of needs) printFinding(finding, "magenta");
  if (looks.length > 0) out.line(`${needs.length > 0 ? "\n" : ""}WORTH A LOOK`, "bold");
  for (const finding of looks)
    printFinding(finding, isGrave(finding) ? "red" : "yellow", isWhole ? undefined : MOST_NAMES);
  if (more > 0) out.line(`and ${more} more, which --all shows`);
  for (const [index, team] of teams.filter((each) => !isRemoved(each)).entries()) {
    if (index + needs.length + looks.length > 0) out.line();
    printTeam(team, isWhole);
  }
  const removed = removedTeamsText(teams, isWhole);
  if (removed) out.line(`\n${removed}`);
  out.line(
    `\n${QUOTE}an agent's own words  ${MARKS.working} worked  ${MARKS.waiting} waited on a request  ${MARKS.paused} paused`,
    "dim",
  );
}

function printHeadline(heading: string, findings: Finding[], style: Style): void {
  const named = headlineOf(findings).map(({ text }) => text);
  if (named.length > 0) printWrapped(`${heading}: ${someOf(named, MOST_NAMES)}`, "", "  ", style);
}

function printFinding(finding: Finding, style: Style, mostNames?: number): void {
  const { text, quote, command } = finding;
  const line = plain(`${namesOf(finding, mostNames)}: ${text}`).replace(/\s+/g, " ");
  printWrapped(command ? `${line}. \`${command}\`` : line, "", "    ", style);
  if (quote) printQuote(quote);
}

function printTeam(team: Team, isWhole: boolean): void {
  const { rows, groups } = briefOf(team, isWhole);
  const extent = extentOf(team);
  printWrapped(`${team.name}: ${teamSummary(team)}`, "", "  ", "bold");
  const cellsOf = (member: Member) =>
    [member.name, standingText(member), costText(member.usage)].map((cell) => oneLine(cell));
  const header = ["SESSION", "OUTCOME", "COST"];
  const widths = header.map((_, column) =>
    Math.max(...[header, ...rows.map(cellsOf)].map((cells) => widthOf(cells[column] ?? ""))),
  );
  const tableRow = (cells: string[], last: string) =>
    [...cells.map((cell, column) => cell + " ".repeat((widths[column] ?? 0) - widthOf(cell))), last]
      .join("  ")
      .trimEnd();
  const times = extent ? clockTime(extent.from).padEnd(COLUMNS - 5) + clockTime(extent.to) : "";
  out.line(tableRow(header, times), "dim");
  for (const member of rows) {
    out.line(tableRow(cellsOf(member), extent && member.timeline.length > 0 ? bar(member.timeline, extent) : ""));
    if (member.title) printWrapped(`Task: ${oneLine(member.title)}`, "  ", "    ", "dim");
    printClaims(member, isWhole || member.sessionId === team.sessionId);
    for (const fact of factsOf(member)) printWrapped(oneLine(fact, 400), "  ", "    ", "dim");
  }
  for (const group of groups) printWrapped(group, "", "  ");
  if (groups.length > 0) out.line("--all gives each a line.", "dim");
}

/** What is shown above already is left out. */
function printClaims(member: Member, isWhole: boolean): void {
  const isAbove = (claim: string) =>
    member.needsPerson?.includes(claim) ||
    (member.outcome === "blocked" && member.report?.status === "blocked" && claim === member.report.summary);
  const claims = isWhole ? claimsOf(member) : [mainClaim(member) ?? ""];
  for (const claim of claims.filter((each) => each && !isAbove(each)))
    printQuote(isWhole ? claim : oneLine(claim, BRIEF_CHARS));
}

/** Every line on the screen has the mark, so that an agent's words cannot pass for acpmux's. */
function printQuote(text: string): void {
  for (const line of plain(text).trim().split("\n")) printWrapped(line, `  ${QUOTE}`, `  ${QUOTE}`);
}

function printWrapped(text: string, first: string, later: string, style?: Style): void {
  const room = (out.isTerminal && process.stdout.columns) || Number.POSITIVE_INFINITY;
  let [line, width] = [first, widthOf(first)];
  let isEmpty = true;
  // A command stays on one line where it fits, so that it can be copied.
  for (const word of plain(text)
    .replaceAll("\t", "  ")
    .match(/`[^`]{1,60}`\S* *|\S+ *| +/g) ?? []) {
    for (const piece of widthOf(word) + widthOf(later) > room ? [...word] : [word]) {
      if (!isEmpty && width + widthOf(piece.trimEnd()) > room) {
        out.line(line.trimEnd(), style);
        [line, width] = [later, widthOf(later)];
      }
      [line, width, isEmpty] = [line + piece, width + widthOf(piece), false];
    }
  }
  out.line(line.trimEnd(), style);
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
