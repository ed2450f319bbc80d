import { expect, test } from "vitest";
import { startRig } from "../support/rig.js";
import { card, openDashboard, press } from "./support/browser.js";
import { busyTeam } from "./support/team.js";

test("every kind of card is decided from the keyboard, oldest first", async () => {
  const { rig, replies } = await busyTeam();
  const page = await openDashboard(rig);
  await expect.poll(() => page.title()).toBe("(7) acpmux");
  expect(await page.locator(".card .kind").allTextContents()).toEqual([
    "permission",
    "question",
    "permission",
    "plan",
    "form",
    "trust",
    "suggested task",
  ]);
  expect(await card(page, "question from schema").getByRole("link").allTextContents()).toEqual([
    "lead",
    "api",
    "schema",
  ]);
  expect(await page.locator(".diff .added").textContent()).toBe("+   const key = request.user?.id ?? request.ip;\n");
  await card(page, "plan from docs").getByRole("heading", { name: "Document the limits" }).waitFor();
  const focusOn = (label) => card(page, label).and(page.locator(":focus-within")).waitFor();

  await press(page, "a");
  expect(await replies.command).toBe("yes");
  await focusOn("question from schema");
  await press(page, "2");
  await press(page, "Enter");
  expect((await replies.question).content).toEqual({ question_0: "In memory" });
  await focusOn("permission from api");
  await press(page, "d");
  expect(await replies.edit).toBe("no");
  await focusOn("plan from docs");
  await press(page, "a");
  expect(await replies.plan).toBe("exit-plan-default");
  await focusOn("form from lead");
  await press(page, "Enter");
  expect(await page.getByRole("alert").textContent()).toMatch(/Port.*needs an answer/);
  await press(page, "Tab");
  await press(page, "Tab");
  await page.keyboard.type("8080\n");
  expect((await replies.form).content).toEqual({ port: 8080 });
  await focusOn("trust from client");
  await press(page, "a");
  await (await rig.agent("client")).prompted();
  await focusOn("suggested task from api");
  await press(page, "a");
  await rig.when(({ sessions }) => sessions.some((row) => row.personStarted));

  await page.getByRole("heading", { name: "Nothing waits for you" }).waitFor();
  await expect.poll(() => page.title()).toBe("acpmux");
  expect((await rig.events("tests", "permission_decision"))[0].by).toBe("person");
});

test("options that last or change the mode say so, and a lift can take the ancestors along", async () => {
  const { rig, replies } = await busyTeam();
  const page = await openDashboard(rig);
  await card(page, "permission from tests").getByRole("button", { name: "Always lasts" }).waitFor();
  const edit = card(page, "permission from api");
  await edit.getByLabel("lift its ancestors too").check();
  await edit.getByRole("button", { name: "lifts the session to mode acceptEdits" }).click();
  expect(await replies.edit).toBe("always");
  expect([(await rig.row("api")).mode, (await rig.row("lead")).mode]).toEqual(["acceptEdits", "acceptEdits"]);
});

test("a question takes several choices and free text", async () => {
  const rig = await startRig();
  const reply = (await rig.start("api")).question(
    { text: "Which parts?", options: ["Auth", "Cache", "Logs"], many: true },
    { text: "Which name?", options: ["Alpha", "Beta"] },
  );
  const page = await openDashboard(rig);
  await page.getByLabel("Auth").check();
  await page.getByLabel("Logs").check();
  // Letters that are shortcuts elsewhere.
  await page.getByLabel("Your own answer to: Which name?").pressSequentially("a djoki c/1");
  await page.getByRole("button", { name: "Answer" }).click();
  expect((await reply).content).toEqual({ question_0: ["Auth", "Logs"], question_1_custom: "a djoki c/1" });
});

test("no card that arrives, or moves up, gets a key that was meant for another", async () => {
  const rig = await startRig();
  const agent = await rig.start("api");
  agent.command("first");
  agent.command("second");
  await agent.sync();
  const page = await openDashboard(rig);
  const pending = async () => (await rig.pending()).map(({ command }) => command);
  await page.locator(".card:focus", { hasText: "first" }).waitFor();

  await rig.respond(rig.local, (await rig.pending())[0]);
  agent.command("third");
  await page.getByText("Decided elsewhere").waitFor();
  await page.getByText("third").waitFor();
  await page.keyboard.press("a");
  await page.keyboard.press("j");
  await page.locator(".card:focus .card-body[aria-disabled=false]", { hasText: "second" }).waitFor();
  expect(await pending()).toEqual(["second", "third"]);

  await page.keyboard.down("a");
  await page.locator(".card:focus .card-body[aria-disabled=false]", { hasText: "third" }).waitFor();
  await page.keyboard.down("a");
  await page.keyboard.up("a");
  await press(page, "d");
  await page.getByRole("heading", { name: "Nothing waits for you" }).waitFor();

  const late = agent.command("fourth");
  await page.getByText("fourth").waitFor();
  await page.keyboard.press("a");
  await page.keyboard.press("j");
  await press(page, "d");
  await late;
  const outcomes = (await rig.events("api", "permission_decision")).map(({ outcome }) => outcome);
  expect(outcomes).toEqual(["denied", "allowed", "denied", "denied"]);
});

test("notifications come only once they are turned on", async () => {
  const rig = await startRig();
  const agent = await rig.start("api");
  const page = await openDashboard(rig);
  await page.evaluate(`
    globalThis.shown = [];
    globalThis.Notification = class { static requestPermission = async () => "granted"; constructor(title, { body }) { shown.push(body); } };
    document.hasFocus = () => false;
  `);
  agent.command("before");
  await page.getByText("before").waitFor();
  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByLabel("Notifications").click();
  await page.getByRole("checkbox", { name: "Notifications", checked: true }).waitFor();
  agent.command("after");
  await expect.poll(() => page.evaluate("shown")).toEqual(["after"]);
});
