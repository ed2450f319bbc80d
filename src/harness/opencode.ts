import type { ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { AgentResponse } from "./acp-link.js";
import type { Family, Launch } from "./family.js";
import { OPENCODE_NEEDS } from "./needs/opencode.js";
import type { TurnReport } from "./observer.js";
import { Observer } from "./observer.js";
import { withSettings } from "./settings-variable.js";
import { opencodeTraffic } from "./traffic/opencode.js";

/** Not a mode of OpenCode's, which has none that asks: it is an agent that we define at launch. */
const ASK = "ask";
/** A project's settings can open `build` again, whatever the environment says. They know nothing of this one. */
const ASKING_AGENT = "acpmux-ask";

class OpenCodeObserver extends Observer {
  private cancelled = false;

  override turnBegan(): void {
    this.cancelled = false;
  }

  override cancelSent(): void {
    this.cancelled = true;
  }

  /** Cancelled while it waits to try a request again, it answers as if the turn were done. */
  override turnEnded(response: AgentResponse, open: ToolCallUpdate[]): TurnReport {
    const report = super.turnEnded(response, open);
    return this.cancelled ? { tokens: report.tokens, stopReason: "cancelled" } : report;
  }

  /** OpenCode tells the tokens of a turn's last request only, and every tool call has had an earlier one. */
  protected override spendsUntold(): boolean {
    return true;
  }
}

export const opencode: Family = {
  name: "opencode",
  // OpenCode's `plan` forbids the edit tools, but runs the shell unasked.
  modes: { asking: [ASK], edits: [], auto: [], full: ["build", "plan"], toggles: ["plan"] },
  settingsFiles: [".opencode", ".config/opencode", "opencode.json", "opencode.jsonc"],
  shellMarkers: ["AGENT", "OPENCODE", "OPENCODE_PID", "OPENCODE_CLIENT"],
  argv: ["opencode", "acp"],
  package: "opencode-ai@1.19.5",
  signIn: { args: ["auth", "login"] },
  tools: {
    harmless: ["read", "glob", "grep", "todowrite"],
    asks: ["bash", "edit", "write", "webfetch", "skill"],
    // A subagent's request never reaches ACP, so its turn would hang.
    off: ["task"],
  },
  ruleGaps: { read: "OpenCode searches inside files without asking", search: "OpenCode searches without asking" },
  canAskForReads: true,
  keepsCostTotal: true,
  Observer: OpenCodeObserver,
  sandbox: OPENCODE_NEEDS,
  traffic: opencodeTraffic,
  reportsCost: true,
  listsAtMost: 100,
  terminalArgs: (id) => ["--session", id],
  launch({ mode, env, server, asksForReads }): Launch {
    const always = { task: "deny", ...(asksForReads && { read: "ask" }) };
    if (mode !== ASK) {
      const agent = { build: { permission: always }, plan: { permission: always } };
      return { env: { OPENCODE_CONFIG_CONTENT: withSettings(env.OPENCODE_CONFIG_CONTENT, { agent }) } };
    }
    const reading = { read: "allow", glob: "allow", grep: "allow", list: "allow", todowrite: "allow" };
    const permission = { "*": "ask", ...reading, [`${server.name}_*`]: "allow", ...always };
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
