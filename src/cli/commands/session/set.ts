import { resolve } from "node:path";
import { Option } from "@commander-js/extra-typings";
import { budgetText } from "../../../protocol/budgets.js";
import { POLICIES, RANKS } from "../../../protocol/levels.js";
import { effectText } from "../../../protocol/row-text.js";
import type { Row } from "../../../protocol/rows.js";
import type { Cli } from "../../cli.js";
import { examples, type Register } from "../../cli.js";
import { usageError } from "../../exit.js";
import { budgetOption, repeated } from "../../input.js";
import { out } from "../../output.js";
import { folderArgument } from "../../start.js";

export const setCommand: Register = (session, cli) => {
  session
    .command("set")
    .description("Change a session's policy, mode, model, budget or grants. Narrowing carries down its tree")
    .argument("<session>")
    .addOption(
      new Option("--policy <policy>", "what the daemon approves by itself").choices([...POLICIES, "default"] as const),
    )
    .option("--mode <mode>", "the harness's mode")
    .option("--model <model>", "the harness's model")
    .option("--effort <level>", "how hard its model thinks")
    .option("--dry-run", "only say what the policy and the mode would do to whom")
    .option(
      "--budget <amount>",
      "'$5', 2M tokens or 8h, for it and its descendants. Raising it needs the person",
      budgetOption,
    )
    .option("--no-budget", "remove its budget. It needs the person")
    .option("--allow-host <host[:port]>", "let its sandbox reach that. It needs the person", repeated)
    .option("--allow-write <folder>", "let its sandbox write there. It needs the person", repeated)
    .option("--revoke <host|folder>", "take that from its sandbox", repeated)
    .option("--tree", "set its descendants' policy and mode too, which is how to widen them")
    .addHelpText("after", examples("acpmux session set lead --policy approve-edits --tree"))
    .action(async (name, { policy, mode, model, effort, tree, dryRun, budget, ...grants }) => {
      const { sessionId } = await cli.persist("_acpmux/info", { sessionId: name });
      const level = { sessionId, policy: policy === "default" ? null : policy, mode, tree };
      if (dryRun) {
        const result = await cli.call("_acpmux/set_level", { ...level, dryRun });
        return cli.result(result, result.effects.map(effectText).join("\n") || "That changes nothing.");
      }
      // The policy and the mode are both checked before either is set.
      if (policy && mode && !name.includes("/") && (await cli.ifSupported("_acpmux/set_rules", "tree", true)))
        await cli.call("_acpmux/set_level", { ...level, dryRun: true });
      const before = tree ? await allRows(cli) : [];
      let row: Row | undefined;
      if (budget !== undefined) {
        const before = (await cli.persist("_acpmux/info", { sessionId })).budget;
        row = await cli.persist("_acpmux/set_budget", { sessionId, budget: budget ? { ...before, ...budget } : null });
      }
      if (grants.allowHost || grants.allowWrite || grants.revoke) row = await setGrants(cli, sessionId, grants);
      if (policy) row = await cli.call("_acpmux/set_policy", { sessionId, policy: level.policy ?? null, tree });
      if (mode) row = await cli.call("_acpmux/set_mode", { sessionId, mode, tree });
      const widened = (tree ? await allRows(cli) : []).filter(
        (now) => now.sessionId !== sessionId && before.some((then) => isWidened(then, now)),
      );
      if (model) row = await cli.call("_acpmux/set_model", { sessionId, model });
      if (effort) row = await cli.call("_acpmux/set_effort", { sessionId, effort });
      if (!row) throw usageError("Say what to set, such as --policy, --mode or --model.");
      cli.result(
        row,
        `${row.name}: ${row.model ? `${row.model} in ` : ""}mode ${row.mode ?? "(its own)"}, ${row.levelFrom}${row.budget ? `; budget ${budgetText(row.budget)}` : ""}`,
      );
      if (!cli.json)
        for (const each of widened)
          out.line(`Widened ${each.name} to ${each.effectivePolicy} in mode ${each.mode ?? "(its own)"}.`, "yellow");
    });
};

async function allRows(cli: Cli): Promise<Row[]> {
  return (await cli.persist("_acpmux/sessions", {})).sessions;
}

function isWidened(then: Row, now: Row): boolean {
  const rank = ({ modeRank }: Row) => RANKS.indexOf(modeRank ?? "full");
  return (
    then.sessionId === now.sessionId &&
    (POLICIES.indexOf(now.effectivePolicy) > POLICIES.indexOf(then.effectivePolicy) || rank(now) > rank(then))
  );
}

async function setGrants(
  cli: Cli,
  sessionId: string,
  { allowHost = [], allowWrite = [], revoke = [] }: Partial<Record<"allowHost" | "allowWrite" | "revoke", string[]>>,
): Promise<Row> {
  const { name, sandbox } = await cli.persist("_acpmux/info", { sessionId });
  const { hosts = [], write = [] } = sandbox ?? {};
  const means = (word: string, grant: string) => grant === word || grant === resolve(word);
  const missing = revoke.find((word) => ![...hosts, ...write].some((grant) => means(word, grant)));
  if (missing) throw usageError(`${name} has no grant "${missing}". \`acpmux session info ${name}\` shows them.`);
  const edit = (list: string[], added: string[]) => [
    ...new Set([...list.filter((grant) => !revoke.some((word) => means(word, grant))), ...added]),
  ];
  return cli.persist("_acpmux/set_sandbox", {
    sessionId,
    hosts: edit(hosts, allowHost),
    write: edit(write, allowWrite.map(folderArgument)),
  });
}
