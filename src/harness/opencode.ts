import type { Family } from "./family.js";

/** Not a mode of OpenCode's, which has none that asks: it is `build`, launched with permissions that do. */
const ASK = "ask";

export const opencode: Family = {
  name: "opencode",
  // Its `plan` forbids the edit tools, but runs the shell unasked.
  modes: { asking: [ASK], edits: [], auto: [], full: ["build", "plan"], toggles: ["plan"] },
  argv: ["opencode", "acp"],
  package: "opencode-ai@1.19.5",
  signIn: "run `opencode auth login`",

  launch({ mode, server }) {
    if (mode !== ASK) return {};
    const reading = { read: "allow", glob: "allow", grep: "allow", list: "allow", todowrite: "allow" };
    // A subagent's request never reaches ACP, so its turn would hang.
    const permission = { "*": "ask", ...reading, [`${server.name}_*`]: "allow", task: "deny" };
    return { env: { OPENCODE_PERMISSION: JSON.stringify(permission) } };
  },

  harnessMode: (mode) => (mode === ASK ? "build" : mode),

  relaunch(launchedFor, { mode }) {
    if ((launchedFor === ASK) === (mode === ASK)) return undefined;
    return mode === ASK ? "now" : "later";
  },
};
