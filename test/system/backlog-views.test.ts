/** What the terminal shows of a backlog. */
import { expect, test } from "vitest";
import { DONE, openBacklog } from "../support/backlog.js";
import { openBusyWeek } from "../support/busy-week.js";
import { inTerminal } from "./support/terminal.js";

const PROGRESS = "1 of 6 landed, 2 blocked, 1 working, 2 waiting · budget $50";

test("ls, the digest and the overview say what is blocked, and what waits on it", { timeout: 180_000 }, async () => {
  const shop = await openBusyWeek();
  const printed = async (...args) => (await shop.cli(args)).stdout;
  const list = await printed("ls", "--tree");
  const digest = await printed("digest");
  const terminal = inTerminal(shop, [], { NO_COLOR: "1" });
  await terminal.shows(
    /hopeless +blocked.*\n.*keys +blocked.*\n.*slow +working.*\n.*deploy +waiting +after keys \(blocked\)\n/,
  );
  expect(terminal.screen()).toContain(`week  ${PROGRESS}`);
  terminal.press("Down", "Down");
  await terminal.shows(/│ <b>No key<\/b>\n2 tickets wait on it/);

  expect(list).toMatch(/deploy +waiting .* after keys \(blocked\)\n/);
  expect(list).toContain(`\nweek: ${PROGRESS}`);
  expect(await printed("ls", "--state", "paused")).toContain("after keys (blocked)");
  expect(digest).toMatch(
    /NEEDS YOU\nkeys: Is blocked\. 2 tickets wait on it\..*\n +│ <b>No key<\/b>\nhopeless: Is blocked\. It was sent back 3 times/,
  );
  expect(digest).toContain("week: 6 tickets, 1 landed on week's branch, 2 blocked, 2 waiting, 1 working");
  expect(digest).toMatch(/WORTH A LOOK\nweek: Not landed yet[^\n]*\n\n/);
  expect(digest).toMatch(/\nweek +holds the branch/);

  shop.release();
  await terminal.shows(/week +2 of 6 landed, 2 blocked, 2 waiting/);
});

test("ls and the digest agree on a ticket that changed nothing", async () => {
  const shop = await openBacklog();
  await shop.feed([shop.ticket("noop", DONE)]);
  expect(await shop.ended()).toEqual({ noop: "landed" });
  expect((await shop.cli(["ls"])).stdout).toMatch(/\nnoop +landed: changed nothing /);
  const { stdout } = await shop.cli(["digest"]);
  expect(stdout).toContain("week: 1 ticket, 1 changed nothing");
  expect(stdout).toContain("noop: Says that it is done, but changed nothing");
});

test("ls leaves out a ticket's finished reviewer, unless it is asked for all", async () => {
  const shop = await openBacklog({ onNotice: { judge: "acpmux report --approve Fine." } });
  await shop.feed([shop.ticket("a")], { review: "judge" });
  await shop.ended();
  const shows = async (...flags) => (await shop.cli(["ls", ...flags])).stdout.includes("a-review");
  expect([await shows(), await shows("--all"), await shows("--json")]).toEqual([false, true, true]);
});
