/** A digest to paste into a pull request. Nothing in it mentions, links, loads or closes anything. */

import type { Digest, Member } from "../protocol/methods/digest.js";
import { costText } from "../protocol/row-text.js";
import { type Finding, findingsOf, namesOf } from "./digest-findings.js";
import { briefOf, claimsOf, factsOf, isRemoved, removedTeamsText, standingText, teamSummary } from "./digest-text.js";

const ZERO_WIDTH_SPACE = "\u200b";
const MOST_NAMES = 8;

export function digestMarkdown({ teams }: Digest, isWhole: boolean): string {
  const { needs, looks, more } = findingsOf(teams, isWhole);
  const section = (heading: string, items: string[]) => (items.length > 0 ? [`## ${heading}`, items.join("\n")] : []);
  const removed = removedTeamsText(teams, isWhole);
  return [
    ...section(
      "Needs you",
      needs.map((finding) => findingItem(finding)),
    ),
    ...section("Worth a look", [
      ...looks.map((finding) => findingItem(finding, isWhole ? undefined : MOST_NAMES)),
      ...(more > 0 ? [`- and ${more} more`] : []),
    ]),
    ...teams
      .filter((team) => !isRemoved(team))
      .flatMap((team) => {
        const { rows, groups } = briefOf(team, isWhole);
        const items = [...rows.map(memberItem), ...groups.map((group) => `- ${inert(group)}`)];
        return [`## ${inert(team.name)}`, inert(teamSummary(team)), items.join("\n")];
      }),
    ...(removed ? [inert(removed)] : []),
    "_Quotations are the agents' own words, which nothing has checked. The rest is what acpmux has seen._",
  ].join("\n\n");
}

function findingItem(finding: Finding, mostNames?: number): string {
  const head = `- **${inert(namesOf(finding, mostNames))}**: ${inert(finding.text)}`;
  return finding.quote ? `${head}\n${quoted(finding.quote)}` : head;
}

function memberItem(member: Member): string {
  const about = [standingText(member), costText(member.usage)].filter(Boolean).join(", ");
  const claims = claimsOf(member);
  return [
    `- **${inert(member.name)}** (${inert(about)})${member.title ? `: ${inert(member.title)}` : ""}`,
    ...(claims.length > 0 ? [quoted(claims.join("\n\n"))] : []),
    ...factsOf(member).map((fact) => `  - ${inert(fact)}`),
  ].join("\n");
}

function quoted(text: string): string {
  return text
    .trim()
    .split(/\r\n?|\n/)
    .map((line) => `  > ${inert(line)}`.trimEnd())
    .join("\n");
}

/**
 * One line of plain text. A forge finds mentions, issues and addresses after it has read the escapes, and also in the
 * commit message that a description may become, so those are broken with a character that does not show.
 */
function inert(text: string): string {
  return text
    .replace(/\s+/g, " ")
    .replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "")
    .trim()
    .replace(/[@#]|!(?=\d)|:(?=[/\w+-]{2})(?!\d\d\b)|\bwww(?=\.)|\bGH(?=-\d)/gi, `$&${ZERO_WIDTH_SPACE}`)
    .replace(/[\\`*_[\]<>&|~$#]|^[-+=/]|(?<=^\d+)[.)]/g, "\\$&");
}
