/** What OpenCode needs in a sandbox. */

import { dig, type JsonObject, listAt, textAt } from "../../protocol/json.js";
import type { Environment } from "../../system/home.js";
import type { ReadFile, SandboxNeeds } from "../family.js";
import type { Luggage } from "./luggage.js";
import { carryServers } from "./mcp-servers.js";
import { entriesAt, https, json, knownSettings, settingsIn, textsAt, under, words } from "./settings.js";

const FOLDER = ".config/opencode";
export const OPENCODE_CONFIGS = under(FOLDER, "config.json opencode.json opencode.jsonc");
const SETTINGS = {
  needed: `model small_model provider disabled_providers enabled_providers agent mode default_agent command permission tools
    instructions skills plugin mcp formatter lsp compaction watcher snapshot share username shell experimental`,
  idle: "theme tui keybinds layout autoupdate logLevel server",
};

interface Provider {
  /** The variables of its key, and of a base URL of the person's. */
  key?: string;
  urlVariable?: string;
  /** The base URL that all its models share. */
  url?: string;
  otherHosts?: string[];
}

export const OPENCODE_PROVIDERS: Record<string, Provider> = {
  opencode: { key: "OPENCODE_API_KEY", otherHosts: ["opencode.ai"] },
  anthropic: { key: "ANTHROPIC_API_KEY", urlVariable: "ANTHROPIC_BASE_URL", url: "https://api.anthropic.com/v1" },
  openai: {
    key: "OPENAI_API_KEY",
    urlVariable: "OPENAI_BASE_URL",
    url: "https://api.openai.com/v1",
    otherHosts: ["auth.openai.com", "chatgpt.com"],
  },
  google: { key: "GOOGLE_GENERATIVE_AI_API_KEY", url: "https://generativelanguage.googleapis.com/v1beta" },
  openrouter: { key: "OPENROUTER_API_KEY", url: "https://openrouter.ai/api/v1" },
  deepseek: { key: "DEEPSEEK_API_KEY", url: "https://api.deepseek.com" },
  groq: { key: "GROQ_API_KEY", url: "https://api.groq.com/openai/v1" },
  xai: { key: "XAI_API_KEY", url: "https://api.x.ai/v1" },
  "github-copilot": { otherHosts: ["api.githubcopilot.com"] },
};
export const OPENCODE_SIGN_IN = ".local/share/opencode/auth.json";

function configuredProviders(env: Environment, read: ReadFile): unknown[] {
  return [env.OPENCODE_CONFIG_CONTENT, ...OPENCODE_CONFIGS.map(read)].flatMap((text) =>
    entriesAt(json(text), "provider").map(([, provider]) => provider),
  );
}

export const OPENCODE_NEEDS: SandboxNeeds = {
  endpoints(env, read) {
    const configured = configuredProviders(env, read).flatMap(
      (provider) => textAt(provider, "options", "baseURL") ?? [],
    );
    const inUse = Object.entries(OPENCODE_PROVIDERS).filter(
      ([name, { key = "" }]) =>
        name === "opencode" ||
        env[key] ||
        dig(json(read(OPENCODE_SIGN_IN)), name) ||
        OPENCODE_CONFIGS.some((path) => dig(json(read(path)), "provider", name, "options", "apiKey")),
    );
    return [
      ...configured.map((url) => url.replace(/\{env:(\w+)\}/g, (_, name: string) => env[name] ?? "")),
      ...inUse.flatMap(([, { url, otherHosts = [] }]) => [url ?? [], https(...otherHosts)].flat()),
    ];
  },
  quiet: ["models.dev", "models.opencode.ai"],
  variables: (env, read) => [
    "OPENCODE_*",
    ...Object.values(OPENCODE_PROVIDERS).flatMap(({ key }) => key ?? []),
    ...(JSON.stringify(configuredProviders(env, read)).match(/(?<=\{env:)\w+/g) ?? []),
  ],
  env: Object.fromEntries(
    words("AUTOUPDATE LSP_DOWNLOAD MODELS_FETCH").map((what) => [`OPENCODE_DISABLE_${what}`, "true"]),
  ),
  shared: [
    ...under(FOLDER, "AGENTS.md node_modules"),
    ...under(FOLDER, "agent command plugin skill tool").flatMap((path) => [path, `${path}s`]),
    ...[".agents/skills", ".claude/skills", ".claude/CLAUDE.md", ".cache/opencode/models.json"],
  ],
  carry(luggage) {
    const copyOf = (file: string, folder: string) => (text: string) =>
      JSON.stringify(carrySettings(luggage, text, file, folder));
    for (const path of OPENCODE_CONFIGS) {
      const text = luggage.read(path);
      if (text !== undefined) luggage.write(path, copyOf(`~/${path}`, luggage.locate(FOLDER))(text));
    }
    for (const name of ["opencode.json", "opencode.jsonc"]) luggage.copyIgnored(name, copyOf(name, luggage.project));
    // With these it takes its plugin package to be installed, and does not call the registry whenever it starts.
    if (luggage.list(`${FOLDER}/node_modules`).length === 0) luggage.write(`${FOLDER}/node_modules/.keep`, "");
    luggage.write(
      `${FOLDER}/package-lock.json`,
      JSON.stringify({ packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } } }),
    );
    luggage.write(`${FOLDER}/package.json`, "{}");
  },
  signIn: OPENCODE_SIGN_IN,
};

function carrySettings(luggage: Luggage, text: string, file: string, folder: string): JsonObject {
  const config = knownSettings(luggage, file, settingsIn(text, file), SETTINGS);
  const located = (path: string) => (/^[~/]/.test(path) ? path : `${folder}/${path}`);
  if (config.mcp) config.mcp = carryServers(luggage, config.mcp);
  for (const path of [...textsAt(config, "instructions"), ...textsAt(config, "skills", "paths")])
    if (/^[~/]/.test(path)) luggage.show(path);
  for (const [name, tool] of [...entriesAt(config, "formatter"), ...entriesAt(config, "lsp")])
    luggage.showScripts(textsAt(tool, "command"), name);
  if (config.plugin)
    config.plugin = listAt(config, "plugin").filter((plugin) => {
      const name = String([plugin].flat()[0]).replace(/^file:\/\//, "");
      if (/^[./~]/.test(name)) luggage.show(located(name));
      else if (!luggage.reaches(luggage.registry("npm"))) {
        luggage.leaveOut(`the plugin ${name}`, "npm's registry is not granted");
        return false;
      }
      return true;
    });
  // OpenCode does not start if a `{file:…}` is missing, so each is filled in: a provider's key, or a prompt.
  const filled = Object.entries(config).map(([key, value]) => {
    const contentsOf = (_: string, path: string) => {
      const found = ["provider", "agent", "mode", "command"].includes(key) ? luggage.read(located(path)) : undefined;
      if (found === undefined)
        luggage.leaveOut(`${path}, which ${key} in ${file} names`, "it is missing, or may be a secret");
      return JSON.stringify(found?.trim() ?? "").slice(1, -1);
    };
    return [key, JSON.parse(JSON.stringify(value).replace(/\{file:([^}]+)\}/g, contentsOf))];
  });
  return Object.fromEntries(filled);
}
