import { AcpmuxError } from "../../protocol/errors.js";
import { resolveHome } from "../../system/home.js";
import { examples, type Register } from "../cli.js";
import { loadDaemon } from "../daemon-program.js";

export const personCommand: Register = (program, cli) => {
  const person = program
    .command("person")
    .description("Set or reset the passphrase that tells you from your agents")
    .addHelpText("after", examples("acpmux person setup"));

  person
    .command("setup")
    .description("Set the passphrase, or change it")
    .option("--end-agents", "end the running agents first; their sessions resume")
    .addHelpText("after", examples("acpmux person setup"))
    .action(async (options) => {
      const { enrol } = await import("../person.js");
      await enrol(cli, options);
      cli.result({ enrolled: true }, "The passphrase is set.");
    });

  person
    .command("reset")
    .description("Forget a lost passphrase and every key. The daemon must be stopped; no session is lost")
    .addHelpText("after", examples("acpmux daemon stop --end-agents && acpmux person reset"))
    .action(async () => {
      if (cli.insideAgent)
        throw new AcpmuxError("permission.person_required", "An agent cannot reset the passphrase. Tell the user.");
      const { resetPerson } = await loadDaemon();
      await resetPerson(resolveHome());
      cli.result(
        { enrolled: false },
        "The passphrase and all keys are forgotten. Run `acpmux person setup` to set a new one.",
      );
    });
};
