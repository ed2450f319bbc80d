import { expect, test } from "vitest";
import { initRepository } from "../support/git.js";
import { startRig } from "../support/rig.js";
import { openDashboard, openSession, seriousFaults } from "./support/browser.js";
import { busyTeam } from "./support/team.js";

test("a session is started, prompted, queued for, cancelled, renamed and stopped", async () => {
  const rig = await startRig();
  const page = await openDashboard(rig);
  await page.keyboard.press("c");
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Harness").selectOption("acme");
  await dialog.getByLabel("Model", { exact: true }).fill("large");
  await dialog.getByLabel("Policy").selectOption("approve-reads");
  await dialog.locator("[name=mode]").selectOption("edit");
  await dialog.getByLabel("Name").fill("api");
  await dialog.getByLabel("First prompt").fill("hello");
  await dialog.getByLabel("Folder").fill("/nowhere");
  await dialog.getByRole("button", { name: "Start" }).click();
  expect(await dialog.getByRole("alert").textContent()).toContain("/nowhere does not exist");
  await dialog.getByLabel("Folder").fill(rig.project);
  await dialog.getByRole("button", { name: "Start" }).click();
  await page.getByText("echo: hello").waitFor();
  expect(await rig.row("api")).toMatchObject({
    harness: "acme",
    model: "large",
    policy: "approve-reads",
    mode: "edit",
  });

  const composer = page.getByLabel("Prompt for api");
  await composer.pressSequentially("hold it\n");
  await expect.poll(() => composer.inputValue()).toBe("");
  await composer.fill("next");
  await page.getByRole("button", { name: "Queue" }).click();
  await page.getByRole("list", { name: "1 queued" }).getByRole("button", { name: "Edit" }).click();
  await page.getByLabel("Queued prompt").fill("hold the edited one");
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByRole("button", { name: "Edit" }).waitFor();
  await page.getByRole("button", { name: "Cancel turn" }).dblclick({ delay: 100 });
  await page.locator(".prompt", { hasText: "hold the edited one" }).waitFor();
  expect((await rig.row("api")).state).toBe("working");
  await composer.fill("at once");
  await composer.press("Alt+Enter");
  await page.getByText("echo: at once").waitFor();

  await page.getByRole("button", { name: "Rename" }).click();
  await page.keyboard.type("backend\n");
  await page.getByRole("heading", { name: "backend" }).waitFor();
  await page.getByRole("button", { name: "Stop" }).click();
  await rig.inState("backend", "stopped");
  await page.getByRole("button", { name: "Remove" }).click();
  await page.getByRole("button", { name: "Yes, remove" }).click();
  await page.getByText("No sessions yet").waitFor();
});

test("the level is changed for one session, or for its tree", async () => {
  const rig = await startRig();
  const worker = await rig.child(await rig.start("lead"), "worker");
  const page = await openDashboard(rig);
  await openSession(page, rig, "lead");
  await page.getByLabel("Policy").selectOption("approve-edits");
  await page.getByRole("button", { name: "Apply" }).click();
  await page.getByRole("button", { name: "Apply" }).waitFor({ state: "detached" });
  expect([(await rig.row("lead")).effectivePolicy, (await rig.row("worker")).effectivePolicy]).toEqual([
    "approve-edits",
    "ask",
  ]);
  await page.getByRole("combobox", { name: "Mode", exact: true }).selectOption("acceptEdits");
  await page.getByLabel("Whole tree").check();
  await page.getByText("Widens worker from ask in mode default to ask in mode acceptEdits.").waitFor();
  await page.getByRole("button", { name: "Apply" }).click();
  await worker.until(({ mode }) => mode === "acceptEdits");
});

