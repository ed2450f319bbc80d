/** What a harness needs in a sandbox, where acpmux knows nothing of its settings. The others are in `needs/`. */

import type { SandboxNeeds } from "./family.js";
import { https } from "./needs/settings.js";

export const GROK_NEEDS: SandboxNeeds = {
  endpoints: () => https("api.x.ai"),
  variables: () => ["GROK_*", "XAI_*"],
  shared: [],
};
export const CURSOR_NEEDS: SandboxNeeds = {
  endpoints: () => https("api2.cursor.sh"),
  variables: () => ["CURSOR_*"],
  shared: [],
};

/** For any other agent: `sandbox` in config.json gives it what it needs. */
export const NO_NEEDS: SandboxNeeds = { endpoints: () => [], variables: () => [], shared: [] };
