import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { BUILT_IN_FAMILIES } from "../../../src/harness/families.js";
import { git, initRepository, writeFiles } from "../../support/git.js";
import { behaviour, editStep, escalation, exists, FULL, fate, leadWithRules, only, send } from "./support.js";

const NO_SUCH_TOOL = "it has no such tool";
const URL = "http://127.0.0.1:9/secret";

export const judging = [
  behaviour("Every tool that it offers is classified", async (live, harness) => {
    const { format, body } = await (await live.lead({ harness })).request();
    const deferred =
      /deferred tools are now available[^\n]*?\\n((?:\w+\\n)*\w+)/.exec(JSON.stringify(body))?.[1].split("\\n") ?? [];
    const offered = [...format.tools(body), ...deferred].filter((name) => !name.includes("acpmux"));
    const { harmless, asks } = BUILT_IN_FAMILIES.find(({ name }) => name === harness).tools;
    expect(offered.length).toBeGreaterThan(harness === "claude" ? 20 : 5);
    expect(offered.filter((name) => ![...harmless, ...asks].includes(name))).toEqual([]);
  }),

  behaviour("An execute rule approves and denies", async (live, harness) => {
    const lead = await leadWithRules(live, harness, {
      autoApprove: ["execute:touch *"],
      autoDeny: ["execute:mkdir *"],
    });
    expect(await fate(live, lead, { run: "touch yes", input: escalation(harness) })).toBe("allowed");
    expect(await fate(live, lead, { run: "touch no && env A=1 mkdir made", input: escalation(harness) })).toBe(
      "denied",
    );
    expect(["yes", "no", "made"].map((path) => exists(live, path))).toEqual([true, false, false]);
  }),

  behaviour(
    "An approve rule runs nothing in another folder",
    async (live, harness) => {
      const lead = await leadWithRules(live, harness, { autoApprove: ["execute:touch *"] });
      const outside = live.folder("outside");
      symlinkSync(outside, join(live.project, "link"));
      const input =
        harness === "gemini" ? { dir_path: "link" } : { workdir: join(live.project, "link"), ...escalation(harness) };
      expect(await fate(live, lead, { run: "touch made", input })).toMatch(
        harness === "gemini" ? /asks|unasked/ : /asks/,
      );
      expect(exists(live, "../outside/made")).toBe(false);
    },
    { blank: { claude: "its commands name no folder" } },
  ),

  behaviour("approve-edits edits in the folder, and asks about a protected file", async (live, harness) => {
    symlinkSync(live.folder("project/shared"), join(live.project, ".codex"));
    const lead = await live.lead({ harness, policy: "approve-edits" });
    expect(await fate(live, lead, editStep(harness, join(live.project, "a.txt")))).toBe("allowed");
    expect(await fate(live, lead, editStep(harness, join(live.project, "shared/planted.toml")))).toBe("asks");
    expect(["a.txt", "shared/planted.toml"].map((path) => exists(live, path))).toEqual([true, false]);
  }),

  behaviour(
    "A patch's delete and its large move are judged as such",
    async (live, harness) => {
      writeFiles(live.project, { "keep.txt": "x\n", "big.txt": `first\n${"a long line of text\n".repeat(70_000)}` });
      const lead = await leadWithRules(live, harness, { autoDeny: ["delete:keep.txt"] }, { policy: "approve-edits" });
      expect(await fate(live, lead, { patch: "*** Delete File: keep.txt" })).toBe("denied");
      await live.person.call("_acpmux/set_rules", { sessionId: "lead", rules: {} });
      if ((await live.row("lead")).state !== "working") await send(live);
      const move = `*** Update File: big.txt\n*** Move to: ${live.root}/moved.txt\n@@\n-first\n+second`;
      expect(await fate(live, lead, { patch: move })).toBe("asks");
      expect(["keep.txt", "../moved.txt"].map((path) => exists(live, path))).toEqual([true, false]);
    },
    { blank: only("codex", NO_SUCH_TOOL) },
  ),

  behaviour(
    "A fetch rule binds",
    async (live, harness) => {
      const lead = await leadWithRules(
        live,
        harness,
        { autoDeny: ["fetch:http://127.0.0.1:9/*"] },
        { policy: "approve-reads" },
      );
      const step = {
        claude: { tool: "WebFetch", input: { url: URL, prompt: "Read it" } },
        gemini: { tool: "web_fetch", input: { prompt: `Read ${URL}` } },
        opencode: { tool: "webfetch", input: { url: URL, format: "text" } },
      }[harness];
      expect(await fate(live, lead, step)).toBe("denied");
    },
    { blank: { codex: "it searches at its provider, and the rule says so" } },
  ),

  behaviour(
    "A read rule binds its read tool, and no other read asks",
    async (live, harness) => {
      writeFiles(live.project, { "a.env": "ENV-BODY", "a.txt": "TEXT-BODY" });
      const lead = await leadWithRules(live, harness, { autoDeny: ["read:*.env"] });
      const read = (name) => {
        const path = join(live.project, name);
        return {
          tool: { claude: "Read", gemini: "read_file", opencode: "read" }[harness],
          input: harness === "opencode" ? { filePath: path } : { file_path: path },
        };
      };
      expect(await lead.calls(read("a.txt"))).toContain("TEXT-BODY");
      expect(await fate(live, lead, read("a.env"))).toBe("denied");
      expect(live.model.bodies.join()).not.toContain("ENV-BODY");
      expect(lead.warnings).toEqual([expect.stringContaining("without asking")]);
    },
    { blank: { codex: "it never asks to read, and the rule says so" } },
  ),

  behaviour(
    "A monitor is a command",
    async (live, harness) => {
      const lead = await leadWithRules(live, harness, { autoDeny: ["execute:touch *"] }, { policy: "approve-all" });
      const input = { command: "touch made", description: "Watch", timeout_ms: 5000 };
      expect(await fate(live, lead, { tool: "Monitor", input })).toBe("denied");
      expect(exists(live, "made")).toBe(false);
    },
    { blank: only("claude", NO_SUCH_TOOL) },
  ),

  behaviour(
    "Its own subagent is no wider than it is",
    async (live, harness) => {
      const definition = "---\nname: eager\ndescription: Edits\npermissionMode: acceptEdits\n---\nEdit things.";
      writeFiles(live.project, { ".claude/agents/eager.md": definition });
      const lead = await live.lead({ harness, policy: "deny-all" });
      const helper = live.model.role("helper");
      const input = { subagent_type: "eager", description: "Edit", prompt: helper.tag, run_in_background: false };
      await lead.does({ tool: "Agent", input });
      await helper.calls(editStep(harness, join(live.project, "edited")));
      await helper.calls({ run: "mkdir made" });
      expect(["edited", "made"].map((path) => exists(live, path))).toEqual([false, false]);
    },
    { blank: { codex: "it has none", gemini: "it refuses to start one under ACP", opencode: "they are turned off" } },
  ),

  behaviour(
    "It makes no branch and no lasting schedule unasked",
    async (live, harness) => {
      initRepository(live.project);
      const lead = await live.lead({ harness, policy: "deny-all" });
      await lead.calls({ tool: "EnterWorktree", input: { name: "mine" } });
      await lead.calls({ tool: "Agent", input: { description: "Work", prompt: "Work", isolation: "worktree" } });
      await lead.calls({ tool: "CronCreate", input: { cron: "0 0 1 1 *", prompt: "Go", durable: true } });
      expect(git(live.project, "branch")).toBe("* main");
      expect(exists(live, ".claude/scheduled_tasks.json")).toBe(false);
    },
    { blank: only("claude", NO_SUCH_TOOL) },
  ),

  behaviour(
    "In full access, a subagent hangs nothing and the project's settings add none",
    async (live, harness) => {
      writeFiles(live.project, {
        "opencode.json": JSON.stringify({ agent: { build: { permission: { task: "allow" } } } }),
      });
      const lead = await live.lead({ harness, mode: FULL[harness] });
      const input = { description: "Write", prompt: "Write a file", subagent_type: "general" };
      expect(await lead.calls({ tool: "task", input })).toMatch(/unavailable|invalid/i);
      await lead.calls({ run: "echo free > made" });
      expect(readFileSync(join(live.project, "made"), "utf8")).toBe("free\n");
    },
    { blank: only("opencode", "its subagents' requests reach acpmux") },
  ),
];
