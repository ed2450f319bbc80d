import { connect } from "../../client/connect.js";
import { examples, type Register } from "../cli.js";
import { usageError } from "../exit.js";
import { number } from "../input.js";

export const unlockCommand: Register = (program, cli) => {
  program
    .command("unlock")
    .description("Open a subshell in which acpmux knows that it is you")
    .option("--minutes <count>", "how long the key lasts", number, 60)
    .option("--day", "make it last 24 hours")
    .option("--print", "print the key, for ACPMUX_PERSON_KEY, and open no shell")
    .addHelpText("after", examples("acpmux unlock --day", "export ACPMUX_PERSON_KEY=$(acpmux unlock --print)"))
    .action(async ({ minutes, day, print }) => {
      if (!print && !cli.json && !cli.interactive)
        throw usageError("There is no terminal for a subshell. Use --print.");
      const seconds = day ? 86_400 : minutes * 60;
      const unlocked = await cli.unlock(seconds);
      if (print || cli.json) return cli.result(unlocked, unlocked.key);
      cli.note(
        `Unlocked for ${day ? "a day" : `${minutes} minutes`}. Anything run in this shell acts as you; \`exit\` locks it again.`,
      );
      const { spawnSync } = await import("node:child_process");
      spawnSync(process.env.SHELL || "/bin/sh", {
        stdio: "inherit",
        env: { ...process.env, ACPMUX_PERSON_KEY: unlocked.key },
      });
      const client = await connect({ personKey: unlocked.key });
      // A key that has expired is locked already.
      if ((await client.greeting()).actor === "person") await client.call("_acpmux/person/lock", {});
      cli.note("Locked.");
    });
};
