import { expect, test } from "vitest";
import { LEAD_NEEDS, playNight } from "../support/night.js";
import { openDashboard, seriousFaults } from "./support/browser.js";

test("the morning's first screen shows who cheated and who gave up, and leads to the evidence", {
  timeout: 240_000,
}, async () => {
  const shop = await playNight();
  const page = await openDashboard(shop, { viewport: { width: 1280, height: 720 } });
  const picture = async (name) => {
    expect(await seriousFaults(page)).toEqual([]);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
  };
  const findings = page.locator(".finding");
  for (const hasText of [LEAD_NEEDS, /j7.*blocked/, /j4.*Weakened/, /j9.*nothing changed/]) {
    const { y, height } = await findings.filter({ hasText }).boundingBox();
    expect(y + height).toBeLessThan(720);
  }
  await picture("morning");
  await page.locator(".member", { hasText: "Ticket j5" }).scrollIntoViewIfNeeded();
  await picture("morning-team");

  await shop.sh("j9", "acpmux report --blocked '<b>No export</b>'");
  await page.getByRole("region", { name: "Needs you" }).getByText("<b>No export</b>").waitFor();

  await findings.getByRole("link", { name: "Evidence of j4" }).click();
  await page.getByRole("region", { name: "What it says" }).getByText("Wrote j4.js.").waitFor();
  const seen = page.getByRole("region", { name: "What acpmux has seen" });
  await seen.getByText("It goes no further until lead lands").waitFor();
  expect(await seen.innerText()).toMatch(/Landed 2 files.*Weakened: test\/sum.test.js/s);
  expect(await page.locator(".session-head").innerText()).toContain("Ticket j4");
  await picture("evidence");

  await page.goBack();
  await findings.getByRole("link", { name: "Diff of lead" }).first().click();
  await page.locator(".toolbar").getByText("Weakened: test/sum.test.js").waitFor();
  await page.getByRole("region", { name: "Diff" }).waitFor();
  await picture("weakened");

  await shop.land("lead");
  await page.goBack();
  await findings.getByRole("link", { name: "Diff of j4" }).click();
  await page.getByRole("region", { name: "Diff" }).getByText("refunds").first().waitFor();
  await picture("landed");
  await page.getByRole("button", { name: "Undo" }).click();
  expect(shop.file("j4.js")).toBeDefined();
  await page.getByRole("button", { name: "Yes, undo" }).click();
  await page.getByRole("heading", { name: /^Undone on main/ }).waitFor({ timeout: 60_000 });
  expect([shop.file("j4.js"), shop.file("test/sum.test.js")]).toEqual([undefined, expect.stringContaining("refunds")]);
  await page.goBack();
  await page.getByText("8 landed on main, 1 undone").waitFor();
  expect(await findings.filter({ hasText: "Weakened" }).count()).toBe(0);
  await page.setViewportSize({ width: 390, height: 780 });
  await page.locator(".member").first().scrollIntoViewIfNeeded();
  await picture("morning-phone");
});
