import type { Landed } from "../protocol/rows.js";
import { evidenceLines } from "../transcript/evidence-text.js";
import type { Cli } from "./cli.js";
import { oneLine, out } from "./output.js";

/** The evidence is part of the result, so it goes where the headline goes. */
export function printLanded(cli: Cli, landed: Landed, headline: string): void {
  cli.result(landed, () => {
    out.line(headline);
    for (const { text, isWarning } of evidenceLines(landed))
      out.line(`  ${oneLine(text, 2000)}`, isWarning ? "yellow" : undefined);
  });
}
