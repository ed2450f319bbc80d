import { expect, test } from "vitest";
import { DONE } from "../support/backlog.js";
import { openBusyWeek } from "../support/busy-week.js";
import { card, openDashboard, openSession, seriousFaults } from "./support/browser.js";

test("a backlog is a live board, on which a blocked ticket is revived or dropped", { timeout: 240_000 }, async () => {
  const shop = await openBusyWeek();
  const page = await openDashboard(shop);
  const picture = async (name) => {
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
    expect(await seriousFaults(page)).toEqual([]);
  };
  const inColumn = (heading, name) => card(page.getByRole("region", { name: heading, exact: true }), name);
  await page.getByRole("region", { name: "Needs you" }).getByText("2 tickets wait on it").waitFor();
  await picture("backlog-digest");

  await openSession(page, shop, "week");
  await page.getByRole("main").getByText("1 of 6 landed, 2 blocked, 1 working, 2 waiting · budget $50").waitFor();
  expect(await inColumn("Waiting", "deploy").innerText()).toMatch(/Do deploy.*after keys \(blocked\)$/s);
  expect(await inColumn("Blocked", "hopeless").innerText()).toContain("sent back 3 times");
  await inColumn("Under way", "slow").waitFor();
  await picture("board");
  await page.setViewportSize({ width: 390, height: 800 });
  await picture("board-phone");
  await page.setViewportSize({ width: 1280, height: 800 });

  await inColumn("Blocked", "keys").getByRole("button").click();
  await page.getByRole("dialog").getByText("<b>No key</b>").waitFor();
  await page.getByLabel("What keys should do now").fill(`touch keys.txt; ${DONE}`);
  await picture("board-revive");
  await page.getByRole("button", { name: "Revive", exact: true }).click();
  await inColumn("Landed", "announce").waitFor({ timeout: 90_000 });
  expect(await shop.onTeamBranch()).toEqual(["announce.txt", "deploy.txt", "keys.txt", "lexer.txt"]);

  await inColumn("Blocked", "hopeless").getByRole("button").click();
  await page.getByRole("button", { name: "Drop", exact: true }).click();
  await page.getByRole("button", { name: "Cancel", exact: true }).click();
  await page.getByRole("dialog").getByText("found bad.txt").last().waitFor();
  await page.getByRole("button", { name: "Drop", exact: true }).click();
  await page.getByRole("button", { name: "Yes, drop" }).click();
  await page.getByRole("main").getByText("4 of 5 landed, 1 working").waitFor();

  await shop.feed(Array.from({ length: 2000 }, (_, n) => shop.ticket(`t${n}`, undefined, n ? `t${n - 1}` : "slow")));
  await page.getByRole("heading", { name: "Waiting 2000" }).waitFor();
  expect(await page.getByRole("article").count()).toBeLessThan(50);
  await picture("board-large");
  await page.getByLabel("Find a ticket").fill("t1999");
  await inColumn("Waiting", "t1999").getByText("after t1998").waitFor();
});
