import fc from "fast-check";
import { expect, test } from "vitest";
import { startRig } from "../support/rig.js";
import { ALLOW, card, DENY, openDashboard, openSession, press } from "./support/browser.js";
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

  await page.keyboard.press("j");
  await press(page, ALLOW);
  expect(await replies.command).toBe("yes");
  await focusOn("question from schema");
  await press(page, "2");
  await press(page, ALLOW);
  expect((await replies.question).content).toEqual({ question_0: "In memory" });
  await focusOn("permission from api");
  await press(page, DENY);
  expect(await replies.edit).toBe("no");
  await focusOn("plan from docs");
  await press(page, ALLOW);
  expect(await replies.plan).toBe("exit-plan-default");
  await focusOn("form from lead");
  await press(page, ALLOW);
  expect(await page.locator(".item").getByRole("alert").textContent()).toBe("This needs an answer.");
  await page.getByLabel("Port").pressSequentially("8080\n");
  expect((await replies.form).content).toEqual({ port: 8080 });
  await focusOn("trust from client");
  await press(page, ALLOW);
  await page.getByText("That has no key.").waitFor();
  await page.getByRole("button", { name: "Trust this folder" }).click();
  await (await rig.agent("client")).prompted();
  await page.getByRole("button", { name: "Start it", exact: true }).click();
  await page.getByRole("link", { name: "Started. Open its session" }).waitFor();
  expect((await rig.row("remove-the-old-throttle")).personStarted).toBe(true);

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

test("English typed, and clicks made, while cards come and go allow only what was meant", {
  timeout: 180_000,
}, async () => {
  const rig = await startRig();
  const agent = await rig.start("api");
  const page = await openDashboard(rig);
  const prose = ["ok and then", "data", "a", "add a dad joke, Jack\n", "yes just ask\n", "okay 1 2 a d"];
  const steps = fc.sample(
    fc.tuple(fc.constantFrom("ask", "ask", "vanish", "type", "type", "click", "visit"), fc.nat(999)),
    { seed: Number(process.env.CARD_SEED ?? 1), numRuns: 70, unbiased: true },
  );
  const meant = new Set();
  for (const [index, [step, dice]] of steps.entries()) {
    const pending = await rig.pending();
    const some = pending[dice % pending.length];
    if (step === "ask") agent.command(`command ${index}`);
    else if (step === "vanish" && some) await rig.respond(rig.local, some);
    else if (step === "visit")
      await (dice % 2 ? openSession(page, rig, "api") : page.getByRole("link", { name: /^Inbox/ }).click());
    else if (step === "type") await page.keyboard.type(prose[dice % prose.length], { delay: 15 });
    else if (step === "click" && some) {
      const button = page.locator(`[data-id=${some.permissionId}] .primary`);
      await button.hover();
      const { x, y } = await button.boundingBox();
      meant.add(some.permissionId);
      // Between aiming and clicking, another card goes and one comes. The click is a slow double one.
      if (pending[0] !== some) await rig.respond(rig.local, pending[0]);
      agent.command(`late ${index}`);
      for (const delay of [400, 0]) await page.mouse.click(x + 9, y + 9, { delay });
    }
    if (await page.getByRole("dialog").count()) await page.keyboard.press("Escape");
    await agent.sync();
  }
  const decided = (await rig.events("api", "permission_decision")).filter(({ by }) => by === "person");
  expect(decided.filter(({ permissionId }) => !meant.has(permissionId))).toEqual([]);
  expect(decided.length).toBeGreaterThan(1);
});

test("equal requests are one card, whose rule is edited, remembered and then revoked in Settings", async () => {
  const rig = await startRig();
  const lead = await rig.start("lead");
  const workers = [await rig.child(lead, "one"), await rig.child(lead, "two")];
  const replies = workers.map((worker) => worker.command("npm test -- --run"));
  await Promise.all(workers.map((worker) => worker.sync()));
  const page = await openDashboard(rig);
  await page.getByRole("button", { name: "Allow once for 2" }).waitFor();
  await page.getByRole("button", { name: "Remember…" }).click();
  expect(await page.getByLabel("Rules to remember").inputValue()).toBe("execute:npm test*");
  await page.getByLabel("Rules to remember").fill("execute:npm *");
  await page.reload();
  await page.getByRole("button", { name: "remember for this project" }).click();
  expect([...(await Promise.all(replies)), await lead.command("npm ci")]).toEqual(["yes", "yes", "yes"]);
  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByRole("button", { name: "Revoke execute:npm *" }).click();
  await page.getByText("are listed here").waitFor();
  lead.command("npm ci");
  await page.getByRole("link", { name: /^Inbox/ }).click();
  await page.getByRole("button", { name: "Say why not…" }).click();
  await page.getByLabel("Why not").pressSequentially("Use pnpm.\n");
  expect((await lead.prompted()).prompts[0]).toContain('The user denied "npm ci", and says: Use pnpm.');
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
