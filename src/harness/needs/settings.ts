/** Reads a harness's settings, and keeps the parts of them that a sandbox is known to need. */

import { parseEnv } from "node:util";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { AcpmuxError } from "../../protocol/errors.js";
import { dig, isObject, type JsonObject, listAt, textAt } from "../../protocol/json.js";
import { isListed } from "../../system/environment.js";
import type { Luggage } from "./luggage.js";

export const words = (text: string) => text.trim().split(/\s+/);
export const under = (folder: string, names: string) => words(names).map((name) => `${folder}/${name}`);
export const https = (...hosts: string[]) => hosts.map((host) => `https://${host}`);
export const json = (text: string | undefined): unknown => parse(text ?? "{}");
export const entriesAt = (value: unknown, ...path: string[]) => {
  const found = dig(value, ...path);
  return isObject(found) ? Object.entries(found) : [];
};
export const textsAt = (value: unknown, ...path: string[]) =>
  [dig(value, ...path)].flat().filter((each) => typeof each === "string");
export const pick = (value: unknown, keys: readonly string[]): JsonObject =>
  Object.fromEntries(entriesAt(value).filter(([key]) => isListed(key, keys)));

/** A broken file is refused, since the part that cannot be read may be a guard. */
export function settingsIn(text: string | undefined, file: string): JsonObject {
  const errors: ParseError[] = [];
  const settings: unknown = parse(text?.trim() ? text.replace(/^\uFEFF/, "") : "{}", errors, {
    allowTrailingComma: true,
  });
  const [first] = errors;
  if (!first && isObject(settings)) return settings;
  const fault = first
    ? `${printParseErrorCode(first.error)} on line ${text?.slice(0, first.offset).split("\n").length}`
    : "it must hold a JSON object";
  throw new AcpmuxError("config.invalid", `Fix ${file}: ${fault}.`);
}

/** `idle` are the settings that do nothing without a terminal, so that nobody misses them. */
export function knownSettings(
  luggage: Luggage,
  file: string,
  all: JsonObject,
  keys: Record<"needed" | "idle", string>,
) {
  const unknown = Object.keys(all).filter((key) => !isListed(key, words(`${keys.needed} ${keys.idle} $schema`)));
  if (unknown.length > 0) luggage.leaveOut(`${unknown.join(", ")} in ${file}`, "not known to be free of secrets");
  return pick(all, words(keys.needed));
}

/** A value that only names a variable, as `${TOKEN}` or `Bearer {env:TOKEN}` does, holds no secret itself. */
export function variableNamedBy(value: unknown): string | undefined {
  return /^(?:Bearer )?(?:\$\{?|\{env:)(\w+)\}?$/.exec(String(value))?.[1];
}

export function admittedVariables(luggage: Luggage, variables: unknown, where: string): JsonObject {
  const kept = entriesAt(variables).filter(([name, value]) => luggage.admits(variableNamedBy(value) ?? name));
  const others = entriesAt(variables).filter(([name]) => !kept.some(([each]) => each === name));
  if (others.length > 0)
    luggage.leaveOut(`${others.map(([name]) => name).join(", ")} of ${where}`, "not in sandbox.env");
  return Object.fromEntries(kept);
}

export const dotEnv = (text: string | undefined) => parseEnv(text ?? "") as Record<string, string>;

export function carryDotEnv(luggage: Luggage, path: string): void {
  const text = luggage.read(path);
  if (text === undefined) return;
  const kept = Object.entries(admittedVariables(luggage, dotEnv(text), `~/${path}`));
  const quoted = (value: string) => (value.includes("'") ? JSON.stringify(value) : `'${value}'`);
  luggage.write(path, kept.map(([name, value]) => `${name}=${quoted(String(value))}\n`).join(""));
}

/** Hooks by event, in the shape that Claude, Codex and Gemini share. Each is kept, as it may be a guard. */
export function carryHooks(luggage: Luggage, hooks: unknown): void {
  for (const [event] of entriesAt(hooks))
    for (const hook of listAt(hooks, event).flatMap((group) => listAt(group, "hooks"))) {
      if (!isObject(hook)) continue;
      const what = `a ${event} hook`;
      luggage.showScripts(textAt(hook, "command") ?? "", what);
      luggage.showScripts(textsAt(hook, "args"), what);
      for (const field of ["env", "headers"])
        if (hook[field]) hook[field] = admittedVariables(luggage, hook[field], what);
    }
}
