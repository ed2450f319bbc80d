import { expect, test } from "vitest";
import { startRig } from "../support/rig.js";
import { card, newPage, openDashboard, openSession } from "./support/browser.js";

const notPaired = (page) => page.getByRole("heading", { name: "This browser is not paired" }).waitFor();

test("a link pairs one browser, once, and leaves no key in a cookie or the address", async () => {
  const rig = await startRig();
  await rig.start("secret-project");
  const { link } = await rig.person.call("_acpmux/device/invite", {});
  const first = await newPage();
  await first.goto(link);
  await first.getByText("secret-project").first().waitFor();
  expect([await first.context().cookies(), new URL(first.url()).hash]).toEqual([[], "#/"]);
  await first.reload();
  await first.getByText("secret-project").first().waitFor();

  const second = await newPage();
  const frames = [];
  second.on("websocket", (socket) => socket.on("framereceived", ({ payload }) => frames.push(payload)));
  await second.goto(link);
  await notPaired(second);
  expect(await second.getByRole("alert").textContent()).toContain("used or has expired");
  expect(frames.join()).toContain("pairing.required");
  expect(frames.join()).not.toContain("secret-project");
});

test("pairing again replaces the browser's key, and revoking it empties the page at once", async () => {
  const rig = await startRig();
  await rig.start("api");
  const page = await openDashboard(rig);
  const devices = async () => (await rig.person.call("_acpmux/device/list", {})).devices.map(({ id }) => id);
  const [earlier] = await devices();
  await page.goto((await rig.person.call("_acpmux/device/invite", {})).link);
  await expect.poll(devices).toEqual([expect.not.stringMatching(earlier)]);
  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByRole("button", { name: "Revoke" }).click();
  await page.getByRole("button", { name: "Yes, revoke" }).click();
  await notPaired(page);
  expect(await page.getByText("api", { exact: true }).count()).toBe(0);
  expect(await devices()).toEqual([]);
});

test("the page outlasts kill -9 of the daemon with no gap in the transcript", async () => {
  const rig = await startRig();
  const agent = await (await rig.start("api", { prompt: "hold" })).prompted();
  const page = await openDashboard(rig);
  await openSession(page, rig, "api");
  agent.say("one ");
  await page.locator(".reply", { hasText: "one" }).waitFor();
  await rig.kill();
  await page.getByText("The daemon is not answering").waitFor();
  agent.say("two ");
  const asked = agent.command("make");
  await rig.launch();
  agent.say("three");
  await card(page, "permission from api").getByRole("button", { name: "Allow once" }).click();
  expect(await asked).toBe("yes");
  await expect.poll(() => page.locator(".reply").allTextContents()).toEqual(["one two three"]);
  expect(await page.getByText("The daemon is not answering").count()).toBe(0);
});
