import { expect, test } from "vitest";
import { addHistory } from "../support/history.mjs";
import { startRig } from "../support/rig.js";
import { openDashboard, openSession } from "./support/browser.js";

const MAX_ELEMENTS = 1000;

test("1,500 sessions and 100,000 events scroll from end to end with a bounded DOM", { timeout: 240_000 }, async () => {
  const rig = await startRig();
  await rig.start("first");
  await rig.cli(["daemon", "stop", "--end-agents"]);
  addHistory(rig.home, {
    sessions: 1499,
    eventsOf: (number) => (number === 0 ? 100_000 : 4),
    parentOf: (number) => (number % 30 ? number - (number % 30) : undefined),
  });
  await rig.launch();
  const page = await openDashboard(rig);
  const elements = () => page.locator("*").count();
  await page.getByRole("button", { name: "All 1500" }).waitFor();
  await page.locator(".tree").evaluate((list) => list.scrollTo(0, list.scrollHeight));
  await page.locator(".tree").getByText("first", { exact: true }).waitFor();
  expect(await elements()).toBeLessThan(MAX_ELEMENTS);

  await openSession(page, rig, "old-0");
  await page.getByText("Step 25000.").waitFor();
  let most = 0;
  while ((await page.locator(".prompt", { hasText: /Step 1\.$/ }).count()) === 0) {
    await page.locator(".blocks").evaluate((list) => {
      list.scrollTo(0, 0);
      return new Promise(requestAnimationFrame);
    });
    most = Math.max(most, await elements());
  }
  expect(most).toBeLessThan(MAX_ELEMENTS);
  await page.getByRole("button", { name: "Jump to the newest" }).click();
  await page.getByText("Step 25000.").waitFor();
});
