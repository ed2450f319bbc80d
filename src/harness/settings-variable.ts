import { parse } from "jsonc-parser";
import { dig, isObject, type JsonObject } from "../protocol/json.js";

/** A harness's JSON settings variable, with ours laid over whatever the user has put there. */
export function withSettings(existing: string | undefined, ours: JsonObject): string {
  return JSON.stringify(merge(parse(existing ?? "{}"), ours));
}

function merge(theirs: unknown, ours: JsonObject): JsonObject {
  const laidOver = Object.entries(ours).map(([key, value]) => [
    key,
    isObject(value) ? merge(dig(theirs, key), value) : value,
  ]);
  return { ...(isObject(theirs) ? theirs : {}), ...Object.fromEntries(laidOver) };
}
