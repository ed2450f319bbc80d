import type { Harness } from "../config/catalog.js";
import { NO_NEEDS } from "../harness/sandbox-needs.js";
import { readUsersFile, usersPath } from "../sandbox/own-home.js";
import type { Provision, ProvisionContext } from "../sandbox/provision.js";

/** What makes the harness in a sandbox the one that the person has set up. */
export function harnessProvision({ family }: Harness, { env }: ProvisionContext): Provision {
  const needs = family.sandbox ?? NO_NEEDS;
  const copies = Object.entries(needs.copies?.((path) => readUsersFile(path, env)) ?? {});
  return {
    files: Object.fromEntries(copies.flatMap(([path, text]) => (text === undefined ? [] : [[path, text]]))),
    links: Object.fromEntries(needs.shared.map((path) => [path, usersPath(path, env)])),
    read: needs.shared.map((path) => usersPath(path, env)),
    leftOut: [],
  };
}

/** The variables that the harness has in a sandbox: its own from outside, by name, and those that acpmux sets. */
export function harnessVariables({ family, env: configured }: Harness, env: Record<string, string>) {
  const needs = family.sandbox ?? NO_NEEDS;
  return {
    passed: [...needs.variables(env, (path) => readUsersFile(path, env)), ...Object.keys(configured)],
    set: needs.env,
  };
}
