/** Where Gemini sends its model requests. */

import { join } from "node:path";
import { dig, textAt } from "../../protocol/json.js";
import type { ModelTraffic, TrafficContext } from "../family.js";
import { CODE_ASSIST_API, GEMINI_API, GEMINI_SIGN_IN } from "../needs/gemini.js";
import { dotEnv, json } from "../needs/settings.js";
import { headersIn, keysOf, present, signatureOf, signInOf } from "./keys.js";

const API_KEY = "gemini-api-key";
const BY_KEY = { variable: "GEMINI_API_KEY", urlVariable: "GOOGLE_GEMINI_BASE_URL", url: GEMINI_API };
/** For each kind of sign-in, the variables of its key and its base URL, and its default. */
const SIGN_INS: Record<string, { variable?: string; urlVariable: string; url: string }> = {
  [API_KEY]: BY_KEY,
  gateway: BY_KEY,
  "oauth-personal": { urlVariable: "CODE_ASSIST_ENDPOINT", url: CODE_ASSIST_API },
  "vertex-ai": {
    variable: "GOOGLE_API_KEY",
    urlVariable: "GOOGLE_VERTEX_BASE_URL",
    url: "https://aiplatform.googleapis.com",
  },
};

export function geminiTraffic(context: TrafficContext): ModelTraffic | undefined {
  const { env, read, readInProject } = context;
  const defaults = json(read(env.GEMINI_CLI_SYSTEM_DEFAULTS_PATH ?? "/etc/gemini-cli/system-defaults.json"));
  const layers = [
    json(read(env.GEMINI_CLI_SYSTEM_SETTINGS_PATH ?? "/etc/gemini-cli/settings.json")),
    json(readInProject(".gemini/settings.json")),
    json(read(".gemini/settings.json")),
    defaults,
  ];
  const setting = (...path: string[]) => layers.map((layer) => dig(layer, ...path)).find((each) => each !== undefined);
  const fromFile = dotEnv(nearestDotEnv(context, setting("advanced", "ignoreLocalEnv") === true));
  const variables = { ...fromFile, ...env };
  const [chosen] = present(setting("security", "auth", "selectedType"));
  const type = chosen ?? (variables.GOOGLE_GEMINI_BASE_URL ? "gateway" : API_KEY);
  // With no sign-in chosen, a base URL makes Gemini take it for a gateway, which gets older models. Only a sandbox,
  // whose key must be kept from it, is worth that.
  if (!chosen && type === API_KEY && context.folders.length > 0) return undefined;
  const kind = SIGN_INS[type];
  // With a location and no key, Vertex takes Google's default credentials, and a host for each region.
  if (!kind || (type === "vertex-ai" && (!variables.GOOGLE_API_KEY || variables.GOOGLE_CLOUD_LOCATION)))
    return undefined;

  const valuesOf = (name = "") => present(env[name], fromFile[name]);
  const stored = json(read(GEMINI_SIGN_IN));
  const token = (field: string) => textAt(stored, field);
  const signIn = signInOf(token("access_token"), token("refresh_token"), signatureOf(token("id_token")));
  const headers = valuesOf("GEMINI_CLI_CUSTOM_HEADERS").flatMap((text) => headersIn(text, /,(?=\s*[^,:]+:)/));
  return {
    routes: [
      {
        name: "google",
        upstream: variables[kind.urlVariable] || kind.url,
        ...keysOf(valuesOf(kind.variable), headers),
        signIn: kind.variable ? undefined : signIn,
      },
    ],
    otherKeys: [...valuesOf("GEMINI_API_KEY"), ...valuesOf("GOOGLE_API_KEY")],
    otherTokens: present(signIn?.access, signIn?.others),
    redirect: ({ google = "" }) => ({ env: { [kind.urlVariable]: google } }),
  };
}

/** Gemini loads only the first such file that it finds, from its folder upwards and then in the home. */
function nearestDotEnv({ folders, read, readInProject }: TrafficContext, ignoresLocal: boolean): string | undefined {
  const names = ignoresLocal ? [".gemini/.env"] : [".gemini/.env", ".env"];
  const inProject = folders.flatMap((folder) => names.map((name) => readInProject(join(folder, name))));
  return inProject.find((text) => text !== undefined) ?? read(".gemini/.env") ?? readInProject("~/.env");
}
