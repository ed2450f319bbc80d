/** The harness in a sandbox is the one that the person has set up, without the secrets that lie beside it. */
import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/git.js";
import { openWorkshop } from "../support/workshop.js";

const hooksRunning = (...commands) => ({
  PreToolUse: [{ hooks: commands.map((command) => ({ type: "command", command })) }],
});

/** `filesOf` gives the person's home. An object is written as JSON, and a text that begins with `->` is a link. */
async function openWith(family, filesOf, project = {}) {
  const shop = await openWorkshop({ unprivileged: true, ...project });
  shop.reconfigure({
    harnesses: { shell: { ...shop.baseConfig.harnesses.shell, family } },
    sandbox: { env: ["LET_IN"], hosts: ["granted.example"] },
    // The shell agent has Claude's modes, whichever family it stands in for.
    families: { [family]: { modes: { asking: ["default"], full: ["bypassPermissions"] } } },
  });
  for (const [path, content] of Object.entries(filesOf(shop))) {
    const file = join(shop.env.HOME, path);
    const text = typeof content === "string" ? content : JSON.stringify(content);
    mkdirSync(dirname(file), { recursive: true });
    if (text.startsWith("->")) symlinkSync(text.slice(2), file);
    else writeFiles(shop.env.HOME, { [path]: text });
    if (text.startsWith("#!")) chmodSync(file, 0o755);
  }
  return shop;
}

async function start(shop, fields = {}) {
  shop.handOver();
  await shop.worker("box", "true", { sandbox: true, ...fields });
  return {
    sh: (script) => shop.sh("box", script),
    warnings: (await shop.events("box", "warning")).map(({ text }) => text).join("\n"),
    secrets: await shop.sh(
      "box",
      `echo found $( (grep -Rsho 'SECRE[T]-[a-z]*' ~ ${shop.env.HOME} .; env | grep 'SECRE[T]-') | sort -u)`,
    ),
  };
}

test("links, scripts and imports are followed, and a data file is named instead", async () => {
  const shop = await openWith("claude", ({ env }) => ({
    ".claude/skills": "->../dotfiles/claude/skills",
    "dotfiles/claude/skills/tidy": "->../../tidy",
    "dotfiles/claude/skills/everything": `->${env.HOME}`,
    "dotfiles/tidy/SKILL.md": "skill\n",
    ".claude/settings.json": {
      hooks: hooksRunning('. ~/.secrets; "$HOME"/guards/one.sh', `sh ${env.HOME}/guards/two.sh`),
    },
    "guards/one.sh": "#!/bin/sh\n. ~/guards/common.sh\n",
    "guards/common.sh": "echo one\n",
    "guards/two.sh": "echo two\n",
    ".secrets": "SECRET-data",
    ".claude/CLAUDE.md": "See @style.md, and not `@~/.secrets`.",
    ".claude/style.md": "@~/notes/deep.md @CLAUDE.md",
    "notes/deep.md": "import\n",
    "notes/other.md": "SECRET-beside",
  }));
  const { sh, warnings, secrets } = await start(shop);
  expect(
    await sh(`cat ~/.claude/skills/tidy/SKILL.md ~/notes/deep.md; ~/guards/one.sh; sh ${shop.env.HOME}/guards/two.sh`),
  ).toBe("skill\nimport\none\ntwo");
  expect(secrets).toBe("found");
  expect(warnings).toContain("~/.secrets, which a PreToolUse hook names");
  expect(warnings).toContain("it holds much else");
});

