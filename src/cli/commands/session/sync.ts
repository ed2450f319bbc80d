import { counted } from "../../../protocol/row-text.js";
import { examples, type Register } from "../../cli.js";
import { usageError } from "../../exit.js";

export const syncCommand: Register = (session, cli) => {
  session
    .command("sync")
    .description(
      "Merge a session's target into its worktree. Uncommitted work is kept, and a conflict is left there to resolve",
    )
    .argument("[session]", "default, in an agent's shell: that session")
    .addHelpText("after", examples("acpmux session sync api"))
    .action(async (named) => {
      const sessionId = named ?? process.env.ACPMUX_SESSION_ID;
      if (!sessionId) throw usageError("Name the session to sync. `acpmux ls` lists them.");
      const synced = await cli.call("_acpmux/sync", { sessionId });
      const { target, commit, files, upToDate, committed, warnings = [] } = synced;
      const checkout = named ? `${named}'s checkout` : "this checkout";
      const what = `${target} (${commit.slice(0, 12)})`;
      const merged = `Merged ${what} into ${checkout}: ${counted(files, "file")} changed.`;
      cli.result(synced, upToDate ? `Nothing to merge: ${checkout} has ${what} already.` : merged);
      if (committed) cli.note("The merge needed the uncommitted work, so that was committed first.");
      for (const warning of warnings) cli.warn(warning);
    });
};
