/** The settings files of pip and uv. */

import { parse as parseIni } from "ini";
import { parse as parseToml, stringify as writeToml } from "smol-toml";
import { isTable, type PersonsSettings, type Shape, type Table } from "./persons-settings.js";

export const PIP_SETTINGS = "(extra.)?index.url|no.index|find.links|trusted.host|(default.)?timeout|retries";
const PIP_SECTIONS = ["global", "install", "download", "wheel"];
const PIP: Shape = { [PIP_SECTIONS.join("|")]: { [PIP_SETTINGS]: "text", cert: "path" } };
const UV_SETTINGS =
  "(extra-)?index-url|no-index|find-links|index-strategy|allow-insecure-host|native-tls|system-certs|exclude-newer";
const UV: Shape = {
  [`${UV_SETTINGS}|python-install-mirror|python-downloads|python-preference`]: "text",
  index: { "name|url|default|explicit|format": "text" },
  pip: { [UV_SETTINGS]: "text" },
};

export function pythonFiles(person: PersonsSettings): Record<string, string> {
  const { PIP_CONFIG_FILE, UV_CONFIG_FILE } = person.env;
  const pip = [".pip/pip.conf", ".config/pip/pip.conf", ...(PIP_CONFIG_FILE ? [PIP_CONFIG_FILE] : [])].map((path) =>
    person.file(path, parsePipConf, PIP),
  );
  const sections = PIP_SECTIONS.map((section) => {
    const settings: Table = Object.assign({}, ...pip.map((file) => file[section]).filter(isTable));
    const lines = Object.entries(settings).map(([name, value]) => `${name} = ${value}\n`);
    return lines.length > 0 ? `[${section}]\n${lines.join("")}` : "";
  });
  return {
    ".config/pip/pip.conf": sections.join(""),
    ".config/uv/uv.toml": writeToml(person.file(UV_CONFIG_FILE || ".config/uv/uv.toml", parseToml, UV)),
  };
}

/** Python's dialect also has `name: value`, and values that go on in indented lines. Only a whole line is a comment. */
function parsePipConf(text: string): unknown {
  return parseIni(
    text
      .replace(/^[ \t]*[#;].*\n?/gm, "")
      .replace(/\n[ \t]+(?![ \t]|[\w-]+[ \t]*(=|: ))/g, " ")
      .replace(/^([ \t]*[\w-]+)[ \t]*:/gm, "$1=")
      .replace(/[#;]/g, "\\$&"),
  );
}
