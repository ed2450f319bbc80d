import { Option } from "@commander-js/extra-typings";
import { POLICIES } from "../../../protocol/levels.js";
import type { Row } from "../../../protocol/rows.js";
import { examples, type Register } from "../../cli.js";
import { usageError } from "../../exit.js";

export const setCommand: Register = (session, cli) => {
  session
    .command("set")
    .description("Change a session's policy, mode or model. Narrowing carries down its tree")
    .argument("<session>")
    .addOption(
      new Option("--policy <policy>", "what the daemon approves by itself").choices([...POLICIES, "default"] as const),
    )
    .option("--mode <mode>", "the harness's mode")
    .option("--model <model>", "the harness's model")
    .option("--tree", "set its descendants' policy and mode too, which is how to widen them")
    .addHelpText("after", examples("acpmux session set lead --policy approve-edits --tree"))
    .action(async (sessionId, { policy, mode, model, tree }) => {
      let row: Row | undefined;
      if (policy)
        row = await cli.call("_acpmux/set_policy", { sessionId, policy: policy === "default" ? null : policy, tree });
      if (mode) row = await cli.call("_acpmux/set_mode", { sessionId, mode, tree });
      if (model) row = await cli.call("_acpmux/set_model", { sessionId, model });
      if (!row) throw usageError("Say what to set, with --policy, --mode or --model.");
      cli.result(
        row,
        `${row.name}: ${row.model ? `${row.model} in ` : ""}mode ${row.mode ?? "(its own)"}, ${row.levelFrom}`,
      );
    });
};
