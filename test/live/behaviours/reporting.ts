import { execFileSync } from "node:child_process";
import { expect } from "vitest";
import { behaviour, exists, only, send } from "./support.js";

async function failureAfter(live, harness, step) {
  (await live.lead({ harness })).always(step);
  const { lastTurn } = await live.rowWhen("lead", (row) => row.lastTurn);
  expect(lastTurn.outcome).toBe("failed");
  return lastTurn.error;
}

async function turn(live, lead, usage) {
  const { promptId } = await send(live);
  await lead.does({ text: "Done.", usage });
  return (await live.rowWhen("lead", ({ lastTurn }) => lastTurn?.promptId === promptId)).usage;
}

const SOON = { "retry-after-ms": "1", "retry-after": "0" };
const TOO_LONG = {
  claude: { status: 400, message: "prompt is too long: 300000 tokens > 200000 maximum" },
  codex: { failed: { code: "context_length_exceeded", message: "Too long" } },
  gemini: { status: 400, message: "The input token count (2000000) exceeds the maximum number of tokens allowed" },
};
const NO_COST = "it reports no cost";

export const reporting = [
  behaviour("A rate limit fails the turn as `rate_limit`", async (live, harness) => {
    const step = { status: 429, message: "Rate limit reached", headers: SOON };
    expect((await failureAfter(live, harness, step)).kind).toBe("rate_limit");
  }),

  behaviour("An overload fails it as `overloaded`", async (live, harness) => {
    const step = { status: 503, message: "The model is overloaded", headers: SOON };
    expect((await failureAfter(live, harness, step)).kind).toBe("overloaded");
  }),

  behaviour(
    "A full context fails it as `context_full`",
    async (live, harness) => {
      expect((await failureAfter(live, harness, TOO_LONG[harness])).kind).toBe("context_full");
      expect((await live.row("lead")).usage?.totalTokens ?? 0).toBe(0);
    },
    { blank: { opencode: "it compacts instead" } },
  ),

  behaviour(
    "A spent quota has its reset time",
    async (live, harness) => {
      const resetsAt = Math.floor(Date.now() / 60_000 + 90) * 60;
      const step = { status: 429, code: "usage_limit_reached", more: { resets_at: resetsAt } };
      expect(await failureAfter(live, harness, step)).toMatchObject({ kind: "quota", resetsAt: resetsAt * 1000 });
    },
    { blank: only("codex", "it names none with an API key") },
  ),

  behaviour("After a wrong key, sending again with the right one works", async (live, harness) => {
    const lead = await live.lead({ harness });
    lead.always({ status: 401, message: "Invalid API key" });
    const { error } = (await live.rowWhen("lead", (row) => row.lastTurn)).lastTurn;
    expect(error).toMatchObject({
      kind: "sign_in",
      message: expect.stringContaining(`acpmux harness login ${harness}`),
    });
    lead.always({ text: "Signed in." });
    const env = Object.fromEntries(
      Object.entries(live.env).map(([name, value]) => [name, value.replace("dummy", "second")]),
    );
    expect((await live.cli(["send", "lead", lead.tag], { env })).stdout).toContain("Signed in.");
    expect(JSON.stringify(lead.requests.at(-1).headers)).toContain("second");
  }),

  behaviour(
    "A refusal shows as one",
    async (live, harness) => {
      (await live.lead({ harness })).always({ text: "No.", stop: "refusal" });
      await live.rowWhen("lead", (row) => row.lastTurn);
      expect((await live.cli(["ls"])).stdout).toContain("idle: refused");
    },
    { blank: { codex: "it does not say", gemini: "it does not say" } },
  ),

  behaviour(
    "A cut-off turn shows as one",
    async (live, harness) => {
      (await live.lead({ harness })).always({ text: "And so", stop: "cut" });
      await live.rowWhen("lead", (row) => row.lastTurn);
      expect((await live.cli(["ls"])).stdout).toContain("idle: cut off");
    },
    { blank: only("claude", "it does not say") },
  ),

  behaviour("Cached tokens count as input", async (live, harness) => {
    await (await live.lead({ harness })).does({ text: "Done.", usage: { input: 5, cached: 40_000, output: 10 } });
    const { usage } = await live.inState("lead", "idle");
    expect(usage).toMatchObject({ inputTokens: 40_005, cachedTokens: 40_000, outputTokens: 10, totalTokens: 40_015 });
    // acpmux works out the cost of these two.
    expect(usage.estimated).toBe(["codex", "gemini"].includes(harness) || undefined);
  }),

  behaviour(
    "Every request of a turn counts, in a stopped turn too",
    async (live, harness) => {
      const lead = await live.lead({ harness, policy: "approve-all" });
      await lead.does({ write: "one", usage: { input: 1000 } });
      await lead.does({ text: "Done.", usage: { input: 2000 } });
      expect((await live.inState("lead", "idle")).usage.totalTokens).toBe(3020);
      await send(live);
      await lead.calls({ write: "two", usage: { input: 3000 } });
      await lead.calls({ write: "three", usage: { input: 4000 } });
      await live.rowWhen("lead", ({ usage }) => usage.totalTokens >= 10_040);
      expect((await live.local.call("_acpmux/stop", { sessionId: "lead" })).usage).toMatchObject({
        totalTokens: 10_040,
        estimated: true,
      });
    },
    { blank: { opencode: "it reports only a turn's last request" } },
  ),

  behaviour(
    "Cost adds up over a stop, a crash and a fork",
    async (live, harness) => {
      const lead = await live.lead({ harness });
      const usage = (thousands) => ({ input: thousands * 100_000 * (harness === "claude" ? 0.2 : 0.1), output: 0 });
      await lead.does({ text: "One.", usage: usage(1) });
      const unit = (await live.inState("lead", "idle")).usage.cost.amount;
      const units = ({ cost }) => Math.round(cost.amount / unit);
      await live.local.call("_acpmux/stop", { sessionId: "lead" });
      expect(units(await turn(live, lead, usage(3)))).toBe(4);
      await live.killAgent("lead");
      expect(units(await turn(live, lead, usage(5)))).toBe(9);
      await live.person.call("_acpmux/start", { fork: "lead", name: "fork", prompt: "Go on." });
      await lead.does({ text: "Forked.", usage: usage(2) });
      expect(units((await live.rowWhen("fork", ({ lastTurn }) => lastTurn)).usage)).toBe(2);
      if (harness !== "claude") return;
      await live.cli(["send", "lead", "/clear"]);
      await Promise.all([live.cli(["send", "lead", lead.tag]), lead.does({ text: "Cleared.", usage: usage(9) })]);
      expect(units((await live.row("lead")).usage)).toBe(18);
      expect(live.model.bodies.join()).not.toContain("SUGGESTION MODE");
    },
    { blank: { codex: NO_COST, gemini: NO_COST } },
  ),

  behaviour(
    "A background command outlives the idle timeout",
    async (live, harness) => {
      const lead = await live.lead({ harness, policy: "approve-all" });
      const input = {
        claude: { run_in_background: true },
        codex: { yield_time_ms: 300, sandbox_permissions: "require_escalated", justification: "To write" },
        gemini: { is_background: true },
      }[harness];
      await lead.calls({ run: "until [ -e go ]; do sleep 0.1; done; touch finished", input });
      lead.always({ text: "Started." });
      expect((await live.inState("lead", "idle")).background).toBe(1);
      await live.pass(3600);
      live.folder("project/go");
      await expect.poll(() => exists(live, "finished")).toBe(true);
      await live.rowWhen("lead", ({ background, state }) => background === 0 && state === "idle");
    },
    { blank: { opencode: "it has none" }, options: () => ({ drivenClock: true }) },
  ),

  behaviour(
    "Work after its turn shows, and wakes its parent",
    async (live, harness) => {
      const lead = await live.lead({ policy: "approve-all" });
      const worker = await live.child(lead, "worker", { harness, wake: true });
      const input = {
        command: "until [ -e go ]; do sleep 0.1; done; echo up",
        description: "Watch",
        timeout_ms: 60_000,
      };
      await worker.calls({ tool: "Monitor", input });
      await worker.calls({ tool: "ScheduleWakeup", input: { delaySeconds: 3600, reason: "To look", prompt: "Look" } });
      await worker.does({ text: "Watching." });
      expect((await lead.uses("wait_for_sessions")).sessions).toMatchObject([{ state: "idle", background: 2 }]);
      await lead.does({ text: "Waiting." });
      await live.inState("lead", "idle");
      live.folder("project/go");
      await live.inState("worker", "working");
      worker.always({ text: "It is up." });
      const { format, body } = await lead.request();
      expect(format.prompts(body).at(-1)).toContain("finished");
    },
    { blank: only("claude", "it does none") },
  ),

  behaviour("`acpmux harness login` finds its sign-in", async (live, harness) => {
    const { argv, env } = await live.local.call("_acpmux/harness/login", { harness });
    const options = { env: { ...live.env, ...env }, encoding: "utf8" };
    expect(execFileSync("sh", ["-c", '"$@" --help 2>&1', "sh", ...argv], options)).toMatch(
      /log ?in|sign in|Gemini CLI/i,
    );
  }),

  behaviour("Its shell finds acpmux, and no tool call fails as it starts", async (live, harness) => {
    const lead = await live.lead({ harness, policy: "approve-all" });
    expect(await lead.calls({ run: "command -v acpmux" })).toContain(`${live.home}/bin/acpmux`);
    expect((await live.events("lead", "update")).filter(({ update }) => update.status === "failed")).toEqual([]);
  }),
];
