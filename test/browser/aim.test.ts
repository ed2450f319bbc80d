/** Which card a key or a tap decides, judged by what the agents are told. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { startRig } from "../support/rig.js";
import { ALLOW, card, DENY, expectUsable, openDashboard, openSession, PHONE } from "./support/browser.js";

async function waiting(commands, options = {}) {
  const rig = await startRig();
  const agent = await rig.start("api");
  const replies = commands.map((command) => agent.command(command));
  await agent.sync();
  const page = await openDashboard(rig, options);
  await page
    .locator(".card")
    .nth(commands.length - 1)
    .waitFor();
  const left = async () => (await rig.pending()).map(({ command }) => command);
  return { rig, agent, page, replies, left };
}

test("a card that was decided elsewhere says by whom, and absorbs the key that was meant for it", async () => {
  const { rig, page, replies, left } = await waiting(["npm test", "npm run lint", "git push --force"]);
  await page.keyboard.press("j");
  const { permissionId } = (await rig.pending())[1];
  await rig.cli(["deny", "api", permissionId]);
  await page
    .getByRole("status")
    .getByText(/^Denied by/)
    .waitFor();
  await page.keyboard.press(ALLOW);
  await page.keyboard.press(ALLOW);
  await page.getByText("That card was decided elsewhere").waitFor();
  expect([await replies[0], await left()]).toEqual(["yes", ["git push --force"]]);
  await expectUsable(page, "stops");
  await page.keyboard.press(DENY);
  expect(await replies[2]).toBe("no");
  await page.getByRole("button", { name: "Clear 3 decided" }).click();
  await page.locator(".card").first().waitFor({ state: "detached" });
});

test.each([1280, 390])(
  "at %i px, keys and taps among arrivals and outside decisions decide only what was meant",
  {
    timeout: 120_000,
  },
  async (width) => {
    // All cards are in view, so that the person's picture of them is the whole list.
    const { rig, agent, page } = await waiting(["first"], { viewport: { width, height: 6000 }, hasTouch: true });
    const steps = fc.sample(
      fc.tuple(fc.constantFrom("ask", "ask", "outside", "key", "key", "key", "j", "j", "k", "tap"), fc.nat(999)),
      { seed: Number(process.env.CARD_SEED ?? 1) + width, numRuns: 90, unbiased: true },
    );
    const list = [{ name: "first", isSpent: false, isOpen: true }];
    const meant = {};
    const person = { at: -1, knows: 0 };
    const cardOf = ({ name }) => page.locator(".card", { has: page.getByText(name, { exact: true }) });
    const unspent = (from, step) => {
      for (let index = from + step; list[index]; index += step) if (!list[index].isSpent) return index;
      return undefined;
    };
    const arrive = async (name) => {
      agent.command(name);
      list.push({ name, isSpent: false, isOpen: true });
      await cardOf({ name }).waitFor();
    };
    const decideOutside = async (target) => {
      await rig.respond(
        rig.local,
        (await rig.pending()).find(({ command }) => command === target.name),
      );
      target.isOpen = false;
      await cardOf(target).locator(".verdict").waitFor();
    };
    const intend = async (target, outcome) => {
      if (target.isOpen) meant[target.name] = outcome;
      Object.assign(target, { isSpent: true, isOpen: false });
      await cardOf(target).locator(".verdict").waitFor();
    };
    for (const [index, [step, dice]] of steps.entries()) {
      const open = list.filter(({ isOpen }) => isOpen);
      const some = open[dice % open.length];
      if (step === "ask" && list.length < 28) await arrive(`command ${index}`);
      else if (step === "outside" && some) await decideOutside(some);
      else if (step === "j" || (step === "k" && person.at >= 0)) {
        await page.keyboard.press(step);
        Object.assign(person, { at: unspent(person.at, step === "j" ? 1 : -1) ?? person.at, knows: list.length });
      } else if (step === "key") {
        await page.keyboard.press(dice % 2 ? ALLOW : DENY);
        if (list[person.at]?.isSpent !== false) continue;
        await intend(list[person.at], dice % 2 ? "allowed" : "denied");
        if (unspent(person.at, 1) < person.knows) person.at = unspent(person.at, 1);
      } else if (step === "tap" && some) {
        const button = cardOf(some).locator(".primary");
        await button.click({ trial: true });
        const { x, y } = await button.boundingBox();
        // While the finger is on its way, a card above is decided and another comes.
        if (open[0] !== some) await decideOutside(open[0]);
        if (list.length < 28) await arrive(`late ${index}`);
        await page.touchscreen.tap(x + 9, y + 9);
        await intend(some, "allowed");
        await page.touchscreen.tap(x + 9, y + 9);
        Object.assign(person, { at: list.indexOf(some), knows: list.length });
      }
    }
    const decided = (await rig.events("api", "permission_decision")).filter(({ by }) => by === "person");
    expect(Object.fromEntries(decided.map(({ title, outcome }) => [title, outcome]))).toEqual(meant);
    expect(decided.length).toBeGreaterThan(5);
  },
);

test("a tall card is allowed once its end has been seen, and not before", async () => {
  const { page, replies, left } = await waiting(["ls", `${"echo ok\n".repeat(90)}git push --force`, "pwd"]);
  await page.keyboard.press("j");
  for (const key of [ALLOW, ALLOW, ALLOW]) await page.keyboard.press(key);
  expect(await replies[0]).toBe("yes");
  for (const key of ["j", ALLOW, ALLOW]) await page.keyboard.press(key);
  await page.getByText("Read it to its end").waitFor();
  expect(await left()).toHaveLength(2);
  await page.locator(".card").last().scrollIntoViewIfNeeded();
  await page.evaluate("new Promise(requestAnimationFrame)");
  await page
    .locator(".card")
    .nth(1)
    .evaluate((tall) => tall.scrollIntoView());
  await page.keyboard.press(ALLOW);
  expect([await replies[1], await left()]).toEqual(["yes", ["pwd"]]);
});

test("a dozen cards are cleared as fast as keys come, but not one that is out of view", async () => {
  const { page, replies, left } = await waiting(Array.from({ length: 12 }, (_, index) => `step ${index}`));
  await page.keyboard.press("j");
  await page.locator("main").evaluate((main) => main.scrollTo(0, 1e4));
  await page.keyboard.press(ALLOW);
  await page.getByText("That card was out of view").waitFor();
  expect(await left()).toHaveLength(12);
  for (const index of replies.keys()) await page.keyboard.press(index % 2 ? DENY : ALLOW, { delay: 50 });
  expect(await Promise.all(replies)).toEqual(replies.map((_, index) => (index % 2 ? "no" : "yes")));
});

test("on a session's page on a phone, a card stays where it is when another comes or goes", async () => {
  const { rig, agent, page } = await waiting(["first", "second"], PHONE);
  await openSession(page, rig, "api");
  const place = () => page.locator(".card", { hasText: "second" }).boundingBox();
  const before = await place();
  agent.command("third");
  await rig.respond(rig.local, (await rig.pending())[0]);
  await page.locator(".verdict").waitFor();
  await page.getByText("third", { exact: true }).waitFor();
  expect(await place()).toEqual(before);
  await page.getByRole("button", { name: "Clear 1 decided · 2 waiting" }).waitFor();
  await expectUsable(page, "session-cards");
});

test("the field for a reason takes the focus, where Ctrl-Enter decides nothing and Enter denies", async () => {
  const { agent, page, replies, left } = await waiting(["npm ci"]);
  await page.getByRole("button", { name: "Say why not…" }).click();
  await page.keyboard.type("Use pnpm.");
  await page.keyboard.press(ALLOW);
  await page.getByText("Nothing was decided. Enter alone").waitFor();
  expect(await left()).toEqual(["npm ci"]);
  await page.keyboard.press("Enter");
  expect(await replies[0]).toBe("no");
  expect((await agent.prompted()).prompts[0]).toContain("Use pnpm.");
});

test("a card names every file of a patch, and joins equal commands only of one folder", async () => {
  const rig = await startRig();
  const lead = await rig.start("lead");
  const workers = [await rig.child(lead, "one"), await rig.child(lead, "two"), await rig.child(lead, "far")];
  const commandIn = (worker, cwd) =>
    worker.permission({ kind: "execute", title: "rm -r build", rawInput: { command: "rm -r build", cwd } });
  const replies = workers.map((worker, index) => commandIn(worker, index < 2 ? rig.project : `${rig.project}-other`));
  lead.permission({
    ...{ kind: "edit", title: "Edit files", locations: ["small.js", "huge.bin", "gone.js"].map((path) => ({ path })) },
    content: [
      { type: "diff", path: "small.js", oldText: "a", newText: "b" },
      { type: "diff", path: "gone.js", oldText: "", newText: "", _meta: { kind: "delete" } },
    ],
  });
  const page = await openDashboard(rig);
  expect(await card(page, "permission from lead").innerText()).toMatch(
    /no diff given:\s+huge.bin.*small.js.*gone.js \(deleted\)/s,
  );
  await page.getByRole("button", { name: "Deny for 2" }).click();
  expect(await Promise.all(replies.slice(0, 2))).toEqual(["no", "no"]);
  expect((await rig.pending()).map(({ sessionName }) => sessionName).sort()).toEqual(["far", "lead"]);
});

test("a form's default list arrives as a list, a yes can be unset, and no number is rounded", async () => {
  const rig = await startRig();
  const properties = {
    ports: { type: "array", title: "Ports", items: { type: "integer" }, default: [80, 443] },
    tls: { type: "boolean", title: "TLS", default: true },
    id: { type: "integer", title: "Id" },
  };
  const reply = (await rig.start("api")).request("elicitation/create", {
    ...{ mode: "form", message: "Set it up" },
    requestedSchema: { type: "object", properties },
  });
  const page = await openDashboard(rig, PHONE);
  await page.getByRole("textbox", { name: "Id" }).fill("9007199254740993");
  await expectUsable(page, "form");
  await page.getByRole("button", { name: "Leave it unanswered" }).click();
  await page.getByRole("button", { name: "Answer", exact: true }).click();
  await page.getByText("which the harness would round").waitFor();
  await page.getByRole("textbox", { name: "Id" }).fill("9007199254740991");
  await page.getByRole("button", { name: "Answer", exact: true }).click();
  expect((await reply).content).toEqual({ ports: [80, 443], id: 9007199254740991 });
});

test("a request that joins a card moves no button, and none joins the card that is aimed at", async () => {
  const rig = await startRig();
  const lead = await rig.start("lead");
  const workers = [];
  for (const name of ["worker-frontend", "worker-backend", "worker-late"]) workers.push(await rig.child(lead, name));
  const page = await openDashboard(rig, PHONE);
  await page.mouse.move(0, 0);
  const replies = [workers[0].command("rm -r build")];
  const deny = page.getByRole("button", { name: "Deny" });
  const place = await deny.boundingBox();
  replies.push(workers[1].command("rm -r build"));
  await page.getByRole("button", { name: "Deny for 2" }).waitFor();
  expect(await deny.boundingBox()).toEqual(place);
  await page.keyboard.press("j");
  workers[2].command("rm -r build");
  await card(page, "permission from worker-late").waitFor();
  await expectUsable(page, "group");
  await page.keyboard.press(ALLOW);
  expect([await Promise.all(replies), (await rig.pending()).length]).toEqual([["yes", "yes"], 1]);
});
