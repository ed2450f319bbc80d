import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { openDashboard, openSession } from "../browser/support/browser.js";
import { startLive } from "./support/live-daemon.js";

const textOf = async (role) => JSON.stringify((await role.request()).body);

test.each(["claude", "codex"])(
  "%s is steered in mid-turn, and has a denial's reason before its next step",
  async (harness) => {
    const live = await startLive();
    const lead = await live.lead({ harness });
    await lead.request();
    await live.cli(["send", "lead", "--now", "--no-wait", "Use tabs."]);
    await live.rowWhen("lead", ({ queued }) => queued === 0);
    while (!(await textOf(lead)).includes("Use tabs.")) await lead.does({ run: "pwd" });
    expect(await live.events("lead", "turn_result")).toEqual([]);

    await lead.does({ write: "made.txt" });
    await live.promptOf("lead");
    await live.cli(["deny", "lead", "-m", "Write nothing today."]);
    // Claude may have begun a model request already, which it then abandons.
    await expect.poll(() => textOf(lead)).toContain("Write nothing today.");
    lead.always({ text: "Understood." });
    expect((await live.inState("lead", "idle")).lastTurn.outcome).toBe("completed");
  },
);

test.each(["claude", "codex", "opencode"])(
  "a %s conversation is listed, imported with its history, and goes on",
  async (harness) => {
    const live = await startLive();
    const lead = await live.lead({ harness });
    await lead.does({ text: "The word is zebra." });
    const { nativeSessionId } = await live.inState("lead", "idle");
    await live.person.call("_acpmux/remove", { sessionId: "lead" });
    expect((await live.cli(["import", "-m", harness])).stdout).toContain(nativeSessionId);
    expect((await live.cli(["import", "-m", harness, "-n", "back", nativeSessionId.slice(0, -2)])).stdout).toBe(
      "back\n",
    );
    expect((await live.cli(["last", "back"])).stdout).toContain("The word is zebra.");
    await live.person.call("_acpmux/send", { sessionId: "back", prompt: "Again?" });
    expect(await textOf(lead)).toContain("The word is zebra.");
  },
);

test.each([
  ["claude", ["-p", "Said outside."]],
  ["codex", ["Said outside."]],
])("%s's own program takes a session and gives it back, while a prompt waits", async (harness, more) => {
  const live = await startLive();
  const lead = await live.lead({ harness });
  lead.always({ text: "Inside." });
  await live.inState("lead", "idle");
  const { argv, env, cwd } = await live.local.call("_acpmux/terminal/open", { sessionId: "lead", pid: process.pid });
  await live.person.call("_acpmux/send", { sessionId: "lead", prompt: "Waited." });
  expect(await live.row("lead")).toMatchObject({ live: false, paused: { reason: "terminal" } });
  // Each program's own way of taking one prompt without a screen.
  const command = [
    ...argv.flatMap((word) => (word === "resume" ? ["exec", "--skip-git-repo-check", word] : word)),
    ...more,
  ];
  lead.always({ text: "Answered outside." });
  await once(spawn(command[0], command.slice(1), { cwd, env: { ...live.env, ...env }, stdio: "ignore" }), "exit");
  lead.always({ text: "Back." });
  expect(await live.local.call("_acpmux/terminal/close", { sessionId: "lead" })).toEqual({ prompts: 1 });
  await live.inState("lead", "idle");
  expect((await live.cli(["session", "export", "lead"])).stdout).toMatch(
    /Inside\..*no level applies.*Said outside\..*Answered outside\..*Waited\..*Back\./s,
  );
});

test("Claude's effort survives a resume, whether a flag or its own command set it", async () => {
  const live = await startLive();
  const lead = await live.lead({ effort: "medium" });
  lead.always({ text: "Done." });
  expect(await live.inState("lead", "idle")).toMatchObject({ effort: "medium", model: expect.any(String) });
  await live.cli(["send", "lead", "/effort low"]);
  await live.killAgent("lead");
  await live.cli(["send", "lead", "Again."]);
  expect([lead.requests[0], lead.requests.at(-1)].map(({ body }) => body.output_config.effort)).toEqual([
    "medium",
    "low",
  ]);
  expect((await live.row("lead")).effort).toBe("low");
});

test.each(["claude", "codex"])("the page shows %s's failed command, its unasked edit and its team", async (harness) => {
  const live = await startLive();
  const lead = await live.lead({ harness, policy: "approve-all" });
  await lead.calls(
    harness === "codex"
      ? { write: "sum.js" }
      : { tool: "Write", input: { file_path: `${live.project}/sum.js`, content: "made\n" } },
  );
  await lead.calls({ run: "echo 1 test failed; exit 3" });
  (await live.child(lead, "tests")).always({ text: "Done." });
  await lead.does({
    text: "All **green**:\n\n```js\nconst sum = 1;\n```\n\n| File | Result |\n| - | - |\n| sum.js | written |",
  });
  const page = await openDashboard(live);
  await openSession(page, live, "lead");
  await page.locator(".hljs-keyword", { hasText: "const" }).waitFor();
  expect(await page.locator(".blocks").innerText()).toMatch(
    /auto.*\+ made.*exit 3\s+(auto\s+)?1 test failed.*Started tests/s,
  );
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/real-${harness}.png` });
  await page.getByRole("link", { name: "Open tests" }).click();
  await page.getByRole("heading", { name: "tests", level: 1 }).waitFor();
});
