/** Where Codex sends its model requests. A project's config.toml cannot name a provider, so it is not read. */

import { dig, isObject, type JsonObject, textAt } from "../../protocol/json.js";
import type { ModelTraffic, TrafficContext } from "../family.js";
import { CODEX_SIGN_IN, providerOf } from "../needs/codex.js";
import { dotEnv, entriesAt, json } from "../needs/settings.js";
import { withSettings } from "../settings-variable.js";
import { keysOf, present, signatureOf, signInOf } from "./keys.js";

/** Codex uses the features of its own backend only under a base URL that ends in this. */
const BACKEND = "/backend-api/codex";

export function codexTraffic({ env, read }: TrafficContext): ModelTraffic | undefined {
  const { name, provider, all } = providerOf(env, read);
  // The other built-in providers, which are Bedrock and the local ones, take no base URL from the settings.
  if (!provider || dig(provider, "aws") || name.startsWith("amazon-bedrock")) return undefined;
  const fromFile = dotEnv(read(".codex/.env"));
  const valuesOf = (variable: unknown) => present(fromFile[String(variable)], env[String(variable)]);
  const secretsOf = (each: unknown, more: string[] = []) =>
    keysOf(
      [valuesOf(dig(each, "env_key")), dig(each, "experimental_bearer_token"), more],
      [
        ...entriesAt(each, "http_headers"),
        ...entriesAt(each, "env_http_headers").flatMap(([header, variable]) =>
          valuesOf(variable).map((value): [string, string] => [header, value]),
        ),
      ],
    );

  const auth = json(read(CODEX_SIGN_IN));
  const storedKey = textAt(auth, "OPENAI_API_KEY");
  const openAiKeys = present(storedKey, valuesOf("CODEX_API_KEY"), valuesOf("OPENAI_API_KEY"));
  const token = (field: string) => textAt(auth, "tokens", field);
  const signIn = signInOf(token("access_token"), token("refresh_token"), signatureOf(token("id_token")));
  const mode = textAt(auth, "auth_mode") ?? (storedKey ? "apikey" : signIn && "chatgpt");
  const usesOpenAiAuth = dig(provider, "requires_openai_auth") === true;
  const ownUrl = textAt(provider, "base_url");
  // The default host depends on the kind of sign-in, which a keyring does not tell.
  if (!ownUrl && usesOpenAiAuth && !mode && /keyring|auto/.test(textAt(all, "cli_auth_credentials_store") ?? ""))
    return undefined;

  const isChatGpt = usesOpenAiAuth && mode !== undefined && mode !== "apikey";
  const base = (ownUrl || (isChatGpt ? `https://chatgpt.com${BACKEND}` : "https://api.openai.com/v1")).replace(
    /\/+$/,
    "",
  );
  const ending = base.endsWith(BACKEND) ? BACKEND : "";
  return {
    routes: [
      {
        name: "openai",
        upstream: base.slice(0, base.length - ending.length),
        ...secretsOf(provider, usesOpenAiAuth ? openAiKeys : []),
        signIn: usesOpenAiAuth ? signIn : undefined,
      },
    ],
    otherKeys: [...openAiKeys, ...entriesAt(all, "model_providers").flatMap(([, each]) => secretsOf(each).keys)],
    otherTokens: present(signIn?.access, signIn?.others),
    redirect: ({ openai }, { env: { CODEX_CONFIG } }) => ({
      env: { CODEX_CONFIG: withSettings(CODEX_CONFIG, baseUrlSetting(name, openai + ending, json(CODEX_CONFIG))) },
    }),
  };
}

/**
 * The adapter copies a provider's table to a command line, where every user could read the meter's token, and leaves a
 * dotted key alone. Codex lays the two over each other in no fixed order, so a table that is there already is used.
 */
function baseUrlSetting(provider: string, url: string, given: unknown): JsonObject {
  if (provider === "openai") return { openai_base_url: url };
  return isObject(dig(given, "model_providers")) || provider.includes(".")
    ? { model_providers: { [provider]: { base_url: url } } }
    : { [`model_providers.${provider}.base_url`]: url };
}
