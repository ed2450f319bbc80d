/** What the commands can do, done in the page. */
import { expect, test } from "vitest";
import { initRepository } from "../support/git.js";
import { startRig } from "../support/rig.js";
import { openWorkshop } from "../support/workshop.js";
import { expectUsable, openDashboard, openSession, PHONE } from "./support/browser.js";

async function pageOf(rig, name, device = {}) {
  const page = await openDashboard(rig, device);
  await openSession(page, rig, name);
  if (device === PHONE) await page.getByRole("button", { name: "Details" }).click();
  return page;
}

test.each([{}, PHONE])("a sandbox's reach is shown whole, granted and revoked", async (device) => {
  const shop = await openWorkshop({
    config: { sandbox: { hosts: ["every.invalid"], read: ["/opt/sdk"], env: ["AWS_*"] } },
  });
  await shop.person.call("_acpmux/grants/add", { folder: shop.project, rules: [], hosts: ["project.invalid"] });
  await shop.worker("api", "true", { sandbox: { hosts: ["own.invalid"] } });
  const page = await pageOf(shop, "api", device);
  await page.getByRole("button", { name: "Sandbox" }).click();
  const dialog = page.getByRole("dialog");
  await expect
    .poll(() => dialog.innerText())
    .toMatch(/own.invalid.*project.invalid.*every.invalid.*its checkout.*opt.sdk.*AWS_/s);
  await dialog.getByLabel("Host to allow").pressSequentially("not a host\n");
  await dialog.getByRole("alert").waitFor();
  await dialog.getByLabel("Host to allow").fill("new.invalid:443");
  await page.keyboard.press("Enter");
  await dialog.getByText("new.invalid:443").waitFor();
  const folder = shop.folder("data");
  await dialog.getByLabel("Folder to allow").pressSequentially(`${folder}\n`);
  await dialog.getByText(folder).waitFor();
  await expectUsable(page, "sandbox");
  for (const host of ["own.invalid", "project.invalid"]) {
    await dialog.getByRole("button", { name: `Revoke ${host}` }).click();
    await dialog.getByText(host).waitFor({ state: "detached" });
  }
  expect((await shop.row("api")).sandbox).toEqual({ hosts: ["new.invalid:443"], write: [folder] });
});

test.each([{}, PHONE])(
  "a budget is set after it was left paused, and the daily one takes 5M as tokens",
  async (device) => {
    const rig = await startRig();
    const agent = await (await rig.start("api", { prompt: "hold", budget: { usd: 1 } })).prompted();
    const page = await pageOf(rig, "api", device);
    await agent.spend(12_345, 1.5);
    await page.getByRole("button", { name: "Leave it paused" }).click();
    await page
      .locator(".session-head")
      .getByText(/12,345 tokens, ~?\$1\.50/)
      .waitFor();
    await page.getByRole("button", { name: "Budget" }).click();
    await page.getByText("so they are paused").waitFor();
    await expectUsable(page, "budget");
    await page.getByLabel("New budget").fill("$7, 2M");
    await page.keyboard.press("Enter");
    await page.getByText("Their budget is $7, 2,000,000 tokens.").waitFor();
    await rig.rowWhen("api", ({ paused }) => !paused);
    await page.getByRole("button", { name: "Close" }).click();

    await page.getByRole("link", { name: "Settings" }).click();
    await page.getByLabel("Daily Budget").clear();
    await page.keyboard.type("5M\n");
    await expect
      .poll(async () => (await rig.person.call("_acpmux/settings/get", { key: "sessions.dailyBudget" })).value)
      .toBe("5M");
  },
);

test.each([{}, PHONE])(
  "a queued prompt is held while it is edited, over a reload and a restart, and a double click withdraws one",
  async (device) => {
    const rig = await startRig();
    const agent = await (await rig.start("api", { prompt: "hold" })).prompted();
    for (const prompt of ["old text", "unwanted", "last"])
      await rig.person.call("_acpmux/send", { sessionId: "api", prompt });
    const page = await pageOf(rig, "api", device);
    const queued = (words) => page.getByRole("listitem").filter({ hasText: words });
    await queued("unwanted").getByRole("button", { name: "Withdraw" }).dblclick({ delay: 150 });
    await queued("old text").getByRole("button", { name: "Edit" }).click();
    await page.getByLabel("Queued prompt").fill("new text");
    agent.endTurn();
    await page.getByRole("main").getByText("paused: editing").waitFor();
    await expectUsable(page, "queue");
    await rig.kill();
    await rig.launch();
    await page.reload();
    await page.getByRole("button", { name: "Save" }).click();
    expect((await agent.prompted(3)).prompts).toEqual(["hold", "new text", "last"]);
  },
);

test("Enter takes a completion, a path with a space is quoted, and a picture outlasts a reload", async () => {
  const rig = await startRig();
  initRepository(rig.project, { "my notes.md": "" });
  const agent = await rig.start("api");
  const page = await pageOf(rig, "api");
  const composer = page.getByLabel("Prompt for api");
  await composer.pressSequentially("read @my");
  await page.getByRole("button", { name: "my notes.md" }).waitFor();
  await composer.press("Enter");
  await composer.evaluate((field) => {
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([new Uint8Array(6e6)], "a.png", { type: "image/png" }));
    field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  });
  await page.getByAltText("Attachment 1").waitFor({ state: "attached" });
  await page.reload();
  await page.getByAltText("Attachment 1").waitFor({ state: "attached" });
  await composer.press("Enter");
  await agent.prompted();
  const [image, words] = agent.received.at(-1).params.prompt;
  expect([image.data.length, words.text]).toEqual([8e6, 'read @"my notes.md" ']);
});

test("a stopped session takes a model, and Stop works while a descendant does", async () => {
  const rig = await startRig();
  await rig.child(await rig.start("lead"), "worker");
  await rig.person.call("_acpmux/stop", { sessionId: "lead" });
  await rig.person.call("_acpmux/send", { sessionId: "worker", prompt: "hold" });
  await rig.inState("worker", "working");
  const page = await pageOf(rig, "lead");
  await page.getByLabel("Model").selectOption("large");
  expect(await rig.rowWhen("lead", ({ model }) => model === "large")).toMatchObject({ state: "stopped", live: false });
  await page.getByRole("button", { name: "Stop" }).click();
  await page.getByRole("button", { name: "Yes, stop" }).click();
  await rig.inState("worker", "stopped");
  await rig.prompt("lead", "go on");
  expect(rig.puppets.at(-1).model).toBe("large");
});

test("an edit outlasts a stop that drops its prompt", async () => {
  const rig = await startRig();
  await (await rig.start("api", { prompt: "hold" })).prompted();
  await rig.person.call("_acpmux/send", { sessionId: "api", prompt: "old text" });
  const page = await pageOf(rig, "api");
  await page.getByRole("button", { name: "Edit" }).click();
  await page.getByLabel("Queued prompt").fill("careful text");
  expect((await rig.cli(["session", "queue", "api"])).stdout).toContain("(held for an edit) old text");
  await page.getByRole("button", { name: "Stop" }).click();
  await page.getByRole("button", { name: "Send it" }).click();
  await page.getByText("echo: careful text").waitFor();
});
