import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { RELEASES } from "../../released/build.mjs";
import { surfaceOf } from "../../released/surface.mjs";

test("no released command, flag, method, field, tool, reason or export has gone", { timeout: 120_000 }, async () => {
  const present = new Set(await surfaceOf(resolve(import.meta.dirname, "../../..")));
  for (const version of RELEASES) {
    const surface = readFileSync(new URL(`../../released/${version}-surface.txt`, import.meta.url), "utf8")
      .trimEnd()
      .split("\n");
    expect(surface.length).toBeGreaterThan(1000);
    expect({ version, gone: surface.filter((line) => !present.has(line)) }).toEqual({ version, gone: [] });
  }
});
