/** What Gemini needs in a sandbox. */

import { join } from "node:path";
import { dig, type JsonObject, textAt } from "../../protocol/json.js";
import type { SandboxNeeds } from "../family.js";
import type { Luggage } from "./luggage.js";
import { carryServers } from "./mcp-servers.js";
import {
  carryDotEnv,
  carryHooks,
  dotEnv,
  https,
  json,
  knownSettings,
  settingsIn,
  textsAt,
  under,
  words,
} from "./settings.js";

export const GEMINI_API = "https://generativelanguage.googleapis.com";
export const CODE_ASSIST_API = "https://cloudcode-pa.googleapis.com";
export const GEMINI_SIGN_IN = ".gemini/oauth_creds.json";

const SETTINGS = {
  needed: `general model modelConfigs context tools mcp mcpServers security privacy advanced experimental hooks hooksConfig
    skills agents extensions output admin billing policyPaths useWriteTodos selectedAuthType contextFileName`,
  idle: "ui ide theme",
};

export const GEMINI_NEEDS: SandboxNeeds = {
  endpoints: (env, read) => [
    env.GOOGLE_GEMINI_BASE_URL || dotEnv(read(".gemini/.env")).GOOGLE_GEMINI_BASE_URL || GEMINI_API,
    ...(read(GEMINI_SIGN_IN) ? [CODE_ASSIST_API, ...https("oauth2.googleapis.com")] : []),
  ],
  quiet: ["play.googleapis.com"],
  variables: () =>
    words("GEMINI_* GOOGLE_API_KEY GOOGLE_GEMINI_* GOOGLE_GENAI_* GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION"),
  shared: [...under(".gemini", "GEMINI.md policies commands skills agents extensions hooks"), ".agents/skills"],
  carry(luggage) {
    const settings = carrySettings(luggage, luggage.read(".gemini/settings.json"), "~/.gemini/settings.json");
    luggage.write(".gemini/settings.json", JSON.stringify(settings));
    luggage.copyIgnored(".gemini/settings.json", (text) =>
      JSON.stringify(carrySettings(luggage, text, ".gemini/settings.json")),
    );
    carryHooks(luggage, dig(json(luggage.read(join(luggage.project, ".gemini/settings.json"))), "hooks"));
    const accounts = luggage.read(".gemini/google_accounts.json");
    if (accounts) luggage.write(".gemini/google_accounts.json", accounts);
    carryDotEnv(luggage, ".gemini/.env");
    for (const name of new Set(["GEMINI.md", ...textsAt(settings, "context", "fileName")])) {
      luggage.share(`.gemini/${name}`);
      luggage.showImports(`.gemini/${name}`);
    }
    if (textAt(settings, "security", "auth", "selectedType") === "oauth-personal" && !luggage.read(GEMINI_SIGN_IN))
      luggage.leaveOut("Gemini's sign-in", "a keyring cannot come in: set GEMINI_API_KEY");
  },
  signIn: GEMINI_SIGN_IN,
};

function carrySettings(luggage: Luggage, text: string | undefined, file: string): JsonObject {
  const settings = knownSettings(luggage, file, settingsIn(text, file), SETTINGS);
  carryHooks(luggage, settings.hooks);
  for (const key of ["discoveryCommand", "callCommand"])
    luggage.showScripts(textAt(settings, "tools", key) ?? "", `tools.${key}`);
  for (const path of textsAt(settings, "policyPaths")) luggage.show(path);
  return { ...settings, mcpServers: carryServers(luggage, settings.mcpServers) };
}
