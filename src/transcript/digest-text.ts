/** The words for the brief part of a digest, in the terminal, Markdown and the page. */

import { budgetText } from "../protocol/budgets.js";
import { someOf } from "../protocol/errors.js";
import type { Member, Outcome, Team } from "../protocol/methods/digest.js";
import { OUTCOMES } from "../protocol/outcomes.js";
import { costText, counted, runnerText } from "../protocol/row-text.js";
import type { Landed, Usage } from "../protocol/rows.js";
import { evidenceLines } from "./evidence-text.js";
import { fallbackLine, landedLine } from "./wording.js";

/** A larger team has a line for each outcome, and not for each session. */
const MOST_ROWS = 15;
const MOST_NAMES = 8;

/** A digest of 0.2.0 names no outcome, so there it follows from the rest. */
export function outcomeOf({ outcome, state, waiting, changes, landed, finished }: Member): Outcome {
  if (outcome) return outcome;
  if (waiting.length > 0) return "waiting";
  if (state.startsWith("failed")) return "failed";
  if (!/^(idle|stopped)/.test(state)) return "working";
  if (landed.at(-1)?.url) return "proposed";
  if (changes) return "unlanded";
  if (landed.length > 0) return "landed";
  return finished > 0 ? "finished" : state === "stopped" ? "stopped" : "idle";
}

export function outcomeText(member: Member): string {
  const outcome = outcomeOf(member);
  if (outcome === "landed") return `landed on ${member.reach?.target ?? member.landed.at(-1)?.target}`;
  if (outcome === "on_lead") return `landed on ${member.reach?.lead}'s branch`;
  if (outcome === "unlanded") return "not landed";
  return outcome === "unchanged" ? "changed nothing" : outcome.replace("_", " ");
}

/** Its outcome, or its state where that says more. */
export function standingText(member: Member): string {
  if (member.unprompted && ["working", "idle"].includes(outcomeOf(member))) return "holds the branch";
  return ["working", "waiting", "failed"].includes(outcomeOf(member)) ? member.state : outcomeText(member);
}

/** Each member is in one group, so the counts add up. */
function byOutcome(members: Member[]): [string, Member[]][] {
  const groups = new Map<string, Member[]>();
  const place = (member: Member) => OUTCOMES.indexOf(outcomeOf(member));
  for (const member of members.toSorted((one, other) => place(one) - place(other))) {
    const group = groups.get(outcomeText(member)) ?? [];
    groups.set(outcomeText(member), group);
    group.push(member);
  }
  return [...groups];
}

export function teamSummary(team: Team): string {
  const { quota = [] } = team;
  // A root that only holds the branch has done no work to count.
  const members = team.members.filter(({ unprompted }) => !unprompted);
  const areTickets =
    members.every(({ ticket, outcome }) => ticket || outcome === "removed") && members.length < team.members.length;
  return [
    members.length > 0 && counted(members.length, areTickets ? "ticket" : "session"),
    ...byOutcome(members).map(([outcome, group]) => `${group.length} ${outcome}`),
    teamCost(team),
    quota.length > 0 && `quota used: ${quota.join("; ")}`,
  ]
    .filter(Boolean)
    .join(", ");
}

/** A budget counts a team's whole life, so it is set against that and not against the period. */
function teamCost({ usage, totalUsage, budget }: Team): string {
  const isAll = totalUsage?.totalTokens === usage?.totalTokens && totalUsage?.cost?.amount === usage?.cost?.amount;
  if (!totalUsage || isAll) return usage ? spendingText(usage, budget) : "";
  return `${costText(usage) || "nothing spent"} in this time, and in all ${spendingText(totalUsage, budget)}`;
}

/** A cost is "of" a budget only in dollars. Beside one in tokens, the tokens say how much of it is used. */
function spendingText(usage: Usage, budget: string): string {
  if (!budget) return costText(usage);
  const hasTokens = usage.cost && budget.includes("tokens");
  const spent = `${costText(usage)}${hasTokens ? ` and ${budgetText({ tokens: usage.totalTokens })}` : ""}`;
  return /^\$[\d.]+$/.test(budget) ? `${spent} of ${budget}` : `${spent} (budget ${budget})`;
}

export function isRemoved({ members }: Team): boolean {
  return members.every(({ outcome }) => outcome === "removed");
}

