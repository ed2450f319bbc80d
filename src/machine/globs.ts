import { join, resolve } from "node:path";
import { asPathGlob } from "../authority/rules.js";
import { AcpmuxError } from "../protocol/errors.js";
import type { Environment } from "../system/home.js";
import { userHomeOf } from "../system/home.js";
import { type KnownPaths, withPaths } from "./known-paths.js";
import type { Machine } from "./machine.js";

/** A rule's glob as an absolute one, read from `folder`. With `followLinks`, its fixed start is its real path. */
export function absoluteGlob(
  paths: KnownPaths,
  glob: string,
  folder: string,
  env: Environment,
  followLinks: boolean,
): string {
  const end = glob.includes("*") ? glob.lastIndexOf("/", glob.indexOf("*")) + 1 : glob.length;
  const userHome = paths.real(userHomeOf(env)) ?? userHomeOf(env);
  const start = resolve(folder, glob.slice(0, end).replace(/^~(?=\/)/, userHome));
  return join((followLinks && paths.real(start)) || start, glob.slice(end));
}

/** An approve rule follows no link, so one that is written through a link would approve nothing. */
export async function assertNoLinkIn(
  machine: Machine,
  rules: readonly string[],
  folder: string,
  env: Environment,
): Promise<void> {
  for (const rule of rules) {
    const [, kind, glob] = /^(read|edit|delete|move|search):(.+)$/s.exec(rule) ?? [];
    if (!glob) continue;
    const spellings = (paths: KnownPaths) =>
      [false, true].map((follow) => absoluteGlob(paths, asPathGlob(glob), folder, env, follow));
    const [written, real] = await withPaths(machine, spellings, (found) => found);
    if (written !== real)
      throw new AcpmuxError(
        "request.invalid",
        `The rule ${rule} leads through a link, which an approve rule does not follow. Write ${kind}:${real}.`,
      );
  }
}
