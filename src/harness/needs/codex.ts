/** What Codex needs in a sandbox. */

import { join } from "node:path";
import { parse as parseToml, stringify as toToml } from "smol-toml";
import { AcpmuxError, messageOf } from "../../protocol/errors.js";
import { dig, isObject, type JsonObject, textAt } from "../../protocol/json.js";
import type { Environment } from "../../system/home.js";
import type { ReadFile, SandboxNeeds } from "../family.js";
import { mergeSettings } from "../settings-variable.js";
import type { Luggage } from "./luggage.js";
import { carryServers } from "./mcp-servers.js";
import {
  admittedVariables,
  carryDotEnv,
  carryHooks,
  entriesAt,
  https,
  json,
  knownSettings,
  pick,
  settingsIn,
  textsAt,
  under,
} from "./settings.js";

export const CODEX_SIGN_IN = ".codex/auth.json";

const SETTINGS = {
  needed: `model model_* review_model openai_base_url chatgpt_base_url oss_provider service_tier personality profile profiles
    approval* sandbox_* default_permissions permissions instructions developer_instructions compact_prompt project_doc_*
    project_root_markers plan_mode_* features tools tool_* web_search agents skills memories hooks notify mcp_servers
    shell_environment_policy allow_login_shell forced_* preferred_auth_method analytics feedback history`,
  idle: `projects tui notice file_opener hide_* show_* windows* check_for_update_on_startup disable_paste_burst suppress_*
    cli_auth_credentials_store mcp_oauth_*`,
};
/** Each of these would call GitHub whenever Codex starts. */
const QUIET = { check_for_update_on_startup: false, features: { plugins: false } };

function tomlIn(text: string | undefined): JsonObject {
  try {
    return parseToml(text ?? "");
  } catch (error) {
    throw new AcpmuxError("config.invalid", `Fix Codex's config.toml: ${messageOf(error).split("\n", 1)[0]}.`);
  }
}

/** The provider in use, among `all` the settings. Codex ignores OPENAI_BASE_URL. */
export function providerOf(env: Environment, read: ReadFile): { name: string; provider: unknown; all: JsonObject } {
  const all = mergeSettings(tomlIn(read(".codex/config.toml")), json(env.CODEX_CONFIG) as JsonObject);
  const ofProfile = textAt(all, "profiles", textAt(all, "profile") ?? "", "model_provider");
  const name = env.MODEL_PROVIDER || (ofProfile ?? textAt(all, "model_provider") ?? "openai");
  const builtIn = { base_url: textAt(all, "openai_base_url"), requires_openai_auth: true };
  return { name, provider: name === "openai" ? builtIn : dig(all, "model_providers", name), all };
}

export const CODEX_NEEDS: SandboxNeeds = {
  endpoints: (env, read) => [
    textAt(providerOf(env, read).provider, "base_url") || "https://api.openai.com",
    ...(read(CODEX_SIGN_IN) ? https("chatgpt.com", "auth.openai.com") : []),
  ],
  quiet: ["ab.chatgpt.com", "chatgpt.com"],
  variables(env, read) {
    const { provider } = providerOf(env, read);
    const inHeaders = entriesAt(provider, "env_http_headers").map(([, name]) => String(name));
    return ["CODEX_*", "OPENAI_*", "MODEL_PROVIDER", ...textsAt(provider, "env_key"), ...inHeaders];
  },
  shared: [...under(".codex", "AGENTS.md AGENTS.override.md prompts rules agents hooks"), ".agents/skills"],
  carry(luggage) {
    const { project, root } = luggage;
    const all = tomlIn(luggage.read(".codex/config.toml"));
    const projects = { [root]: pick(dig(all, "projects", project), ["trust_level"]) };
    const config = carrySettings(luggage, all, "~/.codex/config.toml");
    luggage.write(".codex/config.toml", toToml(mergeSettings(config, { ...QUIET, projects })));
    luggage.copyIgnored(".codex/config.toml", (text) =>
      toToml(carrySettings(luggage, tomlIn(text), ".codex/config.toml")),
    );
    luggage.copyIgnored("AGENTS.override.md");

    const withHooks = (text: string) => {
      const file = settingsIn(text, "Codex's hooks.json");
      carryHooks(luggage, file.hooks);
      return JSON.stringify(file);
    };
    const hooks = luggage.read(".codex/hooks.json");
    if (hooks) luggage.write(".codex/hooks.json", withHooks(hooks));
    luggage.copyIgnored(".codex/hooks.json", withHooks);
    // Codex writes its own skills to `.system`, so the folder itself must be the sandbox's.
    for (const name of luggage.list(".codex/skills")) if (name !== ".system") luggage.share(`.codex/skills/${name}`);
    carryDotEnv(luggage, ".codex/.env");
    if (/keyring|auto/.test(textAt(all, "cli_auth_credentials_store") ?? "") && !luggage.read(CODEX_SIGN_IN))
      luggage.leaveOut("Codex's sign-in", 'a keyring cannot come in: set cli_auth_credentials_store to "file"');
    if (entriesAt(all, "plugins").length > 0) luggage.leaveOut("Codex's plugins", "they call GitHub at every start");
  },
  signIn: CODEX_SIGN_IN,
};

function carrySettings(luggage: Luggage, all: JsonObject, file: string): JsonObject {
  const config = knownSettings(luggage, file, all, SETTINGS);
  const { hooks, shell_environment_policy: shell } = config;
  if (config.mcp_servers) config.mcp_servers = carryServers(luggage, config.mcp_servers);
  if (isObject(shell) && shell.set) shell.set = admittedVariables(luggage, shell.set, file);
  if (config.profiles)
    config.profiles = Object.fromEntries(
      entriesAt(config, "profiles").map(([name, profile]) => [
        name,
        carrySettings(luggage, pick(profile, ["*"]), file),
      ]),
    );
  luggage.showScripts(textsAt(config, "notify"), "Codex's notify");
  for (const [name, provider] of entriesAt(config, "model_providers"))
    luggage.showScripts(
      [...textsAt(provider, "auth", "command"), ...textsAt(provider, "auth", "args")],
      `the provider ${name}`,
    );
  for (const key of ["model_instructions_file", "model_catalog_json"])
    for (const path of textsAt(config, key)) luggage.show(/^[~/]/.test(path) ? path : luggage.locate(`.codex/${path}`));
  carryHooks(luggage, hooks);
  if (isObject(hooks) && hooks.state) {
    // Codex runs only the hooks that the person has trusted, and it keeps that trust under the path of their file.
    // It follows the links in CODEX_HOME, but not those in the default folder.
    const moved = (key: string) => {
      const own = [luggage.locate(".codex"), luggage.locateReal(".codex")].find((each) => key.startsWith(`${each}/`));
      return own
        ? join(luggage.home, ".codex") + key.slice(own.length)
        : key.replace(join(luggage.project, ".codex/"), join(luggage.root, ".codex/"));
    };
    hooks.state = Object.fromEntries(entriesAt(hooks, "state").map(([key, trust]) => [moved(key), trust]));
  }
  return config;
}
