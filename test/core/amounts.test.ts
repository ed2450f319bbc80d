/** Budgets as people write them. */
import { expect, test } from "vitest";
import { readAmount } from "../../src/protocol/budgets.js";
import { startRig } from "../support/rig.js";

test.each([
  ["2m tokens", { tokens: 2e6 }],
  ["2 M Tokens", { tokens: 2e6 }],
  ["2 million tokens", { tokens: 2e6 }],
  ["500000 tokens", { tokens: 5e5 }],
  ["1,500,000 tokens", { tokens: 1.5e6 }],
  ["8 h", { seconds: 28_800 }],
  ["8\u00a0hours", { seconds: 28_800 }],
  ["90 min", { seconds: 5400 }],
  ["1h30m", { seconds: 5400 }],
  ["20 dollars", { usd: 20 }],
  ["$1,000", { usd: 1000 }],
  ["$2k", { usd: 2000 }],
  ["$5 2m tokens and 8 h", { usd: 5, tokens: 2e6, seconds: 28_800 }],
  ["2M $5", { usd: 5, tokens: 2e6 }],
  ["$1,50", undefined],
  ["1,5 h", undefined],
  ["5 euros", undefined],
  ["2 min tokens", undefined],
  ["$5 $6", undefined],
])("%s", (written, meant) => {
  expect(readAmount(written)).toEqual(meant);
});

test("a unit needs no quotes, in a flag or in a setting", async () => {
  const rig = await startRig();
  await rig.cli(["new", "-d", "-n", "api", "--budget", "2m", "tokens", "--budget=90", "min"]);
  expect(await rig.row("api")).toMatchObject({ budget: { tokens: 2e6, seconds: 5400 }, queued: 0, lastTurn: null });
  const set = async (...words) => (await rig.cli(["settings", "set", ...words], { person: true })).stdout;
  expect(await set("sessions.dailyBudget", "2m", "tokens")).toBe("sessions.dailyBudget is 2m tokens.\n");
  expect(await set("sessions.dailyBudget", "2m")).toBe("");
  expect(await set("sessions.meter", "off")).toBe("sessions.meter is off.\n");
});
