/** Package managers in a sandbox: the person's registries without their tokens, the proxy, and the team's cache. */

import { proxyEnvironment } from "../plan.js";
import { NO_PROVISION, type Provision, type ProvisionContext } from "../provision.js";

export function packageProvision(_context: ProvisionContext): Provision {
  return NO_PROVISION;
}

/** The variables that every process in a sandbox gets for them. */
export function packageVariables(_context: Pick<ProvisionContext, "env" | "home" | "cache">): Record<string, string> {
  return proxyEnvironment();
}
