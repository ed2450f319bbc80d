import type { Family } from "./family.js";
import { withSettings } from "./settings-variable.js";

/** Not a mode of OpenCode's, which has none that asks: it is an agent that we define at launch. */
const ASK = "ask";
/** A project's settings can open `build` again, whatever the environment says. They know nothing of this one. */
const ASKING_AGENT = "acpmux-ask";

export const opencode: Family = {
  name: "opencode",
  // Its `plan` forbids the edit tools, but runs the shell unasked.
  modes: { asking: [ASK], edits: [], auto: [], full: ["build", "plan"], toggles: ["plan"] },
  settingsFiles: [".opencode", ".config/opencode", "opencode.json", "opencode.jsonc"],
  shellMarkers: ["AGENT", "OPENCODE", "OPENCODE_PID", "OPENCODE_CLIENT"],
  argv: ["opencode", "acp"],
  package: "opencode-ai@1.19.5",
  signIn: "run `opencode auth login`",

  launch({ mode, env, server }) {
    if (mode !== ASK) return {};
    const reading = { read: "allow", glob: "allow", grep: "allow", list: "allow", todowrite: "allow" };
    // A subagent's request never reaches ACP, so its turn would hang.
    const permission = { "*": "ask", ...reading, [`${server.name}_*`]: "allow", task: "deny" };
    const agent = { [ASKING_AGENT]: { mode: "primary", description: "Asks before all but reading", permission } };
    return {
      env: {
        OPENCODE_PERMISSION: JSON.stringify(permission),
        OPENCODE_CONFIG_CONTENT: withSettings(env.OPENCODE_CONFIG_CONTENT, { agent, default_agent: ASKING_AGENT }),
      },
    };
  },

  harnessMode: (mode) => (mode === ASK ? ASKING_AGENT : mode),

  relaunch(launchedFor, { mode }) {
    if ((launchedFor === ASK) === (mode === ASK)) return undefined;
    return mode === ASK ? "now" : "later";
  },
};
