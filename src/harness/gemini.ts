import { join } from "node:path";
import { textAt } from "../protocol/json.js";
import type { Family } from "./family.js";
import { REQUEST_PERMISSION, readPermission } from "./permission.js";

export const gemini: Family = {
  name: "gemini",
  modes: { asking: ["default"], edits: ["autoEdit"], auto: [], full: ["yolo"], toggles: ["plan"] },
  settingsFiles: [".gemini"],
  shellMarkers: ["GEMINI_CLI"],
  argv: ["gemini", "--acp"],
  package: "@google/gemini-cli@0.72.0",
  signIn: "run `gemini` and sign in, or set GEMINI_API_KEY",

  launch({ env, server, writeFile }) {
    const rule = `[[rule]]\nmcpName = "${server.name}"\ntoolName = "*"\ndecision = "allow"\npriority = 900\n`;
    // Naming any policy replaces the user's own folder of them, so that is named too.
    const policies = [
      join(env.GEMINI_CLI_HOME ?? env.HOME ?? "/", ".gemini", "policies"),
      writeFile("gemini-policy.toml", rule),
    ];
    return {
      // In a folder that it does not trust it drops MCP servers without a word. Trust is acpmux's to ask about.
      args: ["--skip-trust", "--approval-mode", "default", ...policies.flatMap((path) => ["--policy", path])],
      env: { GEMINI_CLI_NO_RELAUNCH: "true" },
    };
  },

  read(request) {
    if (request.method !== REQUEST_PERMISSION) return undefined;
    return readPermission(request, {
      isPlan: (toolCall) => textAt(toolCall, "toolCallId")?.startsWith("exit_plan_mode__") ?? false,
      switchesTo: ({ kind }, toolCall) =>
        kind === "allow_always" && toolCall.kind === "edit" ? "autoEdit" : undefined,
    });
  },

  modeCue(update) {
    if (update.sessionUpdate !== "agent_message_chunk" || update.content.type !== "text") return undefined;
    return /^\[MODE_UPDATE\] (\w+)$/.exec(update.content.text)?.[1];
  },
};
