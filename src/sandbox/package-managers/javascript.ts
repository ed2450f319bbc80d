/** The settings files of npm, pnpm and both kinds of Yarn. */

import { dirname, join } from "node:path";
import { parse as parseIni, stringify as writeIni } from "ini";
import { parse as parseYaml } from "yaml";
import { findProgram } from "../../system/programs.js";
import { PROXY_URL } from "../plan.js";
import type { PersonsSettings, Shape } from "./persons-settings.js";

export const NPM_SETTINGS =
  "registry|@[^:]+:registry|ca|strict.ssl|replace.registry.host|omit.lockfile.registry.resolved|legacy.peer.deps|" +
  "ignore.scripts|save.exact|save.prefix|engine.strict|audit|fund|min(imum)?.release.age|node.linker";
const NPMRC: Shape = { [NPM_SETTINGS]: "text", cafile: "path" };
const YARNRC_YML: Shape = {
  "npmRegistryServer|unsafeHttpWhitelist|enableStrictSsl|enableScripts|npmMinimalAgeGate|nodeLinker": "text",
  "(httpsC|c)aFilePath": "path",
  npmScopes: { ".+": { npmRegistryServer: "text" } },
};

export function javascriptFiles(person: PersonsSettings, cache: string): Record<string, string> {
  const { env } = person;
  const node = findProgram("node", env, "/");
  const npm = [
    env.npm_config_globalconfig || env.NPM_CONFIG_GLOBALCONFIG || (node && join(dirname(node), "../etc/npmrc")),
    env.npm_config_userconfig || env.NPM_CONFIG_USERCONFIG || ".npmrc",
  ].map((path) => (path ? person.file(path, parseIni, NPMRC) : {}));
  const pnpm = {
    ...person.file(".config/pnpm/rc", parseIni, NPMRC),
    "store-dir": join(cache, "pnpm-store"),
    "cache-dir": join(cache, "pnpm"),
  };
  const classicYarn = {
    ...person.file(".yarnrc", parseYarnrc, NPMRC),
    "cache-folder": join(cache, "yarn-classic"),
    "disable-self-update-check": true,
    // Yarn 1 corrupts a cache that two installs fill at once.
    "--install.mutex": `file:${join(cache, "yarn-classic.lock")}`,
  };
  const yarn = {
    ...person.file(".yarnrc.yml", (text) => parseYaml(text, { logLevel: "error" }), YARNRC_YML),
    globalFolder: join(cache, "yarn"),
    enableTelemetry: false,
    httpProxy: PROXY_URL,
    httpsProxy: PROXY_URL,
  };
  return {
    ".npmrc": writeIni(Object.assign({}, ...npm)),
    ".config/pnpm/rc": writeIni(pnpm),
    ".yarnrc": Object.entries(classicYarn)
      .map(([name, value]) => `${JSON.stringify(name)} ${JSON.stringify(value)}\n`)
      .join(""),
    ".yarnrc.yml": JSON.stringify(yarn, null, 2),
  };
}

/** Yarn 1's file is npm's with a space in place of the equals sign. */
function parseYarnrc(text: string): unknown {
  return parseIni(text.replace(/^("[^"]*"|\S+)[ \t]+/gm, "$1="));
}
