import { randomKey } from "../../client/connect.js";
import { examples, type Register } from "../cli.js";
import { usageError } from "../exit.js";
import { readText } from "../input.js";
import { offerPassphraseSetup, startedLine, startFields, withStartOptions } from "../start.js";

export const dispatchCommand: Register = (program, cli) => {
  withStartOptions(program.command("dispatch").argument("<brief>", "a file that holds the task, or - for stdin"))
    .description("Start a session on a brief, here or on another machine, and print its name")
    .option("--host <host>", "a host's name, local, or auto for the least loaded that will run it", "local")
    .option("--idempotency-key <key>", "a repeat with this key starts nothing new")
    .addHelpText(
      "after",
      examples("acpmux dispatch fix-login.md --host auto", "acpmux dispatch task.md --host gpu --cwd '~/src/app'"),
    )
    .action(async (file, { host, idempotencyKey = randomKey(), ...options }) => {
      if (file === "-" && cli.passphraseOnStdin)
        throw usageError("stdin holds the passphrase, so give the brief as a file.");
      const brief = await readText(file);
      if (!brief.trim()) throw usageError("The brief is empty. Write in it what the agent should do.");
      if (host === "local") await offerPassphraseSetup(cli, true);
      // A quoted `~` is the home of whichever machine runs it.
      const fields = { ...startFields(options), ...(options.cwd?.startsWith("~") && { cwd: options.cwd }) };
      const started = await cli.persist("_acpmux/dispatch", { ...fields, brief, host, idempotencyKey });
      const row = await cli.persist("_acpmux/info", started);
      cli.note(startedLine(row));
      cli.result(row, row.name);
    });
};
