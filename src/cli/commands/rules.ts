import { resolve } from "node:path";
import type { Register } from "../cli.js";
import { examples } from "../cli.js";
import { usageError } from "../exit.js";
import { repeated } from "../input.js";
import { out } from "../output.js";
import { shortPath } from "../show-rows.js";

export const projectRulesCommand: Register = (program, cli) => {
  program
    .command("rules")
    .description("Show, add to or revoke the rules and hosts that are remembered for this project")
    .option("--approve <rule>", "allow it unasked in every session of the project. It needs the person", repeated)
    .option("--allow-host <host[:port]>", "let every sandbox of the project reach it. It needs the person", repeated)
    .option("--remove <rule|host>", "revoke it", repeated)
    .option("--all", "those of every project and team")
    .option("--cwd <folder>", "a folder of the project", ".")
    .addHelpText("after", examples("acpmux rules", "acpmux rules --remove 'execute:npm test*'"))
    .action(async ({ approve, allowHost, remove = [], all, cwd }) => {
      const folder = resolve(cwd);
      const list = () => cli.persist("_acpmux/grants/list", { folder: all ? undefined : folder });
      const { grants } = await list();
      const holders = (grant: string) => grants.filter(({ rules, hosts }) => [...rules, ...hosts].includes(grant));
      const missing = remove.find((grant) => holders(grant).length === 0);
      if (missing) throw usageError(`"${missing}" is not remembered here. \`acpmux rules --all\` shows what is.`);
      for (const { scope } of new Set(remove.flatMap(holders)))
        await cli.persist("_acpmux/grants/remove", { scope, grants: remove });
      if (approve || allowHost) await cli.persist("_acpmux/grants/add", { folder, rules: approve, hosts: allowHost });
      const result = await list();
      const rows = result.grants.flatMap(({ scope, team, rules, hosts }) =>
        [...rules, ...hosts].map((grant) => [team ? `team ${team}` : shortPath(scope), grant]),
      );
      cli.result(result, () =>
        rows.length > 0 ? out.table(["FOR", "ALLOWED"], rows) : cli.note("Nothing is remembered."),
      );
    });
};
