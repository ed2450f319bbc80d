import { basename, dirname, join } from "node:path";
import type { Harness } from "../config/catalog.js";
import { NO_NEEDS } from "../harness/sandbox-needs.js";
import { readUsersFile } from "../sandbox/own-home.js";
import type { Provision, ProvisionContext } from "../sandbox/provision.js";
import { isListed } from "../system/environment.js";
import type { WritablePlaces } from "../system/writable-places.js";
import { HarnessLuggage } from "./harness-luggage.js";

/** A key that manages a provider's account, such as ANTHROPIC_ADMIN_KEY, looks like the harness's own and is not. */
const ADMIN_KEY = /(^|_)ADMIN(_|$)/;

/** What makes the harness in a sandbox the one that the person has set up. */
export function harnessProvision(harness: Harness, context: ProvisionContext, places: WritablePlaces): Provision {
  const needs = harness.family.sandbox ?? NO_NEEDS;
  const isOwn = ownVariablesOf(harness, context.env);
  const admits = (name: string) => isOwn(name) || isListed(name, context.variables);
  const luggage = new HarnessLuggage(context, places, admits, hasFreshClone(context, places));
  for (const path of needs.shared) luggage.share(path);
  needs.carry?.(luggage);
  return luggage.provision;
}

/** The variables that the harness has in a sandbox: its own from outside, by name, and those that acpmux sets. */
export function harnessVariables(harness: Harness, env: Record<string, string>) {
  return { passed: Object.keys(env).filter(ownVariablesOf(harness, env)), set: harness.family.sandbox?.env };
}

function ownVariablesOf({ family, env: configured }: Harness, env: Record<string, string>): (name: string) => boolean {
  const own = (family.sandbox ?? NO_NEEDS).variables(env, (path) => readUsersFile(path, env));
  return (name) => Object.hasOwn(configured, name) || (isListed(name, own) && !ADMIN_KEY.test(name));
}

/** A clone is named after the session that it was made for. Any other root is the person's folder, or a parent's. */
function hasFreshClone({ root, home }: ProvisionContext, places: WritablePlaces): boolean {
  const isClone = places.holding(root) === join(home, "../../../worktrees/.sandboxed");
  return isClone && basename(root).endsWith(`-${basename(dirname(home)).slice(0, 6)}`);
}
