import { describe, expect, test } from "vitest";
import { initRepository } from "../support/git.js";
import { KEY, startLive } from "./support/live-daemon.js";

/** Gemini refuses to start a subagent under ACP, and OpenCode's are turned off. */
const SUBAGENTS = {
  claude: (prompt) => ({
    tool: "Agent",
    input: { subagent_type: "general-purpose", description: "Help", prompt, run_in_background: false },
  }),
  codex: (message) => ({ tool: "spawn_agent", namespace: "multi_agent_v1", input: { message } }),
};
const ASKS_FOR_SUMMARY = {
  claude: "detailed summary of the conversation",
  codex: "CONTEXT CHECKPOINT COMPACTION",
  gemini: "<state_snapshot>",
  opencode: "summar",
};

async function startLead(harness, sandbox, fields) {
  const live = await startLive(sandbox ? { sandboxed: true, unprivileged: [harness] } : {});
  initRepository(live.project);
  live.handOver();
  const lead = await live.lead({ harness, ...(sandbox ? { sandbox } : { policy: "approve-all" }), ...fields });
  const send = (prompt) => live.person.call("_acpmux/send", { sessionId: "lead", prompt });
  const agrees = () => {
    const missing = async () => {
      const { usage } = await live.row("lead");
      return Object.entries(live.model.served).map(([field, count]) => count - usage?.[field]);
    };
    return expect.poll(missing).toEqual([0, 0]);
  };
  return { live, lead, send, agrees };
}

describe.each(["claude", "codex", "gemini", "opencode"])("%s", (harness) => {
  test.each([
    ["in a sandbox", true],
    ["under a budget", false],
  ])("%s is counted exactly through a subagent, a compaction, a cancel and a crash", async (_, sandbox) => {
    const { live, lead, send, agrees } = await startLead(harness, sandbox, sandbox ? {} : { budget: { tokens: 1e8 } });
    await lead.calls({ run: "echo one", usage: { input: 1234, cached: 4321, output: 77 } });
    if (sandbox) {
      // The brackets keep the command itself, which the harness writes to its history, from being a match.
      const pattern = `[${KEY[0]}]${KEY.slice(1)}`;
      const look = `grep -rlas '${pattern}' "$HOME" /proc/[0-9]*/environ /proc/[0-9]*/cmdline; env | grep '${pattern}'`;
      expect(await lead.calls({ run: `echo "found $( (${look}) | wc -l) of them"` })).toContain("found 0 of them");
    }
    if (SUBAGENTS[harness]) {
      const helper = live.model.role("helper");
      await lead.does(SUBAGENTS[harness](helper.tag));
      await helper.does({ text: "Helped.", usage: { input: 5000, output: 900 } });
    }
    // Gemini has no command that compacts, and does it by itself once half of its context is used.
    lead.always({ text: "Done.", usage: { input: harness === "gemini" ? 900_000 : 100 } });
    await live.inState("lead", "idle");
    await agrees();

    const before = live.model.bodies.length;
    lead.always({ text: "A summary." });
    await send(harness === "gemini" ? "Go on." : "/compact");
    await live.person.call("_acpmux/wait", { sessionIds: ["lead"] });
    expect(live.model.bodies.slice(before).some((body) => body.includes(ASKS_FOR_SUMMARY[harness]))).toBe(true);
    await agrees();
    lead.always();

    // A provider bills a request that its sender has given up on, so each reply comes only after that.
    const cancel = async () => {
      await live.person.call("session/cancel", { sessionId: "lead" });
      await live.rowWhen("lead", ({ lastTurn }) => lastTurn.outcome === "cancelled");
    };
    for (const giveUp of [cancel, () => live.killAgent("lead")]) {
      await send(`${lead.tag} Again.`);
      const request = await lead.request();
      await giveUp();
      await lead.does({ text: "Too late.", usage: { input: 3333, output: 33 } });
      expect(request.response.writableEnded).toBe(true);
      await agrees();
    }
    const { metered, usage } = await live.row("lead");
    expect([metered, usage.cachedTokens]).toEqual(["wire", 4321]);
    const sent = live.model.requests.map(
      ({ headers }) =>
        headers["x-api-key"] ?? headers["x-goog-api-key"] ?? headers.authorization.replace("Bearer ", ""),
    );
    expect([...new Set(sent)]).toEqual([KEY]);
  });

  test("stops at a budget in dollars with no prices, and goes on when it is raised", async () => {
    // OpenCode's other model has a price in its settings.
    const model = harness === "opencode" ? "scripted/two" : undefined;
    const { live, lead, agrees } = await startLead(harness, false, { model, budget: { usd: 0.1 } });
    let served = 0;
    lead.always(() => ({ run: `echo ${served++}`, usage: { input: 100, output: 2000 } }));
    await live.rowWhen("lead", ({ paused, queued }) => paused?.reason === "budget" && queued > 0);
    await agrees();
    const { amount } = (await live.row("lead")).usage.cost;
    expect(amount).toBeGreaterThanOrEqual(0.1);
    expect(amount - amount / served).toBeLessThan(0.1);
    lead.always({ text: "Done." });
    await live.person.call("_acpmux/set_budget", { sessionId: "lead", budget: { usd: 100 } });
    expect((await live.inState("lead", "idle")).lastTurn.outcome).toBe("completed");
    await agrees();
  });
});
