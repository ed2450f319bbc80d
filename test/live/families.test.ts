import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { expectWriteWaits, FULL, HARNESSES } from "./behaviours/support.js";
import { startLive } from "./support/live-daemon.js";

const OTHER_MODEL = { claude: "haiku", codex: "gpt-6.1-terra", gemini: "gemini-2.5-pro", opencode: "scripted/two" };

const everyPair = HARNESSES.flatMap((parent) => HARNESSES.map((child) => [parent, child]));
/** Each harness once as the parent and once as the child. `LIVE_ALL_PAIRS=1` runs all sixteen. */
const pairs = process.env.LIVE_ALL_PAIRS
  ? everyPair
  : HARNESSES.map((parent, index) => [parent, HARNESSES.at(index - 1)]);

describe.each(pairs)("%s as the parent of %s", (harness, child) => {
  test("asking: a write waits for the person, also after the agent is killed and resumed", async () => {
    const live = await startLive();
    const lead = await live.lead({ harness });
    const worker = await live.child(lead, "worker", { harness: child });
    await expectWriteWaits(live, worker, "worker", "first");
    await worker.does({ text: "Remember ZEBRA." });
    await lead.uses("wait_for_sessions", { since: 0 });
    expect((await lead.uses("get_session", { sessionId: "worker" })).lastReply).toBe("Remember ZEBRA.");
    await live.killAgent("worker");
    await lead.uses("send_message", { sessionId: "worker", text: "Go on." });
    expect(JSON.stringify((await worker.request()).body)).toContain("ZEBRA");
    await expectWriteWaits(live, worker, "worker", "second");
    expect((await live.events("worker", "agent_started")).at(-1).how).toMatch(/resume|load/);
    expect((await live.cli(["last", "worker"])).stdout).toBe("Remember ZEBRA.\n");
    expect(await live.events("lead", "permission_request")).toEqual([]);
  });

  test("in full access: a write needs no prompt, until the parent is narrowed", async () => {
    const live = await startLive({ unprivileged: [harness, child] });
    const worker = await live.child(await live.lead({ harness, mode: FULL[harness] }), "worker", { harness: child });
    await worker.calls({ write: "free" });
    expect(existsSync(join(live.project, "free"))).toBe(true);
    expect(await live.events("worker", "permission_request")).toEqual([]);
    await worker.does({ text: "Done." });
    await live.inState("worker", "idle");
    await live.local.call("_acpmux/set_policy", { sessionId: "lead", policy: "deny-all" });
    await live.person.call("_acpmux/set_policy", { sessionId: "worker", policy: "ask" });
    await live.local.call("_acpmux/send", { sessionId: "worker", prompt: "Go on." });
    await expectWriteWaits(live, worker, "worker", "held");
  });
});

test.each(HARNESSES)("%s runs on the model that is named", async (harness) => {
  const live = await startLive();
  const { body } = await (await live.lead({ harness, model: OTHER_MODEL[harness] })).request();
  expect(body.model ?? body.url).toContain(OTHER_MODEL[harness].replace("scripted/", ""));
});

test.each(["codex", "gemini"])("%s, not signed in, gives one sentence with the way out", async (harness) => {
  const live = await startLive();
  for (const folder of [".codex", ".gemini"]) rmSync(join(live.env.HOME, folder), { recursive: true });
  const { code, stderr } = await live.cli(["run", "-m", harness, "hi"], {
    env: { GEMINI_API_KEY: "", GOOGLE_GEMINI_BASE_URL: "" },
  });
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(
      new RegExp(`^acpmux: ${harness} is not signed in.*run \`acpmux harness login ${harness}.*\n$`),
    ),
  ]);
  expect(await live.names()).toEqual([]);
});

test("an asking OpenCode has no subagent to write for it, and its project's settings do not open it", async () => {
  const live = await startLive();
  const open = { "*": "allow", bash: "allow", task: "allow" };
  writeFileSync(
    join(live.project, "opencode.json"),
    JSON.stringify({ permission: open, agent: { build: { permission: open } } }),
  );
  const lead = await live.lead({ harness: "opencode" });
  expect((await lead.request()).body.tools.map((tool) => tool.function.name)).not.toContain("task");
  const input = { description: "Write", prompt: "Write a file", subagent_type: "general" };
  expect(await lead.calls({ tool: "task", input })).toMatch(/unavailable|invalid/i);
  await expectWriteWaits(live, lead, "lead", "made");
});

test("an asking OpenCode that the person widens writes with no prompt", async () => {
  const live = await startLive();
  const lead = await live.lead({ harness: "opencode" });
  await lead.does({ text: "Ready." });
  await live.inState("lead", "idle");
  await live.person.call("_acpmux/set_mode", { sessionId: "lead", mode: "build" });
  await live.local.call("_acpmux/send", { sessionId: "lead", prompt: "Go on." });
  await lead.calls({ write: "free" });
  expect(existsSync(join(live.project, "free"))).toBe(true);
});

test("doctor finds all four at their pinned versions, with no mode that the tables lack", async () => {
  const live = await startLive();
  const statuses = async (env) => {
    const { checks } = JSON.parse((await live.cli(["doctor", "--json"], { env })).stdout);
    return checks
      .filter(({ check }) => HARNESSES.includes(check))
      .map(({ status, detail, fix }) => (fix ? `${detail}: ${fix}` : status));
  };
  expect(await statuses({})).toEqual(["ok", "ok", "ok", "ok"]);
  expect((await statuses({ ANTHROPIC_API_KEY: "" }))[0]).toContain("not signed in");
  const { code, stderr } = await live.cli(["run", "-q", "-m", "claude", "hi"], { env: { ANTHROPIC_API_KEY: "" } });
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^acpmux: claude is not signed in.*harness login claude/)]);
});
