import { AcpmuxError } from "../../../protocol/errors.js";
import { RULE_LISTS, type Rules } from "../../../protocol/levels.js";
import { examples, type Register } from "../../cli.js";
import { usageError } from "../../exit.js";
import { repeated } from "../../input.js";

export const rulesCommand: Register = (session, cli) => {
  session
    .command("rules")
    .description("Show a session's rules, or add to them. A rule is KIND or KIND:GLOB")
    .argument("<session>")
    .option("--deny <rule>", "deny it unasked, for its descendants too", repeated)
    .option("--ask <rule>", "always ask, for its descendants too", repeated)
    .option("--approve <rule>", "allow it unasked. It needs the person", repeated)
    .option("--remove <rule>", "take a rule out", repeated)
    .option("--tree", "give its descendants its approve rules too")
    .option("--clear", "take all rules out first")
    .addHelpText("after", examples("acpmux session rules api --approve 'execute:npm test*' --deny 'execute:git push*'"))
    .action(async (sessionId, { deny = [], ask = [], approve = [], remove = [], clear, tree }) => {
      let { rules, state } = await cli.persist("_acpmux/info", { sessionId });
      if (state === "unreachable")
        throw new AcpmuxError(
          "host.unreachable",
          `${sessionId}'s rules cannot be read now. \`acpmux host ls\` says why.`,
        );
      const missing = remove.find((rule) => !Object.values(rules).flat().includes(rule));
      if (missing)
        throw usageError(`${sessionId} has no rule "${missing}". \`acpmux session rules ${sessionId}\` shows them.`);
      let warnings: string[] | undefined;
      if (clear || tree || [deny, ask, approve, remove].flat().length > 0) {
        const edit = (list: keyof Rules, added: string[]) => [
          ...new Set([...rules[list].filter((rule) => !clear && !remove.includes(rule)), ...added]),
        ];
        const edited = {
          autoDeny: edit("autoDeny", deny),
          ask: edit("ask", ask),
          autoApprove: edit("autoApprove", approve),
        };
        ({ rules, warnings = [] } = await cli.persist("_acpmux/set_rules", { sessionId, rules: edited, tree }));
        for (const warning of warnings) cli.warn(warning);
      }
      const lines = RULE_LISTS.flatMap((list) => rules[list].map((rule) => `${list.padEnd(13)}${rule}`));
      cli.result({ rules, warnings }, lines.join("\n") || `${sessionId} has no rules of its own.`);
    });
};
