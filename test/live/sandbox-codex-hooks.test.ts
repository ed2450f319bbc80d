import { createHash } from "node:crypto";
import { appendFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { initRepository, writeFiles } from "../support/git.js";
import { startLive } from "./support/live-daemon.js";

const command = "sh ~/guard.sh";
const HOOKS = JSON.stringify({ hooks: { PreToolUse: [{ hooks: [{ type: "command", command }] }] } });
const INLINE = `[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ntype = "command"\ncommand = "${command}"\n`;

/** What Codex writes when the person trusts that hook. It hashes the hook with its defaults, and with sorted keys. */
function trustOf(file: string): string {
  const hook = { event_name: "pre_tool_use", hooks: [{ async: false, command, timeout: 600, type: "command" }] };
  const hash = createHash("sha256").update(JSON.stringify(hook)).digest("hex");
  return `[hooks.state."${file}:pre_tool_use:0:0"]\ntrusted_hash = "sha256:${hash}"\n`;
}

/** Each puts the hook somewhere, and returns what the person's config.toml gains. */
const PLACES: Record<string, (home: string, project: string, env: Record<string, string>) => string> = {
  "hooks.json"(home) {
    writeFiles(home, { ".codex/hooks.json": HOOKS });
    return trustOf(join(home, ".codex/hooks.json"));
  },
  "config.toml": (home) => INLINE + trustOf(join(home, ".codex/config.toml")),
  "a CODEX_HOME that is a link"(home, _project, env) {
    renameSync(join(home, ".codex"), join(home, "dotfiles"));
    symlinkSync("dotfiles", join(home, ".codex"));
    env.CODEX_HOME = join(home, ".codex");
    writeFiles(home, { "dotfiles/hooks.json": HOOKS });
    return trustOf(join(home, "dotfiles/hooks.json"));
  },
  "the project, ignored"(_home, project) {
    writeFiles(project, { ".codex/hooks.json": HOOKS, ".git/info/exclude": ".codex\n" });
    return `[projects."${project}"]\ntrust_level = "trusted"\n${trustOf(join(project, ".codex/hooks.json"))}`;
  },
  "the project, committed"(_home, project) {
    initRepository(project, { ".codex/hooks.json": HOOKS });
    return `[projects."${project}"]\ntrust_level = "trusted"\n${trustOf(join(project, ".codex/hooks.json"))}`;
  },
};

test.each(Object.keys(PLACES))("Codex obeys a guard hook in %s, in a sandbox as outside", async (place) => {
  const live = await startLive({ sandboxed: true, unprivileged: ["codex"] });
  const env = { ...live.env };
  const { HOME } = env;
  initRepository(live.project, {});
  writeFiles(HOME, { "guard.sh": "echo the guard says no >&2; exit 2\n" });
  appendFileSync(join(HOME, ".codex/config.toml"), PLACES[place](HOME, live.project, env));
  live.handOver();
  for (const sandbox of [false, true]) {
    const name = sandbox ? "inside" : "outside";
    const role = live.model.role(name);
    await live.lead({ name, harness: "codex", sandbox, env, prompt: role.tag });
    expect(await role.calls({ run: "echo ran" }), name).toContain("the guard says no");
  }
});