test("the setting lets a parent answer, and its answer looks unlike the person's though it is named you", async () => {
  const rig = await startRig();
  const parent = await rig.start("you");
  const worker = await rig.child(parent, "worker");
  const page = await openDashboard(rig);
  await page.getByRole("link", { name: "Settings" }).click();
  await page
    .getByRole("group", { name: "Sub-sessions" })
    .getByLabel("Let Sessions Answer Their Sub-sessions' Questions")
    .click();
  await page.getByRole("checkbox", { name: "Let Sessions Answer", checked: true }).waitFor();
  for (const client of [rig.as(parent), rig.person]) {
    const asked = worker.question();
    await rig.respond(client, await rig.promptOf("worker"), { answers: { q1: "SQLite" } });
    await asked;
  }
  await openSession(page, rig, "worker");
  await expect
    .poll(() => page.locator(".decision .author").allTextContents())
    .toEqual(["Answered by session you", "Answered by the person"]);
  const looks = await page
    .locator(".decision")
    .evaluateAll((all) => all.map((one) => getComputedStyle(one).borderLeftStyle));
  expect(looks).toEqual(["dashed", "solid"]);
});

test("an agent's text stays text", async () => {
  const rig = await startRig();
  const agent = await (await rig.start("api", { prompt: "hold <b>mine</b>" })).prompted();
  const page = await openDashboard(rig);
  await openSession(page, rig, "api");
  const markup = `<img src="http://127.0.0.1:1/x" onerror="window.pwned=1"><script>window.pwned=1</script>`;
  agent.say(
    `${markup}\n\n![leak](http://127.0.0.1:1/y) [click](javascript:window.pwned=1) [here](#pair=x) &amp; fine\n`,
  );
  agent.update({
    sessionUpdate: "tool_call",
    toolCallId: "t",
    title: { not: "text" },
    content: [null, 7],
    locations: "x",
  });
  agent.update({ sessionUpdate: "plan", entries: [{ content: {} }, null] });
  agent.say(`${">".repeat(10_000)} deep`);
  agent.command("echo safe\u202e fr- mr\u200b\x1b[2K", [{ optionId: "x", name: markup, kind: "allow_always" }]);
  await page.getByText("echo safe\\u{202e} fr- mr\\u{200b}\\u{1b}[2K").waitFor();
  await page.getByText("deep").waitFor();
  await page.locator(".blocks").evaluate((list) => list.scrollTo(0, 0));
  await page.getByText("image not loaded: leak").waitFor();
  expect(await page.locator(".reply").first().textContent()).toContain(markup);
  expect(await page.locator("main :is(img, script, b, .markdown a)").count()).toBe(0);
  expect(await page.evaluate("window.pwned")).toBeUndefined();
});

test("the tree is filtered, folded and searched, transcripts too", async () => {
  const { rig } = await busyTeam();
  const page = await openDashboard(rig);
  const shows = (names) => expect.poll(() => page.locator(".tree .name").allTextContents()).toEqual(names);
  await shows(["lead", "api", "schema", "tests", "docs", "bench", "client"]);
  expect(await page.locator(".branch", { hasText: "schema" }).textContent()).toMatch(
    /asks: question.*claude · default · ask, inherited from api~\$0\.12/,
  );
  await page.getByRole("button", { name: "Sub-sessions of api" }).click();
  await shows(["lead", "api", "tests", "docs", "bench", "client"]);
  await page.getByRole("button", { name: /^Working/ }).click();
  await shows(["lead", "bench"]);
  await page.getByRole("button", { name: "All 7" }).click();
  await page.getByRole("searchbox").fill("schem");
  await shows(["lead", "api", "schema"]);
  await page.getByRole("searchbox").fill("adds the limiter");
  await page
    .getByRole("region", { name: "In transcripts" })
    .getByRole("link", { name: /adds the limiter/ })
    .click();
  await page.locator(".block.found", { hasText: "adds the limiter" }).waitFor();
});

test("commands and files are completed, and a pasted image is sent", async () => {
  const rig = await startRig();
  initRepository(rig.project, { "src/limit.js": "" });
  const agent = await rig.start("api");
  agent.update({
    sessionUpdate: "available_commands_update",
    availableCommands: [{ name: "review", description: "Review code" }],
  });
  const page = await openDashboard(rig);
  await openSession(page, rig, "api");
  const composer = page.getByLabel("Prompt for api");
  for (const [typed, offered] of [
    ["/rev", "Review code"],
    ["@lim", "@src/limit.js"],
  ]) {
    await composer.pressSequentially(typed);
    await page.getByRole("button", { name: offered }).waitFor();
    await composer.press("Tab");
  }
  await composer.evaluate((field) => {
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File(["picture"], "a.png", { type: "image/png" }));
    field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  });
  await page.getByAltText("Attachment 1").waitFor({ state: "attached" });
  await composer.press("Enter");
  await agent.prompted();
  expect(agent.received.at(-1).params.prompt).toEqual([
    { type: "image", mimeType: "image/png", data: btoa("picture") },
    { type: "text", text: "/review @src/limit.js " },
  ]);
});

