import { resolve } from "node:path";
import { examples, type Register } from "../cli.js";
import { repeated } from "../input.js";

/**
 * A sandbox is cut off from the terminal, so that it cannot type there. `script` gives the shell one of its own. It is
 * not run by `exec`, because it never ends if it inherits a child.
 */
const SHELL = [
  "/bin/sh",
  "-c",
  '[ -x "$SHELL" ] || export SHELL=/bin/sh; if command -v script >/dev/null; then script -qec "$SHELL" /dev/null; else "$SHELL" -i; fi; exit $?',
];

export const sandboxCommand: Register = (program, cli) => {
  program
    .command("sandbox")
    .description("Open a shell, or run a command, in the sandbox that an agent would get here")
    .argument("[command...]")
    .option("-m, --harness <name>", "whose variables and settings it gets")
    .option("--cwd <folder>", "the project", ".")
    .option("--no-worktree", "work in the folder itself")
    .option("--allow-host <host>", "grant a host", repeated)
    .addHelpText("after", examples("acpmux sandbox", "acpmux sandbox -- npm test"))
    .action(async (argv, { harness, cwd, worktree, allowHost }) => {
      const { OpenSandbox } = await import("../open-sandbox.js");
      const sandbox = await OpenSandbox.open(cli, {
        harness,
        cwd: resolve(cwd),
        worktree: worktree ? undefined : false,
        sandbox: { hosts: allowHost },
      });
      sandbox.tell(await sandbox.news());
      if (argv.length === 0)
        cli.note(
          "You are in an agent's sandbox; `exit` leaves it. A new host waits for `acpmux allow` in another terminal.",
        );
      const exitCode = await sandbox.run(argv.length > 0 ? argv : process.stdin.isTTY ? SHELL : ["/bin/sh"], {
        asAgent: true,
      });
      sandbox.tell(await sandbox.news());
      const kept = await sandbox.close(false);
      cli.result({ exitCode, kept }, () => {
        for (const why of kept) cli.note(why);
      });
      process.exitCode = exitCode;
    });
};
