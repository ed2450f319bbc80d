import { budgetText } from "../../../protocol/budgets.js";
import { RULE_LISTS } from "../../../protocol/levels.js";
import { changesText, costText, limitsText, meteredText, stateText } from "../../../protocol/row-text.js";
import type { Usage } from "../../../protocol/rows.js";
import { shortfallOf } from "../../../protocol/states.js";
import { evidenceLines, reportText, weakenedText } from "../../../transcript/evidence-text.js";
import { landedLine } from "../../../transcript/wording.js";
import { examples, type Register } from "../../cli.js";
import { out, plain } from "../../output.js";

export const infoCommand: Register = (session, cli) => {
  session
    .command("info")
    .description("Show a session's state, its level, and why it has that level")
    .argument("<session>")
    .addHelpText("after", examples("acpmux session info api"))
    .action(async (sessionId) => {
      const info = await cli.persist("_acpmux/info", { sessionId });
      if (cli.json) return out.json(info);
      const parent = info.parent && (await cli.persist("_acpmux/info", { sessionId: info.parent })).name;
      const facts: [string, string | null | undefined | false][] = [
        ["name", info.name],
        ["title", info.title],
        ["id", info.sessionId],
        ["state", stateText(info) + (info.queued > 0 ? `, ${info.queued} queued` : "")],
        ["harness", info.model ? `${info.harness}/${info.model}` : info.harness],
        ["runner", info.runner],
        ["may run on", info.on?.join(", ")],
        ["folder", info.cwd],
        ["branch", info.worktree?.branch],
        ["changes", changesText(info)],
        ["land", info.landFailure?.message.split("\n", 1)[0] ?? (info.landed && landedLine(info.landed))],
        ...(info.landed ? evidenceLines(info.landed) : []).map(({ text }): [string, string] => ["evidence", text]),
        ["weakened", weakenedText(info.weakened ?? [])],
        ["review by", info.review],
        [
          "its report",
          info.report &&
            `${info.report.status}${info.report.outdated ? ", before its latest prompt" : ""}: ${reportText(info.report)}`,
        ],
        ["parent", parent],
        ["level", info.levelFrom],
        ["mode", `${info.mode ?? "the harness's own"} (${info.modeRank ?? "not known to ask"})`],
        ["modes", info.modes.join(", ")],
        ...RULE_LISTS.map((list): [string, string] => [list, info.rules[list].join(", ")]),
        [
          "last turn",
          info.lastTurn && (info.lastTurn.error?.message ?? shortfallOf(info.lastTurn) ?? info.lastTurn.outcome),
        ],
        ["context", info.context && `${info.context.used} of ${info.context.size} tokens`],
        ...(info.warnings ?? []).map((warning): [string, string] => ["warning", warning]),
        ["effort", info.effort],
        ["budget", info.budget && budgetText(info.budget)],
        ["usage", usageText(info.usage)],
        ["metered", info.usage && meteredText(info)],
        ["quota used", limitsText(info)],
        ["with its tree", JSON.stringify(info.treeUsage) !== JSON.stringify(info.usage) && usageText(info.treeUsage)],
      ];
      for (const [label, value] of facts)
        if (value)
          out.painted(`${out.paint("dim", label.padEnd(14))}${plain(value).replace(/\n+/g, `\n${" ".repeat(14)}`)}`);
    });
};

function usageText(usage: Usage | null): string | null {
  if (!usage) return null;
  const cached = usage.cachedTokens ? ` (${usage.cachedTokens} cached)` : "";
  const cost = usage.cost ? `, ${costText(usage)}` : "";
  return `${usage.inputTokens} tokens in${cached}, ${usage.outputTokens} out${cost}${usage.estimated ? ", partly estimated" : ""}`;
}
