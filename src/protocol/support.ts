/** How a client learns, before it acts, whether a daemon knows everything that it is about to ask for. */

import { AcpmuxError } from "./errors.js";
import { dig, textAt } from "./json.js";
import type { Greeting } from "./methods/acp.js";

/** For each method, the names of some fields of its params. */
export type Support = Partial<Record<string, readonly string[]>>;

const AT_START = [
  "base",
  "sandbox",
  "rules",
  "budget",
  "effort",
  "retry",
  "fallback",
  "title",
  "review",
  "after",
  "land",
  "on",
];

/**
 * The fields that methods have gained since 0.1.0. A daemon ignores a field that it does not know, and would then
 * start an agent without the limits that were asked for. So every daemon sends this table in its greeting.
 */
export const ADDED_FIELDS: Support = {
  "_acpmux/start": AT_START,
  "_acpmux/dispatch": AT_START,
  "session/new": AT_START,
  "session/fork": AT_START,
  "_acpmux/import": ["fallback", "title", "review", "after", "land", "on"],
  "_acpmux/backlog": ["on"],
  "_acpmux/subsession/start": [
    "base",
    "sandbox",
    "budget",
    "effort",
    "fallback",
    "title",
    "review",
    "after",
    "land",
    "on",
  ],
  "_acpmux/subsession/wait": ["since"],
  "_acpmux/land": ["expect", "draft", "without", "review"],
  "_acpmux/diff": ["landed"],
  "_acpmux/subsession/land": ["expect"],
  "_acpmux/remove": ["force"],
  "_acpmux/send": ["literal", "retry", "now"],
  "_acpmux/subsession/send": ["now"],
  "_acpmux/subsession/stop": ["discard"],
  "_acpmux/set_rules": ["tree"],
  "_acpmux/search": ["offset"],
  "_acpmux/permission_respond": ["remember", "rules", "message"],
};

/** Throws if the daemon would ignore one of `params`. A daemon older than `ADDED_FIELDS` supports none of those. */
export function assertSupported(daemon: Greeting, method: string, params: unknown): void {
  if (method === "_acpmux/link/relay") {
    assertSupported(daemon, textAt(params, "method") ?? "", dig(params, "params"));
    return;
  }
  const given = (field: string) => dig(params, field) ?? dig(params, "_meta", "acpmux", field);
  const missing = ADDED_FIELDS[method]?.find(
    (field) => given(field) !== undefined && !daemon.supports?.[method]?.includes(field),
  );
  // A daemon without `supports` also refuses a config.json with newer keys, and goes on with the presets that it read before.
  const stalePreset = !daemon.supports && daemon.configProblem && given("preset") !== undefined;
  if (!missing && !stalePreset) return;
  throw new AcpmuxError(
    "daemon.unsupported",
    `The daemon (${daemon.version}) is too old for ${missing ? `"${missing}"` : "the presets in config.json"}, so nothing was done. ` +
      "With this version installed on its machine, `acpmux daemon stop` replaces it; no turn is lost.",
  );
}