/** One line for all the teams that are gone. */
export function removedTeamsText(teams: Team[], isWhole: boolean): string | undefined {
  const named = teams.filter(isRemoved).map(({ name, members, usage }) => {
    const landed = members.filter((member) => member.reach?.status === "landed").length;
    const facts = [
      members.length > 1 && counted(members.length, "session"),
      landed && `${landed} landed`,
      costText(usage),
    ];
    return facts.some(Boolean) ? `${name} (${facts.filter(Boolean).join(", ")})` : name;
  });
  return named.length > 0 ? `Removed: ${someOf(named.reverse(), isWhole ? named.length : MOST_NAMES)}` : undefined;
}

/** The members that get a line of their own, and the others by their outcome. */
export function briefOf(team: Team, isWhole: boolean): { rows: Member[]; groups: string[] } {
  if (isWhole || team.members.length <= MOST_ROWS) return { rows: team.members, groups: [] };
  const isFirst = ({ sessionId }: Member) => sessionId === team.sessionId;
  const groups = byOutcome(team.members.filter((member) => !isFirst(member))).map(
    ([outcome, group]) =>
      `${group.length} ${outcome}: ${someOf(
        group.map(({ name }) => name),
        MOST_NAMES,
      )}`,
  );
  return { rows: team.members.filter(isFirst), groups };
}

/** What the agent says of its work, oldest first. Nothing has checked it. */
export function claimsOf({ report, closingWords, reply }: Member): string[] {
  const summary = report ? [report.summary] : [];
  return [...summary, ...(closingWords ?? [reply])].filter(Boolean);
}

/** The one claim to show where there is room for one. */
export function mainClaim(member: Member): string | undefined {
  return member.report?.summary ?? claimsOf(member).toSorted((one, other) => other.length - one.length)[0];
}

export function landText(landed: Landed): string {
  const { undone } = landed;
  const line = landedLine(landed);
  return undone ? `Undone on ${undone.target} as ${undone.commit.slice(0, 8)}. Before that: ${line}` : line;
}

export function reachText({ reach }: Member): string | undefined {
  if (!reach?.lead || reach.status === "undone") return undefined;
  const { status, target, lead } = reach;
  if (status === "on_lead") return `It goes no further until ${lead} lands`;
  if (status === "left_out") return `It was left out when ${lead} landed`;
  return `It ${status === "proposed" ? "was proposed for" : "reached"} ${target} with ${lead}'s land`;
}

/** What acpmux has seen of a member, apart from what needs the person or deserves a look. */
export function factsOf(member: Member): string[] {
  const { landed, pauses, fellBack, answered, verdicts = [], outcome } = member;
  const rejections = verdicts.filter(({ status }) => status === "reject").length;
  const lands = landed.map((land) =>
    [
      landText(land),
      ...evidenceLines(land).flatMap(({ text, isWarning }) => (isWarning ? [] : text)),
      ...(land.evidence?.weakened.length ? ["It weakened the check"] : []),
    ].join(". "),
  );
  const pauseCounts = [...new Set(pauses)].map((reason) => {
    const times = counted(pauses.filter((each) => each === reason).length, "time");
    // A runner pauses a turn that has begun only by losing its job.
    return reason === "runner"
      ? `Lost its job on a runner ${times}, with the work since its last checkpoint`
      : `Paused ${times}: ${reason.replace("_", " ")}`;
  });
  return [
    member.progress && `Its tickets: ${member.progress}`,
    member.waitsFor && `Has not begun: ${member.waitsFor}`,
    member.runner && `Its latest agent was started ${runnerText(member)}`,
    ...lands,
    outcome !== "on_lead" && reachText(member),
    rejections > 0 &&
      verdicts.at(-1)?.status === "approve" &&
      `Rejected ${counted(rejections, "time")} before it was approved`,
    ...answered.map(({ question, answer, by }) => `Answered by session ${by}: ${question} → ${answer}`),
    ...pauseCounts,
    fellBack && fallbackLine(fellBack),
  ].flatMap((fact) => fact || []);
}

/** From when the first member began to when the last one ended. */
export function extentOf({ members }: Team): { from: number; to: number } | undefined {
  const spans = members.flatMap(({ timeline }) => timeline);
  if (spans.length === 0) return undefined;
  return spans.reduce((all, { from, to }) => ({
    kind: all.kind,
    from: Math.min(all.from, from),
    to: Math.max(all.to, to),
  }));
}
