/** OpenCode's settings, put together as it does that itself. */

import { dirname, join } from "node:path";
import { isObject, type JsonObject } from "../../protocol/json.js";
import type { ReadFile, TrafficContext } from "../family.js";
import { OPENCODE_CONFIGS } from "../needs/opencode.js";
import { json } from "../needs/settings.js";
import { mergeSettings } from "../settings-variable.js";

/** Each file's settings with its `{env:…}` and `{file:…}` filled in. A later one wins. */
export function configLayers({ env, folders, read, readInProject }: TrafficContext): JsonObject[] {
  const filled = (text: string | undefined, folder: string, from: ReadFile) =>
    json(
      text
        ?.replace(/\{env:([^}]+)\}/g, (_, name: string) => env[name] ?? "")
        .replace(/\{file:([^}]+)\}/g, (_, path: string) =>
          JSON.stringify(from(/^[~/]/.test(path) ? path : join(folder, path))?.trim() ?? "").slice(1, -1),
        ),
    );
  const load = (from: ReadFile) => (path: string) => filled(from(path), dirname(path), from);
  const filesIn = (folder: string) => ["opencode.json", "opencode.jsonc"].map((name) => join(folder, name));
  const top = folders.findIndex((each) => readInProject(join(each, ".git/HEAD")) ?? readInProject(join(each, ".git")));
  const project = env.OPENCODE_DISABLE_PROJECT_CONFIG ? [] : folders.slice(0, top < 0 ? undefined : top + 1);
  const others = [
    ...(env.OPENCODE_CONFIG ? [env.OPENCODE_CONFIG] : []),
    ...[...project].reverse().flatMap(filesIn),
    ...[...project, "~"].flatMap((folder) => filesIn(join(folder, ".opencode"))),
    ...(env.OPENCODE_CONFIG_DIR ? filesIn(env.OPENCODE_CONFIG_DIR) : []),
  ];
  return [
    ...OPENCODE_CONFIGS.map(load(read)),
    ...others.map(load(readInProject)),
    filled(env.OPENCODE_CONFIG_CONTENT, ".", readInProject),
  ].filter(isObject);
}

export function merged(layers: JsonObject[]): JsonObject {
  return layers.reduce((all, layer) => mergeSettings(all, layer), {});
}
