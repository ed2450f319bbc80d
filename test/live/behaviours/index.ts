import { describe, test } from "vitest";
import { startLive } from "../support/live-daemon.js";
import { judging } from "./judging.js";
import { reporting } from "./reporting.js";
import { text } from "./text.js";

export const BEHAVIOURS = [...text, ...judging, ...reporting];

export function testColumns(...harnesses) {
  describe.each(harnesses)("%s", (harness) => {
    for (const { title, run, options } of BEHAVIOURS.filter(({ blank }) => !blank[harness]))
      test(title, async () => run(await startLive(options(harness)), harness));
  });
}