test("a code block that is longer than a block, and than a page of events, stays code", async () => {
  const rig = await startRig();
  const agent = await (await rig.start("api", { prompt: "hold" })).prompted();
  agent.say("```js\n");
  for (let line = 0; line < 1500; line++)
    agent.update({
      sessionUpdate: "agent_message_chunk",
      content: { type: "text", text: `# not a heading, line ${line}\n\n` },
      _meta: {},
    });
  agent.say("```\n\nThe end.");
  await agent.sync();
  const page = await openDashboard(rig);
  await openSession(page, rig, "api");
  await page.locator(".markdown p", { hasText: "The end." }).waitFor();
  expect([
    await page.locator(".markdown h1").count(),
    await page.locator(".markdown pre").last().textContent(),
  ]).toEqual([0, expect.stringContaining("line 1499")]);
});

test("Cancel during Starting… runs nothing", async () => {
  const rig = await startRig();
  let letStart: () => void;
  rig.onPuppet = (agent) =>
    Object.assign(agent.handlers, {
      initialize: () =>
        new Promise((resolve) => {
          letStart = () => resolve({ protocolVersion: 1 });
        }),
    });
  const page = await openDashboard(rig);
  await page.getByRole("button", { name: /^New/ }).click();
  await page.getByLabel("First prompt").fill("hello");
  await page.getByLabel("Folder").fill(rig.project);
  await page.getByRole("button", { name: "Start", exact: true }).click();
  await expect.poll(() => letStart).toBeDefined();
  await page.getByRole("button", { name: "Cancel" }).click();
  letStart();
  expect([(await rig.puppets[0].gone()).prompts, await rig.names()]).toEqual([[], []]);
});

test.each([
  ["light", 1280],
  ["dark", 1280],
  ["light", 390],
  ["dark", 390],
])("in %s at %i px, axe finds no serious fault and nothing is too wide", async (colorScheme, width) => {
  const { rig } = await busyTeam();
  const page = await openDashboard(rig, { colorScheme, viewport: { width, height: 800 } });
  const views = {
    inbox: () => page.locator(".card").first().waitFor(),
    session: () => openSession(page, rig, "lead").then(() => page.getByText("start_session bench").click()),
    sessions: () => page.goto(new URL("#/sessions", page.url()).href),
    settings: () =>
      page
        .getByRole("link", { name: "Settings" })
        .click()
        .then(() => page.getByText("this browser", { exact: true }).waitFor()),
    start: () =>
      page
        .getByRole("button", { name: /^New/ })
        .click()
        .then(() => page.locator("dialog .primary:enabled").waitFor()),
  };
  for (const [name, visit] of Object.entries(views)) {
    await visit();
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${colorScheme}-${width}.png` });
    expect(await seriousFaults(page), name).toEqual([]);
    const overflows = await page
      .locator("html, main")
      .evaluateAll((all) => all.some((one) => one.scrollWidth > one.clientWidth));
    expect(overflows, name).toBe(false);
  }
});

test("the transcript follows a stream until the person scrolls up", async () => {
  const rig = await startRig();
  const agent = await (await rig.start("api", { prompt: "hold" })).prompted();
  const page = await openDashboard(rig);
  await openSession(page, rig, "api");
  const stream = async (from, to) => {
    for (let line = from; line < to; line++) agent.say(`Line ${line}.\n\n`);
    await page.getByText(`Line ${to - 1}.`).waitFor();
  };
  const distanceToEnd = () =>
    page.locator(".blocks").evaluate((list) => list.scrollHeight - list.clientHeight - list.scrollTop);
  await stream(0, 100);
  await expect.poll(distanceToEnd).toBeLessThan(8);
  await page.locator(".blocks").hover();
  await page.mouse.wheel(0, -200);
  await page.getByRole("button", { name: "Jump to the newest" }).waitFor();
  await stream(100, 150);
  expect(await distanceToEnd()).toBeGreaterThan(1000);
});
