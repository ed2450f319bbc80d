/** Where Codex sends its model requests. A project's config.toml cannot name a provider, so it is not read. */

import { withTokenInHeader } from "../../meter/token-header.js";
import { dig, type JsonObject, textAt } from "../../protocol/json.js";
import type { ModelTraffic, TrafficContext } from "../family.js";
import { CODEX_SIGN_IN, providerOf } from "../needs/codex.js";
import { dotEnv, entriesAt, json } from "../needs/settings.js";
import { withSettings } from "../settings-variable.js";
import { keysOf, present, signatureOf, signInOf } from "./keys.js";

/** Codex uses the features of its own backend only under a base URL that ends in this. */
const BACKEND = "/backend-api/codex";

const PERSONAL_PLAN = /^(free|go|plus|pro)/;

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
  // A company's workspace may be served from one region, and Codex follows that only under its own base URL.
  if (isChatGpt && !ownUrl && !PERSONAL_PLAN.test(planIn(token("id_token")))) return undefined;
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
        // Codex starts no turn until it has asked ChatGPT about its workspace, which ignores the base URL.
        isAlsoCalledDirectly: isChatGpt && !ownUrl,
      },
    ],
    needsTitle: name === "openai",
    otherKeys: [...openAiKeys, ...entriesAt(all, "model_providers").flatMap(([, each]) => secretsOf(each).keys)],
    otherTokens: present(signIn?.access, signIn?.others),
    redirect: ({ openai = "" }, { env: { CODEX_CONFIG } }) => ({
      env: { CODEX_CONFIG: withSettings(CODEX_CONFIG, baseUrlSetting(name, openai, ending)) },
    }),
  };
}

function planIn(idToken = ""): string {
  const claims = json(Buffer.from(idToken.split(".")[1] ?? "", "base64url").toString());
  return textAt(claims, "https://api.openai.com/auth", "chatgpt_plan_type") ?? "";
}

/**
 * The adapter asks for a conversation's title with none of these settings, unless they choose a provider and hold its
 * table. It then puts the table on Codex's command line, all but its headers. The built-in provider can have no table.
 */
function baseUrlSetting(provider: string, baseUrl: string, ending: string): JsonObject {
  if (provider === "openai") return { openai_base_url: baseUrl + ending };
  const { url, headers } = withTokenInHeader(baseUrl);
  return {
    // A dot would divide the name on that command line.
    ...(!provider.includes(".") && { model_provider: provider }),
    model_providers: { [provider]: { base_url: url + ending, http_headers: headers } },
  };
}
