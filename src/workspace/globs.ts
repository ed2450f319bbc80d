import { join, resolve } from "node:path";
import { asPathGlob } from "../authority/rules.js";
import { AcpmuxError } from "../protocol/errors.js";
import type { Environment } from "../system/home.js";
import { userHomeOf } from "../system/home.js";
import { realLocation } from "./folders.js";

/** A rule's glob as an absolute one, read from `folder`. With `followLinks`, its fixed start is its real path. */
export function absoluteGlob(glob: string, folder: string, env: Environment, followLinks: boolean): string {
  const end = glob.includes("*") ? glob.lastIndexOf("/", glob.indexOf("*")) + 1 : glob.length;
  const userHome = realLocation(userHomeOf(env), "/") ?? userHomeOf(env);
  const start = resolve(folder, glob.slice(0, end).replace(/^~(?=\/)/, userHome));
  return join((followLinks && realLocation(start, "/")) || start, glob.slice(end));
}

/** An approve rule follows no link, so one that is written through a link would approve nothing. */
export function assertNoLinkIn(rules: readonly string[], folder: string, env: Environment): void {
  for (const rule of rules) {
    const [, kind, glob] = /^(read|edit|delete|move|search):(.+)$/s.exec(rule) ?? [];
    const [written, real] = [false, true].map((follow) => glob && absoluteGlob(asPathGlob(glob), folder, env, follow));
    if (written !== real)
      throw new AcpmuxError(
        "request.invalid",
        `The rule ${rule} leads through a link, which an approve rule does not follow. Write ${kind}:${real}.`,
      );
  }
}
