/** What a sandbox holds in place of a key. No provider takes it, and only its own gateway leads to a meter that does. */

import { createHash } from "node:crypto";

const STAND_IN = /acpmux-stand-in-[0-9a-f]{12}/g;
/** A shorter key, such as `ollama`, guards nothing, and may well be an ordinary word in a settings file. */
const SHORTEST_SECRET = 12;

export function standInFor(key: string): string {
  return `acpmux-stand-in-${createHash("sha256").update(key).digest("hex").slice(0, 12)}`;
}

export function withStandIns(text: string, keys: readonly string[]): string {
  const secrets = keys.filter((key) => key.length >= SHORTEST_SECRET).sort((one, other) => other.length - one.length);
  return secrets.reduce((masked, key) => masked.replaceAll(key, standInFor(key)), text);
}

export function environmentWithStandIns(env: Record<string, string>, keys: readonly string[]): Record<string, string> {
  const masked = (name: string, value: string) =>
    keys.includes(value) && /KEY|TOKEN/.test(name) ? standInFor(value) : withStandIns(value, keys);
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, masked(name, value)]));
}

/** A sandbox's files may hold the stand-in of a key that the person has replaced since. That gets the first key. */
export function withKeys(text: string, keys: readonly string[]): string {
  return text.replace(STAND_IN, (standIn) => keys.find((key) => standInFor(key) === standIn) ?? keys[0] ?? standIn);
}
