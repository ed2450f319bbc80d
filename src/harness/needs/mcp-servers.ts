/** The person's MCP servers that can run in a sandbox: without their tokens, and without asking for a host. */

import { basename } from "node:path";
import { dig, type JsonObject, textAt } from "../../protocol/json.js";
import type { Luggage } from "./luggage.js";
import { admittedVariables, entriesAt, pick, textsAt, variableNamedBy, words } from "./settings.js";

const FIELDS =
  words(`type command args cwd url httpUrl enabled disabled required trust description timeout startup_timeout_*
  tool_timeout_* includeTools excludeTools enabled_tools disabled_tools tools default_tools_approval_mode alwaysLoad
  env_vars env_http_headers bearer_token_env_var`);
const SECRET_NAME = /token|secret|passw|credential|api[-_]?key|auth(?!or\b)|\bkey\b|header/i;
/** A password or a query in an address, or a long run of letters and digits. */
const SECRET_VALUE =
  /:\/\/[^/\s]*@|:\/\/\S*\?|(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{20,}|\b[\da-f]{8}-[\da-f-]{27}\b|^(sk|xox.)-/i;
const FETCHERS: Record<string, "npm" | "pypi"> = {
  npx: "npm",
  bunx: "npm",
  pnpx: "npm",
  dlx: "npm",
  uvx: "pypi",
  pipx: "pypi",
};

export function carryServers(luggage: Luggage, servers: unknown): JsonObject {
  const kept = entriesAt(servers).flatMap(([name, server]) => {
    const what = `the MCP server ${name}`;
    const argv = [...textsAt(server, "command"), ...textsAt(server, "args")];
    const obstacle = obstacleTo(luggage, server, argv);
    const isOff = dig(server, "enabled") === false || dig(server, "disabled") === true;
    if (obstacle && !isOff) luggage.leaveOut(what, obstacle);
    if (obstacle) return [];
    luggage.showScripts(argv, what);
    const variables = Object.entries(pick(server, ["env", "environment", "headers", "http_headers"])).map(
      ([field, values]) => [field, admittedVariables(luggage, values, what)],
    );
    return [[name, { ...pick(server, FIELDS), ...Object.fromEntries(variables) }]];
  });
  return Object.fromEntries(kept);
}

function obstacleTo(luggage: Luggage, server: unknown, argv: string[]): string | undefined {
  const url = textAt(server, "url") ?? textAt(server, "httpUrl");
  if (url && SECRET_VALUE.test(url)) return "its address may hold a token";
  if (argv.some((word, index) => mayBeToken(word, argv[index - 1]))) return "its arguments may hold a token";
  if (["docker", "podman"].includes(basename(argv[0] ?? ""))) return "a sandbox runs no containers";
  const registries = argv
    .flatMap((word) => word.split(" "))
    .flatMap((word) => Object.entries(FETCHERS).find(([name]) => name === basename(word))?.[1] ?? []);
  const addresses = [
    url ?? [],
    argv.filter((word) => /^https?:\/\//.test(word)),
    registries.map(luggage.registry),
  ].flat();
  const closed = addresses.find((address) => !luggage.reaches(address));
  if (closed) return `${URL.canParse(closed) ? new URL(closed).host : "its host"} is not granted`;
  return undefined;
}

function mayBeToken(word: string, before = ""): boolean {
  const [, name = /^-[^=]*$/.test(before) ? before : "", value = word] =
    /(?:^|\s)([\w-]+)[=:](?!\/\/)\s*(.+)$/.exec(word) ?? [];
  if (variableNamedBy(value) || /^(~|\$HOME)?\/\S*$/.test(word)) return false;
  return SECRET_VALUE.test(word) || (SECRET_NAME.test(name) && !value.startsWith("-"));
}
