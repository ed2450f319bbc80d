import type { Finding } from "../checks.js";
import { examples, type Register } from "../cli.js";
import { EXIT } from "../exit.js";
import { oneLine, out, type Style } from "../output.js";

const MARKS: Record<Finding["status"], [Style, string]> = {
  ok: ["green", "✓"],
  note: ["dim", "-"],
  warning: ["yellow", "!"],
  problem: ["red", "✗"],
};

export const doctorCommand: Register = (program, cli) => {
  program
    .command("doctor")
    .description("Check the installation and start each harness once; say how to fix what is wrong")
    .addHelpText("after", examples("acpmux doctor"))
    .action(async () => {
      const checks: Finding[] = [];
      for await (const finding of (await import("../checks.js")).findings(cli)) {
        checks.push(finding);
        if (cli.json) continue;
        const { check, status, detail, fix } = finding;
        out.painted(`${out.paint(...MARKS[status])} ${oneLine(check).padEnd(9)} ${oneLine(detail)}`);
        if (fix) out.line(`${" ".repeat(12)}${fix}`, "dim");
      }
      if (cli.json) out.json({ checks });
      if (checks.some(({ status }) => status === "problem")) process.exitCode = EXIT.failed;
    });
};
