import { parse } from "jsonc-parser";
import type { JsonObject } from "../protocol/json.js";
import { dig, isObject, listAt } from "../protocol/json.js";

/** A harness's JSON settings variable, with ours laid over whatever the user has put there. */
export function withSettings(existing: string | undefined, ours: JsonObject): string {
  return JSON.stringify(mergeSettings(parse(existing ?? "{}"), ours));
}

/** Objects are merged at every depth, and lists are joined. Where two other values meet, ours wins. */
export function mergeSettings(theirs: unknown, ours: JsonObject): JsonObject {
  const laidOver = Object.entries(ours).map(([key, value]) => {
    if (Array.isArray(value)) return [key, [...new Set([...listAt(theirs, key), ...value])]];
    return [key, isObject(value) ? mergeSettings(dig(theirs, key), value) : value];
  });
  return { ...(isObject(theirs) ? theirs : {}), ...Object.fromEntries(laidOver) };
}
