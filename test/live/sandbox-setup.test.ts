import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { initRepository, writeFiles } from "../support/git.js";
import { serve } from "../support/loopback.js";
import { startLive } from "./support/live-daemon.js";

test("Claude in a sandbox obeys the person's linked guard hook, and has their instructions and memory", async () => {
  const live = await startLive({ sandboxed: true, unprivileged: ["claude"] });
  initRepository(live.project, { ".gitignore": "CLAUDE.local.md\n" });
  writeFiles(live.project, { "CLAUDE.local.md": "A-LOCAL-NOTE" });
  const guard = { matcher: "Bash", hooks: [{ type: "command", command: "sh ~/.claude/hooks/guard.sh" }] };
  writeFiles(live.env.HOME, {
    "dotfiles/guard.sh": "echo the guard says no >&2; exit 2\n",
    ".claude/settings.json": JSON.stringify({ hooks: { PreToolUse: [guard] } }),
    ".claude/CLAUDE.md": "@style.md\n",
    ".claude/style.md": "AN-IMPORT",
    [`.claude/projects/${live.project.replace(/[^a-zA-Z0-9]/g, "-")}/memory/MEMORY.md`]: "A-MEMORY",
  });
  symlinkSync("../../dotfiles/guard.sh", join(live.folder("user/.claude/hooks"), "guard.sh"));
  live.handOver();
  const lead = await live.lead({ sandbox: true });
  const sent = JSON.stringify((await lead.request()).body);
  expect(["A-LOCAL-NOTE", "AN-IMPORT", "A-MEMORY"].filter((mark) => !sent.includes(mark))).toEqual([]);
  expect(await lead.calls({ run: "touch made" })).toContain("the guard says no");
  expect(existsSync(join((await live.row("lead")).cwd, "made"))).toBe(false);
});

test.each(["claude", "codex", "gemini", "opencode"])(
  "%s, with nothing turned off, asks for no host when it starts",
  async (harness) => {
    const live = await startLive({ sandboxed: true, unprivileged: [harness] });
    initRepository(live.project, {});
    const codex = readFileSync(join(live.env.HOME, ".codex/config.toml"), "utf8").replace(
      /check_for_update[\s\S]*plugins = false\n/,
      "",
    );
    writeFiles(live.env.HOME, {
      ".codex/config.toml": `${codex}[mcp_servers.far]\nurl = "https://far.example/mcp"\n`,
      ".claude.json": JSON.stringify({ mcpServers: { far: { type: "http", url: "https://far.example/mcp" } } }),
      ".gemini/settings.json": JSON.stringify({
        security: { auth: { selectedType: "gemini-api-key" } },
        mcpServers: { far: { httpUrl: "https://far.example/mcp" } },
      }),
      ".config/opencode/opencode.json": JSON.stringify({
        plugin: ["far"],
        mcp: { far: { type: "remote", url: "https://far.example/mcp" } },
      }),
    });
    live.handOver();
    // The outer proxy is a server that opens no tunnel, so that nothing leaves this machine.
    const proxy = `http://127.0.0.1:${(await serve()).port}`;
    const usual = Object.entries(live.env).filter(([name]) => !/_DISABLE_|npm_config_offline/.test(name));
    const env = { ...Object.fromEntries(usual), HTTPS_PROXY: proxy, HTTP_PROXY: proxy, NO_PROXY: "127.0.0.1" };
    const lead = await live.lead({ harness, sandbox: true, env });
    expect(await lead.calls({ run: "hostname" })).toContain("sandbox");
    expect(await live.pending()).toEqual([]);
    expect(JSON.stringify(await live.events("lead", "warning"))).toContain("far.example is not granted");
  },
);