test("Claude has its key, its memory and its MCP servers, and no other token", async () => {
  const shop = await openWith("claude", ({ project }) => ({
    ".claude/settings.json": {
      env: { ANTHROPIC_API_KEY: "own", LET_IN: "yes", GITHUB_TOKEN: "SECRET-env", ANTHROPIC_ADMIN_KEY: "SECRET-admin" },
      novelty: "SECRET-unknown",
    },
    ".claude/.credentials.json": {
      claudeAiOauth: { accessToken: "own" },
      mcpOAuth: { "tracker|1": { accessToken: "SECRET-oauth" } },
    },
    ".claude.json": {
      mcpServers: {
        plain: { command: "true", env: { TOKEN: "SECRET-server" } },
        granted: { type: "http", url: "https://granted.example/mcp", headers: { Authorization: "SECRET-header" } },
        remote: { type: "http", url: "https://other.example/mcp" },
        fetched: { command: "npx", args: ["-y", "server"] },
        argument: { command: "true", args: ["--api-key", "SECRET-argument"] },
        address: { type: "http", url: "https://granted.example/mcp?k=SECRET-address" },
      },
      projects: {
        [project]: { mcpServers: { local: { command: "true" } } },
        "/other": { mcpServers: { x: { command: "SECRET-project" } } },
      },
    },
    [`.claude/projects/${project.replace(/[^a-zA-Z0-9]/g, "-")}/memory/MEMORY.md`]: "remembered",
  }));
  const { sh, warnings, secrets } = await start(shop, {
    env: { ...shop.env, ANTHROPIC_ADMIN_KEY: "SECRET-variable" },
  });
  const state = JSON.parse(await sh("cat ~/.claude.json"));
  expect(Object.keys(state.mcpServers)).toEqual(["plain", "granted"]);
  expect(state.projects[await sh("pwd")].mcpServers).toEqual({ local: { command: "true" } });
  expect(JSON.parse(await sh("cat ~/.claude/settings.json"))).toEqual({
    env: { ANTHROPIC_API_KEY: "own", LET_IN: "yes" },
  });
  expect(JSON.parse(await sh("cat ~/.claude/.credentials.json"))).toEqual({ claudeAiOauth: { accessToken: "own" } });
  expect(await sh("cat ~/.claude/projects/$(pwd | sed 's/[^a-zA-Z0-9]/-/g')/memory/MEMORY.md")).toBe("remembered");
  expect(secrets).toBe("found");
  for (const name of ["GITHUB_TOKEN", "novelty", "tracker", "remote", "fetched", "argument", "address"])
    expect(warnings).toContain(name);
});

test("a local file comes into the clone only if git ignores it there", async () => {
  const shop = await openWith("claude", () => ({}), { files: { ".gitignore": "settings.local.json\n" } });
  writeFiles(shop.project, {
    ".claude/settings.local.json": JSON.stringify({ model: "opus", env: { TOKEN: "SECRET-local" } }),
    "CLAUDE.local.md": "not ignored",
  });
  const { sh, warnings, secrets } = await start(shop);
  expect(await sh("git status --porcelain; cat .claude/settings.local.json")).toBe('{"model":"opus","env":{}}');
  expect(secrets).toBe("found");
  expect(warnings).toContain("CLAUDE.local.md");
  await sh("rm -r .claude; acpmux new -n child");
  expect(await shop.sh("child", "ls -A")).not.toContain(".claude");
});

test("what an earlier sandbox wrote in the person's folder brings nothing in", async () => {
  const shop = await openWith("claude", () => ({ "private.md": "SECRET-imported" }));
  shop.handOver();
  await shop.worker("first", "echo @notes.md > CLAUDE.local.md; echo @~/private.md > notes.md", {
    sandbox: true,
    worktree: false,
  });
  expect(shop.file("notes.md")).toContain("private.md");
  writeFiles(shop.project, { "CLAUDE.local.md": "@notes.md" });
  expect((await start(shop)).secrets).toBe("found");
});

test("a broken settings file is named, since it may hold a guard", async () => {
  const shop = await openWith("claude", () => ({ ".claude/settings.json": '{\n"hooks": {' }));
  await expect(start(shop)).rejects.toThrow(/Fix ~\/.claude\/settings.json: .* line 2/);
});

test.each([
  [
    "codex",
    "~/.codex/.env",
    {
      ".codex/.env": "OPENAI_API_KEY=own-key\nOTHER=SECRET-env\n",
      ".codex/config.toml":
        'notify = ["sh", "~/tool.sh"]\n[mcp_servers.docs]\ncommand = "true"\nenv = { OTHER = "SECRET-server" }\n',
    },
  ],
  [
    "gemini",
    "~/.gemini/.env",
    {
      ".gemini/.env": "GEMINI_API_KEY=own-key\nOTHER=SECRET-env\n",
      ".gemini/settings.json": {
        hooks: hooksRunning("~/tool.sh"),
        mcpServers: { docs: { command: "true", env: { OTHER: "SECRET-server" } } },
      },
    },
  ],
  [
    "opencode",
    "~/.config/opencode/opencode.json",
    {
      ".key": "own-key\n",
      ".config/opencode/opencode.json": {
        provider: { mine: { options: { apiKey: "{file:~/.key}" } } },
        mcp: {
          docs: {
            type: "local",
            command: ["sh", "~/tool.sh"],
            environment: { OTHER: "{env:OTHER}", MORE: "SECRET-server" },
          },
        },
      },
    },
  ],
])("%s has its key and its scripts, and no other variable", async (family, keyFile, files) => {
  const shop = await openWith(family, () => ({ ...files, "tool.sh": "echo ran" }));
  const { sh, warnings, secrets } = await start(shop, { env: { ...shop.env, OTHER: "SECRET-variable" } });
  expect(await sh(`sh ~/tool.sh; grep -o own-key ${keyFile}`)).toBe("ran\nown-key");
  expect(secrets).toBe("found");
  expect(warnings).toMatch(/OTHER.* of the MCP server docs/);
});
