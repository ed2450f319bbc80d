import { expect, test } from "vitest";
import { startRig } from "../support/rig.js";
import { expectUsable, openDashboard, openSession, PHONE } from "./support/browser.js";

const lines = (count, word) => Array.from({ length: count }, (_, index) => `${word} ${index}`).join("\n");
const call = (toolCallId, fields) => ({ sessionUpdate: "tool_call", toolCallId, title: toolCallId, ...fields });
const text = (words) => ({ type: "content", content: { type: "text", text: words } });
const edit = (path, count) => ({ type: "diff", path, oldText: "", newText: lines(count, "const line =") });

async function held(prompt = "hold") {
  const rig = await startRig();
  return { rig, agent: await (await rig.start("api", { prompt })).prompted() };
}

test.each([{}, PHONE])("a transcript with diffs and long replies opens at its end, and follows", async (device) => {
  const { rig, agent } = await held();
  for (let round = 0; round < 40; round++) {
    agent.say(`${lines(1 + ((round * 37) % 120), "A paragraph,").replaceAll("\n", "\n\n")}\n\n`);
    agent.update(call(`edit ${round}`, { status: "completed", content: [edit(`${round}.js`, (round * 53) % 300)] }));
    for (let small = 0; small < round % 9; small++)
      agent.update(call(`read ${round} ${small}`, { status: "completed" }));
  }
  agent.say("The very end.");
  await agent.sync();
  const page = await openDashboard(rig, device);
  await openSession(page, rig, "api");
  const isOnScreen = (words) =>
    page.getByText(words).evaluate((element) => {
      const [own, frame] = [element, element.closest(".blocks")].map((each) => each.getBoundingClientRect());
      return own.top >= frame.top && own.bottom <= frame.bottom;
    });
  for (let reload = 0; reload < 8; reload++) {
    await page.reload();
    await expect.poll(() => isOnScreen("The very end.")).toBe(true);
  }
  agent.update(call("late", { status: "completed", content: [edit("late.js", 200)] }));
  agent.say("And one more thing.");
  await expect.poll(() => isOnScreen("And one more thing.")).toBe(true);
});

test.each([{}, PHONE])(
  "a hit is unfolded, marked and on screen, in a long reply and at the end of an output",
  async (device) => {
    const { rig, agent } = await held(`hold\n${lines(300, "word")}\namber heron\n${lines(50, "word")}`);
    const prose = (count) => lines(count, "Nothing to see in paragraph").replaceAll("\n", "\n\n");
    agent.say(`${prose(1500)}\n\nThe **purple** walrus sleeps.\n\n${prose(300)}`);
    const output = `${lines(5000, "passed")}\nFAIL the crimson otter\n${lines(100, "after")}`;
    agent.update(call("npm test", { status: "completed", rawInput: { command: "npm test" }, content: [text(output)] }));
    agent.say(`${prose(100)}\n\nA café résumé.\n\n${prose(100)}`);
    agent.endTurn();
    await rig.inState("api", "idle");
    const page = await openDashboard(rig, device);
    // What is marked, if the point at its middle shows it.
    const shownMark = () =>
      page.evaluate(() => {
        const [range] = CSS.highlights.get("search-hit") ?? [];
        const { x, y, height } = range?.getClientRects()[0] ?? {};
        const shown = range && height && document.elementFromPoint(x + 2, y + height / 2);
        return shown?.contains(range.startContainer) ? `${range}` : undefined;
      });
    for (const words of ["purple walrus", "crimson otter", "café résumé", "amber heron"]) {
      await page.goto(new URL("#/sessions", page.url()).href);
      await page.getByRole("searchbox").fill(words.replaceAll("é", "e"));
      await page
        .getByRole("region", { name: "In transcripts" })
        .getByRole("link", { name: words.split(" ")[1] })
        .click();
      await expect.poll(shownMark, { timeout: 8000 }).toBe(words);
      await expectUsable(page, `hit-${words.split(" ")[1]}`);
      expect(await shownMark()).toBe(words);
    }
  },
);

test("a failed edit says why, a cancelled call says so, and an export has each call once", async () => {
  const { rig, agent } = await held();
  agent.update(call("Edit a.js", { status: "in_progress", content: [edit("a.js", 2)] }));
  agent.update({
    sessionUpdate: "tool_call_update",
    toolCallId: "Edit a.js",
    status: "failed",
    content: [text("String not found")],
  });
  agent.update(call("sleep 600", { status: "in_progress" }));
  const page = await openDashboard(rig);
  await openSession(page, rig, "api");
  await page.getByText("String not found").waitFor();
  const exported = async () => (await rig.cli(["session", "export", "api"])).stdout.match(/^- .*(Edit a|sleep).*/gm);
  expect(await exported()).toEqual(["- ✗ Edit a.js (failed)", "- sleep 600 (not finished)"]);
  await page.getByRole("button", { name: "Cancel turn" }).click();
  await page.locator("summary", { hasText: "sleep 600" }).getByText("cancelled").waitFor();
  expect(await page.getByRole("img", { name: "running" }).count()).toBe(0);
  expect(await exported()).toEqual(["- ✗ Edit a.js (failed)", "- ✗ sleep 600 (cancelled)"]);
});

test("the word that the daemon is not answering goes when it is back", async () => {
  const { rig } = await held();
  const page = await openDashboard(rig);
  await openSession(page, rig, "api");
  await rig.kill();
  await page.getByText("The daemon is not answering").waitFor();
  await page.getByLabel("Prompt for api").pressSequentially("later\n");
  await page.getByRole("alert").getByText("The daemon is not answering").waitFor();
  await rig.launch();
  await expect.poll(() => page.getByText("The daemon is not answering").count()).toBe(0);
  expect(await page.getByLabel("Prompt for api").inputValue()).toBe("later");
});
