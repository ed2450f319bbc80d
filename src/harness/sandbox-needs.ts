/** What each built-in harness needs in a sandbox. */

import { parse as parseJson } from "jsonc-parser";
import { parse as parseToml, stringify as toToml } from "smol-toml";
import { AcpmuxError, messageOf } from "../protocol/errors.js";
import type { JsonObject } from "../protocol/json.js";
import { dig, textAt } from "../protocol/json.js";
import type { Environment } from "../system/home.js";
import type { ReadFile, SandboxNeeds } from "./family.js";
import { mergeSettings } from "./settings-variable.js";

const under = (folder: string, names: string) => names.split(" ").map((name) => `${folder}/${name}`);
const json = (text: string | undefined): unknown => parseJson(text ?? "{}");
const https = (...hosts: string[]) => hosts.map((host) => `https://${host}`);

export const CLAUDE_NEEDS: SandboxNeeds = {
  endpoints(env, read) {
    const own = textAt(json(read(".claude/settings.json")), "env", "ANTHROPIC_BASE_URL") ?? env.ANTHROPIC_BASE_URL;
    return [
      own || "https://api.anthropic.com",
      ...(read(".claude/.credentials.json") ? https("platform.claude.com", "api.anthropic.com") : []),
    ];
  },
  quiet: ["api.anthropic.com", "statsig.anthropic.com", "mcp-proxy.anthropic.com", "downloads.claude.ai"],
  variables: () => [
    "ANTHROPIC_*",
    "CLAUDE_CODE_*",
    "MAX_THINKING_TOKENS",
    "BASH_DEFAULT_TIMEOUT_MS",
    "BASH_MAX_TIMEOUT_MS",
    "MCP_TIMEOUT",
  ],
  env: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
  shared: under(".claude", "CLAUDE.md rules skills agents commands hooks output-styles plugins"),
  copies(read) {
    // The rest of that file is the history and the MCP servers of the user's other projects.
    const account = ["oauthAccount", "primaryApiKey", "customApiKeyResponses", "hasCompletedOnboarding", "userID"];
    const state = json(read(".claude.json"));
    return {
      ".claude/settings.json": read(".claude/settings.json"),
      ".claude.json": JSON.stringify(Object.fromEntries(account.map((key) => [key, dig(state, key)]))),
    };
  },
  signIn: ".claude/.credentials.json",
};

function codexConfig(read: ReadFile): JsonObject {
  try {
    return parseToml(read(".codex/config.toml") ?? "");
  } catch (error) {
    throw new AcpmuxError("config.invalid", `Fix Codex's config.toml: ${messageOf(error).split("\n", 1)[0]}.`);
  }
}

function codexProvider(env: Environment, read: ReadFile): unknown {
  const config = mergeSettings(codexConfig(read), json(env.CODEX_CONFIG) as JsonObject);
  const name = textAt(config, "model_provider") ?? "openai";
  return dig(config, "model_providers", name) ?? { base_url: textAt(config, "openai_base_url") ?? env.OPENAI_BASE_URL };
}

export const CODEX_NEEDS: SandboxNeeds = {
  endpoints: (env, read) => [
    textAt(codexProvider(env, read), "base_url") || "https://api.openai.com",
    ...(read(".codex/auth.json") ? https("chatgpt.com", "auth.openai.com") : []),
  ],
  quiet: ["ab.chatgpt.com", "chatgpt.com"],
  variables: (env, read) => ["CODEX_*", "OPENAI_*", textAt(codexProvider(env, read), "env_key") ?? ""],
  shared: [...under(".codex", "AGENTS.md prompts rules"), ".agents/skills"],
  copies(read) {
    const { projects: _others, ...config } = codexConfig(read);
    // The two settings that are turned off here would call GitHub whenever Codex starts.
    return {
      ".codex/config.toml": toToml(
        mergeSettings(config, { check_for_update_on_startup: false, features: { plugins: false } }),
      ),
    };
  },
  signIn: ".codex/auth.json",
};

