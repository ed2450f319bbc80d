import { expect, test } from "vitest";
import { fleet } from "../support/fleet.js";
import { ALWAYS, ONCE } from "../support/puppet.js";
import { startRig } from "../support/rig.js";
import { ALLOW, card, newPage, openDashboard, openSession, press, seriousFaults } from "./support/browser.js";

test("a host's session is in the tree and the inbox, and its page goes on after the link is cut", async () => {
  const { here, hosts, sshd, dispatch } = await fleet("gpu");
  await dispatch({ name: "job" });
  const agent = await (await hosts[0].agent("job")).prompted();
  const page = await openDashboard(here);
  const decided = agent.command("make", [...ONCE, ALWAYS]);
  await card(page, "permission from gpu/job").click({ position: { x: 5, y: 5 } });
  expect(await page.getByRole("button", { name: "Always" }).count()).toBe(0);
  await press(page, ALLOW);
  expect(await decided).toBe("yes");

  await openSession(page, here, "gpu/job");
  await page.getByRole("region", { name: "Transcript" }).getByText("Allowed by host").waitFor();
  sshd.cut();
  await page.getByRole("status").getByText("Host gpu is unreachable").waitFor();
  await page.getByRole("link", { name: /gpu\/job unreachable/ }).waitFor();
  expect(await seriousFaults(page)).toEqual([]);
  agent.say("Said while it was down.");
  await page.reload();
  await page.getByRole("heading", { name: "gpu/job" }).waitFor();
  sshd.mend();
  await page.getByText("Said while it was down.").waitFor();
});

test("a paired phone decides, changes no setting, and is given Full access from the person's page", async () => {
  const rig = await startRig();
  const agent = await rig.start("api");
  const phone = await newPage({ viewport: { width: 390, height: 800 } });
  await phone.goto((await rig.cli(["device", "pair", "phone"], { person: true })).stdout.trim());
  const decided = agent.command("make");
  await phone.locator(".card-body[aria-disabled=false]").getByRole("button", { name: "Allow once" }).click();
  expect(await decided).toBe("yes");
  await phone.getByRole("link", { name: "Settings" }).click();
  expect(await phone.getByLabel("Allow Wider Policies").isDisabled()).toBe(true);

  const page = await openDashboard(rig);
  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByLabel("Full access", { exact: true }).click();
  await expect.poll(async () => (await rig.cli(["device", "ls"])).stdout).toMatch(/phone +device +Full access/);
  await page.getByRole("button", { name: "Revoke phone" }).click();
  await phone.getByText("This browser is not paired").waitFor();
});
