import { expect, test } from "vitest";
import { startLive } from "./support/live-daemon.js";

async function unmetered(fields) {
  const live = await startLive();
  await live.set("sessions.meter", "off");
  return { live, lead: await live.lead({ policy: "approve-all", ...fields }) };
}

test("an unmetered Claude counts all that its subagent wrote", async () => {
  const { live, lead } = await unmetered({});
  const child = live.model.role("child");
  const input = { description: "Count", prompt: child.tag, subagent_type: "general-purpose", run_in_background: false };
  await lead.does({ tool: "Agent", input, usage: { input: 1000, output: 10 } });
  await child.does({ text: "Counted.", usage: { input: 2000, output: 20_000 } });
  await lead.does({ text: "Done.", usage: { input: 3000, output: 10 } });
  const { usage } = await live.inState("lead", "idle");
  expect([usage.inputTokens, usage.outputTokens, usage.estimated]).toEqual([6000, 20_020, undefined]);
});

test.each(["claude", "codex", "gemini"])(
  "an unmetered %s is paused in mid-turn, with no prices given",
  async (harness) => {
    const usd = harness === "gemini" ? 0.02 : 0.2;
    const { live, lead } = await unmetered({ harness, budget: { usd } });
    let served = 0;
    lead.always(() => ({ run: `echo ${served}`, usage: { input: 20_000 + served++ } }));
    const { usage } = await live.rowWhen("lead", ({ paused, queued }) => paused?.reason === "budget" && queued > 0);
    expect(served).toBeGreaterThan(1);
    expect(usage.cost.amount).toBeGreaterThanOrEqual(usd);
    expect(Math.abs(usage.inputTokens - served * 20_000)).toBeLessThan(25_000);
  },
);

test("Codex with a goal is working until that is reached", async () => {
  const { live, lead } = await unmetered({ harness: "codex" });
  await lead.does({ tool: "create_goal", input: { objective: `Finish ${lead.tag}` } });
  await lead.does({ text: "Begun." });
  await lead.request();
  await live.inState("lead", "working");
  const waited = live.person.call("_acpmux/wait", { sessionIds: ["lead"] }).then(() => lead.requests.length);
  await lead.does({ text: "Halfway." });
  await lead.does({ tool: "update_goal", input: { status: "complete" } });
  await lead.does({ text: "Reached." });
  await live.inState("lead", "idle");
  expect(await waited).toBe(5);
});

test.each(["codex", "opencode"])("what an unmetered %s leaves out makes its tokens an estimate", async (harness) => {
  const live = await startLive();
  // At this price no estimate of a cost can be what marks the usage.
  live.configure({ prices: { [harness]: { input: 0, output: 0 } } });
  const lead = await live.lead({ harness, policy: "approve-all" });
  const spawn = { tool: "spawn_agent", namespace: "multi_agent_v1", input: { message: "Count the files" } };
  await lead.does(harness === "codex" ? spawn : { run: "true" });
  lead.always({ text: "Done." });
  expect((await live.inState("lead", "idle")).usage.estimated).toBe(true);
});

test("the reset time that the meter saw beats the one in the provider's words", async () => {
  const live = await startLive();
  const lead = await live.lead({ retry: true, budget: { tokens: 1e6 } });
  lead.always({
    status: 429,
    message: "Try again in 5m",
    headers: { "retry-after": "7200", "x-should-retry": "false" },
  });
  const { paused } = await live.rowWhen("lead", (row) => row.paused);
  expect(Math.round((paused.until - Date.now()) / 3_600_000)).toBe(2);
});
