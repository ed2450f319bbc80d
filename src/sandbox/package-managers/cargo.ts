/** Cargo's settings file. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "smol-toml";
import type { PersonsSettings, Shape } from "./persons-settings.js";

const CARGO: Shape = {
  source: { ".+": { "replace-with|registry|git|branch|tag|rev": "text", "directory|local-registry": "path" } },
  registries: { ".+": { "index|protocol": "text" } },
  registry: { default: "text" },
  http: { "check-revoke|multiplexing|timeout|ssl-version": "text", cainfo: "path" },
  net: { "retry|offline|git-fetch-with-cli": "text" },
};

export function cargoFiles(person: PersonsSettings): Record<string, string> {
  const folder = person.locate(person.env.CARGO_HOME || ".cargo");
  const find = (name: string) => [name, `${name}.toml`].map((each) => join(folder, each)).find(existsSync);
  if (find("credentials")) person.dropCredential("cargo's credentials file");
  const config = find("config");
  return { ".cargo/config.toml": stringify(config ? person.file(config, parse, CARGO) : {}) };
}
