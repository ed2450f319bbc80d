/** The versions that mise is to use. The rest of its file, such as `[env]`, is where people keep secrets. */

import { parse, stringify } from "smol-toml";
import { isTable, type PersonsSettings } from "./persons-settings.js";

export function miseFiles(person: PersonsSettings): Record<string, string> {
  const path = person.env.MISE_GLOBAL_CONFIG_FILE || ".config/mise/config.toml";
  const { tools } = person.file(path, versionsIn, { tools: { ".+": "text" } });
  return tools ? { ".config/mise/config.toml": stringify({ tools }) } : {};
}

/** A tool may be a table, whose options can hold variables too. */
function versionsIn(text: string): unknown {
  const { tools, ...rest } = parse(text);
  const versionOf = (tool: unknown): unknown =>
    Array.isArray(tool) ? tool.map(versionOf) : isTable(tool) ? tool.version : tool;
  const versions = Object.entries(isTable(tools) ? tools : {}).map(([name, tool]) => [name, versionOf(tool)]);
  return { ...rest, tools: Object.fromEntries(versions) };
}
