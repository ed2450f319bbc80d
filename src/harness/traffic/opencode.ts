/** Where OpenCode sends its model requests: each provider has a route of its own. */

import type { Price } from "../../meter/prices.js";
import { dig, textAt } from "../../protocol/json.js";
import type { Environment } from "../../system/home.js";
import type { ModelRoute, ModelTraffic, TrafficContext } from "../family.js";
import { OPENCODE_PROVIDERS, OPENCODE_SIGN_IN } from "../needs/opencode.js";
import { entriesAt, json, textsAt } from "../needs/settings.js";
import { withSettings } from "../settings-variable.js";
import { keysOf, present } from "./keys.js";
import { configLayers, merged } from "./opencode-config.js";

/** The packages that speak Messages, Responses, Chat Completions or Gemini's API, under one base URL. */
const READABLE_PACKAGE =
  /^(@ai-sdk\/(anthropic|openai|openai-compatible|google|groq|xai|mistral|cerebras|togetherai)|@openrouter\/ai-sdk-provider)$/;
/** Providers of OpenCode's catalogue that have another API, or that sign or address their requests themselves. */
const UNREADABLE_PROVIDER = /^(amazon-bedrock|google-vertex|azure|cohere|github-copilot|gitlab|sap-|cloudflare|vercel)/;

export function opencodeTraffic(context: TrafficContext): ModelTraffic {
  const { env, read } = context;
  const layers = configLayers(context);
  const config = merged(layers);
  const auth = json(env.OPENCODE_AUTH_CONTENT ?? read(OPENCODE_SIGN_IN));
  const signedIn = entriesAt(auth);
  const names = present(
    Object.keys(OPENCODE_PROVIDERS),
    entriesAt(config, "provider").map(([name]) => name),
  );
  const carried = names.flatMap((name) => {
    const provider = dig(config, "provider", name);
    const variables = present(textsAt(provider, "env"), OPENCODE_PROVIDERS[name]?.key);
    // A key that a later file overrides is still in the sandbox's copy of the earlier one.
    const versions = layers.map((layer) => dig(layer, "provider", name)).reverse();
    const keys = keysOf(
      [
        ...versions.flatMap((each) => [textAt(each, "options", "apiKey"), textAt(each, "options", "authToken")]),
        textAt(auth, name, "key"),
        variables.map((variable) => env[variable]),
      ],
      versions.flatMap((each) => [
        ...entriesAt(each, "options", "headers"),
        ...entriesAt(each, "models").flatMap(([, model]) => entriesAt(model, "headers")),
      ]),
    );
    // A provider that the settings name is offered, so one that the person does not use must stay out of them.
    const isInUse = provider !== undefined || keys.keys.length > 0;
    // The plugin behind a subscription sends to a host of its own, whatever the base URL.
    const hasPlugin = (textAt(auth, name, "type") ?? "api") !== "api";
    const upstream = isInUse && !hasPlugin && isReadable(name, provider) && upstreamOf(name, provider, env);
    const route: ModelRoute = { name: encodeURIComponent(name), upstream: upstream || "", ...keys };
    return upstream ? [{ name, provider, route }] : [];
  });
  return {
    routes: carried.map(({ route }) => route),
    otherTokens: signedIn.flatMap(([, entry]) =>
      present(["access", "refresh", "key", "token"].map((field) => dig(entry, field))),
    ),
    prices: Object.fromEntries(carried.flatMap(({ provider }) => pricesOf(provider))),
    carries(model) {
      const named = model ?? textAt(config, "model");
      return named === undefined || carried.some(({ name }) => named.startsWith(`${name}/`));
    },
    redirect(urls, { env: { OPENCODE_CONFIG_CONTENT } }) {
      const entries = carried.map(({ name, route }) => [name, { options: { baseURL: urls[route.name] } }]);
      const provider = Object.fromEntries(entries);
      return { env: { OPENCODE_CONFIG_CONTENT: withSettings(OPENCODE_CONFIG_CONTENT, { provider }) } };
    },
  };
}

function isReadable(name: string, provider: unknown): boolean {
  const ofModels = entriesAt(provider, "models").map(([, model]) => dig(model, "provider", "npm"));
  if (!textAt(provider, "npm") && UNREADABLE_PROVIDER.test(name)) return false;
  return present(dig(provider, "npm"), ofModels).every((each) => READABLE_PACKAGE.test(each));
}

/** Undefined where it is not known, or where the provider's models have one each. */
function upstreamOf(name: string, provider: unknown, env: Environment): string | undefined {
  const { url, urlVariable = "" } = OPENCODE_PROVIDERS[name] ?? {};
  const hasMany = entriesAt(provider, "models").some(([, model]) => dig(model, "provider", "api"));
  const shared = hasMany ? undefined : textAt(provider, "api") || env[urlVariable] || url;
  const found = (textAt(provider, "options", "baseURL") || shared)?.replace(
    /\$\{(\w+)\}/g,
    (whole, variable: string) => env[variable] ?? whole,
  );
  return found && URL.canParse(found) && !found.includes("${") ? found : undefined;
}

function pricesOf(provider: unknown): [string, Price][] {
  return entriesAt(provider, "models").flatMap(([name, model]) => {
    const [input, output, cached] = ["input", "output", "cache_read"].map((field) => dig(model, "cost", field));
    if (typeof input !== "number" || typeof output !== "number") return [];
    return [[textAt(model, "id") ?? name, { input, output, ...(typeof cached === "number" && { cached }) }]];
  });
}
