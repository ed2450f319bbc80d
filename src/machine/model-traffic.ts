import { readFileSync } from "node:fs";
import { dirname, isAbsolute, resolve } from "node:path";
import type { Withheld } from "../authority/sandbox.js";
import type { Harness } from "../config/catalog.js";
import type { ModelTraffic } from "../harness/family.js";
import { usersPath } from "../sandbox/own-home.js";
import { userHomeOf } from "../system/home.js";
import { statOf } from "./named-files.js";

/** Where a harness would send its model requests, by the person's settings. A sandbox gives no `cwd`. */
export function modelTrafficOf(harness: Harness, env: Record<string, string>, cwd?: string): ModelTraffic | undefined {
  const expanded = (path: string) => path.replace(/^~(?=\/)/, () => userHomeOf(env));
  const traffic = harness.family.traffic?.({
    env,
    folders: cwd ? upwardsFrom(cwd) : [],
    read: (path) => textOf(isAbsolute(expanded(path)) ? expanded(path) : usersPath(path, env)),
    readInProject: (path) => (cwd ? textOf(resolve(cwd, expanded(path))) : undefined),
  });
  return traffic?.routes.length ? traffic : undefined;
}

/** The secrets that a sandbox has stand-ins for. */
export function secretsIn(traffic: ModelTraffic | undefined, withheld: Withheld = "keys"): string[] {
  const { routes = [], otherKeys = [], otherTokens = [] } = traffic ?? {};
  const signIns = routes.flatMap(({ signIn }) => (signIn ? [signIn.access, ...signIn.others] : []));
  const passwords = routes.flatMap(({ upstream }) => (URL.canParse(upstream) && new URL(upstream).password) || []);
  const keys = [...routes.flatMap((route) => route.keys), ...otherKeys, ...passwords];
  // A sandbox's refreshed tokens go back to the person's file, so a stand-in must never take the place of one.
  return withheld === "sign-in" ? [...keys, ...signIns, ...otherTokens] : keys.filter((key) => !signIns.includes(key));
}

function upwardsFrom(folder: string): string[] {
  return folder === dirname(folder) ? [folder] : [folder, ...upwardsFrom(dirname(folder))];
}

/** A file that this user may not read configures nothing for the harness either. */
function textOf(path: string): string | undefined {
  try {
    return statOf(path)?.isFile() ? readFileSync(path, "utf8") : undefined;
  } catch {
    return undefined;
  }
}
