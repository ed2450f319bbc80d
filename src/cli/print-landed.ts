import { LIMITS } from "../protocol/limits.js";
import type { Landed } from "../protocol/rows.js";
import { caveatsOf, evidenceLines } from "../transcript/evidence-text.js";
import type { Cli } from "./cli.js";
import { oneLine, out } from "./output.js";

/** The evidence is part of the result, so it goes where the headline goes. */
export function printLanded(cli: Cli, landed: Landed, headline: string): void {
  cli.result(landed, () => {
    out.line(headline);
    for (const { text, isWarning } of evidenceLines(landed))
      out.line(`  ${oneLine(text, 2000)}`, isWarning ? "yellow" : undefined);
    const { report } = landed;
    const claims = [
      ...(report?.status === "blocked" ? caveatsOf(report) : []),
      report?.notTested && `The agent says that it did not test: ${report.notTested}`,
      report?.needsPerson && `The agent says that it needs you: ${report.needsPerson}`,
    ];
    for (const claim of claims) if (claim) out.line(`  ${oneLine(claim, LIMITS.reportChars)}`, "yellow");
  });
}
