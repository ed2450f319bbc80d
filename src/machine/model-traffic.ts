import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import type { Withheld } from "../authority/sandbox.js";
import type { Harness } from "../config/catalog.js";
import type { ModelTraffic } from "../harness/family.js";
import { readUsersFile } from "../sandbox/own-home.js";
import { statOf } from "./named-files.js";

/** Where a harness would send its model requests, by the person's settings. A sandbox gives no `cwd`. */
export function modelTrafficOf(harness: Harness, env: Record<string, string>, cwd?: string): ModelTraffic | undefined {
  const traffic = harness.family.traffic?.({
    env,
    read: (path) => readUsersFile(path, env),
    readInProject: (path) =>
      cwd && statOf(resolve(cwd, path))?.isFile() ? readFileSync(resolve(cwd, path), "utf8") : undefined,
  });
  return traffic?.routes.length ? traffic : undefined;
}

/** The secrets that a sandbox has stand-ins for. */
export function secretsIn(traffic: ModelTraffic | undefined, withheld: Withheld = "keys"): string[] {
  return (traffic?.routes ?? []).flatMap(({ keys, signIn }) =>
    signIn && withheld === "sign-in" ? [...keys, signIn.access, ...signIn.others] : keys,
  );
}
