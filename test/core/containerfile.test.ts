import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { claude } from "../../src/harness/claude.js";
import { codex } from "../../src/harness/codex.js";

test("the Containerfile installs the adapters that the code pins", () => {
  const recipe = readFileSync(new URL("../../Containerfile", import.meta.url), "utf8");
  expect(recipe.match(/@\S+@\S+/g)).toEqual([claude.package, codex.package]);
});