export const GEMINI_NEEDS: SandboxNeeds = {
  endpoints: (env, read) => [
    env.GOOGLE_GEMINI_BASE_URL || "https://generativelanguage.googleapis.com",
    ...(read(".gemini/oauth_creds.json") ? https("cloudcode-pa.googleapis.com", "oauth2.googleapis.com") : []),
  ],
  quiet: ["play.googleapis.com"],
  variables: () => [
    "GEMINI_*",
    "GOOGLE_API_KEY",
    "GOOGLE_GEMINI_*",
    "GOOGLE_GENAI_*",
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_CLOUD_LOCATION",
  ],
  shared: [...under(".gemini", "GEMINI.md policies commands skills agents extensions"), ".agents/skills"],
  copies: (read) =>
    Object.fromEntries(under(".gemini", "settings.json google_accounts.json").map((path) => [path, read(path)])),
  signIn: ".gemini/oauth_creds.json",
};

/** OpenCode's providers: the variable that holds each one's key, and its hosts. */
const PROVIDERS: Record<string, string[]> = {
  opencode: ["OPENCODE_API_KEY", "opencode.ai"],
  anthropic: ["ANTHROPIC_API_KEY", "api.anthropic.com"],
  openai: ["OPENAI_API_KEY", "api.openai.com", "auth.openai.com", "chatgpt.com"],
  google: ["GOOGLE_GENERATIVE_AI_API_KEY", "generativelanguage.googleapis.com"],
  openrouter: ["OPENROUTER_API_KEY", "openrouter.ai"],
  deepseek: ["DEEPSEEK_API_KEY", "api.deepseek.com"],
  groq: ["GROQ_API_KEY", "api.groq.com"],
  xai: ["XAI_API_KEY", "api.x.ai"],
  "github-copilot": ["", "api.githubcopilot.com"],
};
const OPENCODE_SIGN_IN = ".local/share/opencode/auth.json";

function opencodeConfigs(env: Environment, read: ReadFile): string[] {
  return [env.OPENCODE_CONFIG_CONTENT, ...under(".config/opencode", "opencode.json opencode.jsonc").map(read)].map(
    (text) => text ?? "{}",
  );
}

export const OPENCODE_NEEDS: SandboxNeeds = {
  endpoints(env, read) {
    const configured = opencodeConfigs(env, read).flatMap((text) => Object.values(dig(json(text), "provider") ?? {}));
    const inUse = Object.entries(PROVIDERS).filter(
      ([name, [key = ""]]) => name === "opencode" || env[key] || dig(json(read(OPENCODE_SIGN_IN)), name),
    );
    return [
      ...configured.flatMap((provider) => textAt(provider, "options", "baseURL") ?? []),
      ...inUse.flatMap(([, [, ...hosts]]) => https(...hosts)),
    ];
  },
  quiet: ["models.dev"],
  variables: (env, read) => [
    "OPENCODE_*",
    ...Object.values(PROVIDERS).map(([key = ""]) => key),
    ...(opencodeConfigs(env, read)
      .join()
      .match(/(?<=\{env:)\w+/g) ?? []),
  ],
  env: { OPENCODE_DISABLE_AUTOUPDATE: "true", OPENCODE_DISABLE_LSP_DOWNLOAD: "true" },
  shared: [
    ...under(".config/opencode", "opencode.json opencode.jsonc AGENTS.md node_modules package.json"),
    ...under(".config/opencode", "agent command plugin skill tool").flatMap((path) => [path, `${path}s`]),
    ".agents/skills",
  ],
  // With these it takes its plugin package to be installed, and does not call the registry whenever it starts.
  copies: () => ({
    ".config/opencode/node_modules/.keep": "",
    ".config/opencode/package-lock.json": JSON.stringify({
      packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } },
    }),
    ".config/opencode/package.json": "{}",
  }),
  signIn: OPENCODE_SIGN_IN,
};

export const GROK_NEEDS: SandboxNeeds = {
  endpoints: () => https("api.x.ai"),
  variables: () => ["GROK_*", "XAI_*"],
  shared: [],
};
export const CURSOR_NEEDS: SandboxNeeds = {
  endpoints: () => https("api2.cursor.sh"),
  variables: () => ["CURSOR_*"],
  shared: [],
};

/** For any other agent: `sandbox` in config.json gives it what it needs. */
export const NO_NEEDS: SandboxNeeds = { endpoints: () => [], variables: () => [], shared: [] };
