/** Where Claude sends its model requests. */

import { dig, textAt } from "../../protocol/json.js";
import type { ModelTraffic, Redirect, RedirectContext, TrafficContext } from "../family.js";
import { ANTHROPIC_API, CLAUDE_SIGN_IN } from "../needs/claude.js";
import { json, words } from "../needs/settings.js";
import { mergeSettings } from "../settings-variable.js";
import { headersIn, keysOf, signInOf } from "./keys.js";

const KEYS = words("ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN");
/** Each of these signs its requests for a cloud's own host, or takes no base URL. */
const OTHER_PROVIDERS = words("BEDROCK VERTEX FOUNDRY MANTLE ANTHROPIC_AWS ANTHROPIC_GOOGLE_CLOUD GATEWAY");
/** What an administrator has set wins over anything that a launch can give. */
const MANAGED = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"].map(
  (folder) => `${folder}/managed-settings.json`,
);

export function claudeTraffic({ env, read, readInProject }: TrafficContext): ModelTraffic | undefined {
  const variablesIn = (text: string | undefined) => dig(json(text), "env");
  const managed = MANAGED.map(read).map(variablesIn);
  const files = [
    readInProject(".claude/settings.local.json"),
    readInProject(".claude/settings.json"),
    read(".claude/settings.json"),
  ].map(variablesIn);
  const valuesOf = (name: string, layers = [...managed, ...files, env]) =>
    layers.flatMap((layer) => (dig(layer, name) === undefined ? [] : String(dig(layer, name))));
  const isOn = (name: string) => /^(1|true|yes|on)$/i.test(valuesOf(name)[0] ?? "");
  if (OTHER_PROVIDERS.some((name) => isOn(`CLAUDE_CODE_USE_${name}`))) return undefined;
  if (valuesOf("ANTHROPIC_UNIX_SOCKET")[0] || valuesOf("ANTHROPIC_BASE_URL", managed).length > 0) return undefined;

  const upstream = valuesOf("ANTHROPIC_BASE_URL")[0] || ANTHROPIC_API;
  const tokens = dig(json(read(CLAUDE_SIGN_IN)), "claudeAiOauth");
  const route = {
    ...{ name: "anthropic", upstream },
    ...keysOf(
      [...KEYS.map((name) => valuesOf(name)), textAt(json(read(".claude.json")), "primaryApiKey")],
      valuesOf("ANTHROPIC_CUSTOM_HEADERS").flatMap((text) => headersIn(text, /\r?\n/)),
    ),
    signIn: signInOf(textAt(tokens, "accessToken"), textAt(tokens, "refreshToken")),
  };
  const isAnthropic = URL.canParse(upstream) && new URL(upstream).origin === ANTHROPIC_API;
  return {
    routes: [route],
    redirect({ anthropic = "" }, launch) {
      const ours = {
        ANTHROPIC_BASE_URL: anthropic,
        // Under any other base URL, Claude goes without tool search, fine-grained tool streaming and several betas.
        ...(isAnthropic && { _CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL: "1" }),
      };
      const isOverridden = valuesOf("ANTHROPIC_BASE_URL", files).length > 0;
      return { env: ours, meta: isOverridden ? overSettings(ours, launch) : undefined };
    },
  };
}

/**
 * The `env` of a settings file beats the process's, and only the launch's own settings beat that. The adapter puts
 * those on a command line, where every user could read the meter's token, so they move to a file.
 */
function overSettings(
  variables: Record<string, string>,
  { env, meta, writeSettings }: RedirectContext,
): Redirect["meta"] {
  // With this variable the adapter passes settings of its own, which would take the file's place, hooks and all.
  if (env.CLAUDE_MODEL_CONFIG) return { claudeCode: { options: { settings: { env: variables } } } };
  const settings = mergeSettings(dig(meta, "claudeCode", "options", "settings"), { env: variables });
  return { claudeCode: { options: { settings: false, extraArgs: { settings: writeSettings(settings) } } } };
}
