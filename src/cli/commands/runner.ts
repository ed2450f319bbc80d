import type { Finding } from "../../protocol/methods/runners.js";
import { examples, type Register } from "../cli.js";
import { oneLine, out } from "../output.js";

const PATIENCE_MS = 5000;
const STILL_WAITING = "The job has not answered yet. It may be in a queue, and `srun` needs -u. Ctrl-C gives it up.";

export const runnerCommand: Register = (program, cli) => {
  const runner = program
    .command("runner")
    .description("List or check the containers, machines and clusters that agents can run on")
    .addHelpText("after", examples("acpmux runner ls", "acpmux runner check farm"));

  runner
    .command("ls")
    .alias("list")
    .description("List the runners of config.json, and how many agents each has")
    .addHelpText("after", examples("acpmux runner ls"))
    .action(async () => {
      const result = await cli.persist("_acpmux/runners", {});
      const rows = result.runners.map(({ name, kind, target, live, max }) => [
        name,
        kind,
        `${live}`,
        `${max ?? ""}`,
        target,
      ]);
      cli.result(result, () =>
        rows.length > 0
          ? out.table(["NAME", "KIND", "LIVE", "MAX", "LEADS TO"], rows)
          : cli.note('There are no runners. Add one under "runners" in config.json.'),
      );
    });

  runner
    .command("check")
    .description("Start a job on a runner, and say what it lacks")
    .argument("<runner>")
    .addHelpText("after", examples("acpmux runner check farm"))
    .action(async (name) => {
      const hint = setTimeout(() => cli.note(STILL_WAITING), PATIENCE_MS);
      const result = await cli.call("_acpmux/runner/check", { name }).finally(() => clearTimeout(hint));
      cli.result(result, () => {
        out.table(["WHAT", "STATE", "DETAIL"], result.findings.map(cellsOf));
        cli.note(
          result.ok
            ? `Sessions can run there: start one with --on ${name}.`
            : `No session can run on ${name} yet. It needs Node, git, confinement and at least one harness.`,
        );
      });
      if (!result.ok) process.exitCode = 1;
    });
};

function cellsOf({ what, ok, detail }: Finding): (string | [string, "green" | "yellow"])[] {
  return [oneLine(what, 60), ok ? ["ok", "green"] : ["lacking", "yellow"], oneLine(detail, 1000)];
}
