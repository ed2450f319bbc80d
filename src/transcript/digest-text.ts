/** The words of a digest, for the terminal and the page. */

import { budgetText } from "../protocol/budgets.js";
import type { Digest, Member } from "../protocol/methods/digest.js";
import { costText, counted } from "../protocol/row-text.js";
import type { Usage } from "../protocol/rows.js";
import type { Notice } from "./wording.js";
import { fallbackLine, landedLine } from "./wording.js";

export function digestLines(member: Member): Notice[] {
  const { name, landed, failures, pauses, fellBack, waiting, answered, changes } = member;
  const line = (tone: Notice["tone"]) => (text: string) => ({ text, tone });
  const pauseCounts = [...new Set(pauses)].map(
    (reason) =>
      `Paused ${counted(pauses.filter((each) => each === reason).length, "time")}: ${reason.replace("_", " ")}`,
  );
  return [
    ...landed.map(landedLine).map(line("quiet")),
    ...answered
      .map(({ question, answer, by }) => `Answered by session ${by}: ${question} → ${answer}`)
      .map(line("quiet")),
    ...pauseCounts.map(line("quiet")),
    ...(fellBack ? [fallbackLine(fellBack)] : []).map(line("attention")),
    ...failures.map(line("problem")),
    ...waiting.map(({ kind, title }) => `Waits for you (${kind}): ${title}`).map(line("attention")),
    ...(changes ? [`Not landed yet: ${changes}. \`acpmux diff ${name}\``] : []).map(line("attention")),
  ];
}

/** A cost is "of" a budget only in dollars. Beside one in tokens, the tokens say how much of it is used. */
function spendingText(usage: Usage, budget: string): string {
  if (!budget) return costText(usage);
  const hasTokens = usage.cost && budget.includes("tokens");
  const spent = `${costText(usage)}${hasTokens ? ` and ${budgetText({ tokens: usage.totalTokens })}` : ""}`;
  return /^\$[\d.]+$/.test(budget) ? `${spent} of ${budget}` : `${spent} (budget ${budget})`;
}

export function teamSummary({ members, usage, budget, quota = [] }: Digest["teams"][number]): string {
  const count = (has: (member: Member) => unknown) => members.filter(has).length;
  const counts = {
    finished: count(({ state, finished }) => state === "idle" && finished),
    landed: count(({ landed }) => landed.some(({ url }) => !url)),
    proposed: count(({ landed }) => landed.some(({ url }) => url)),
    failed: count(({ state }) => state.startsWith("failed")),
    waiting: count(({ waiting }) => waiting.length),
  };
  const cost = usage && spendingText(usage, budget);
  return [
    counted(members.length, "session"),
    ...Object.entries(counts).map(([word, number]) => number && `${number} ${word}`),
    cost,
    quota.length > 0 && `quota used: ${quota.join("; ")}`,
  ]
    .filter(Boolean)
    .join(", ");
}

/** From when the first member began to when the last one ended. */
export function extentOf({ members }: Digest["teams"][number]): { from: number; to: number } | undefined {
  const spans = members.flatMap(({ timeline }) => timeline);
  if (spans.length === 0) return undefined;
  return spans.reduce((all, { from, to }) => ({
    kind: all.kind,
    from: Math.min(all.from, from),
    to: Math.max(all.to, to),
  }));
}
