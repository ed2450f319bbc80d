import { join } from "node:path";
import type { SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { numberAt, textAt } from "../protocol/json.js";
import type { AgentResponse } from "./acp-link.js";
import type { ToolAction } from "./ask.js";
import type { Family } from "./family.js";
import { GEMINI_NEEDS } from "./needs/gemini.js";
import type { TurnReport } from "./observer.js";
import { Observer } from "./observer.js";
import { REQUEST_PERMISSION, readPermission, textsIn } from "./permission.js";
import { geminiTraffic } from "./traffic/gemini.js";

class GeminiObserver extends Observer {
  override update(update: SessionUpdate): void {
    super.update(update);
    if (update.sessionUpdate === "agent_thought_chunk" && textAt(update, "content", "text")?.includes("[Retry "))
      this.signal({ type: "retrying" });
    if (update.sessionUpdate !== "tool_call_update" || !isTool(update, "run_shell_command")) return;
    const pid = /background \(PID: (\d+)\)/.exec(textsIn(update).join())?.[1];
    if (pid) this.signal({ type: "job_began", id: update.toolCallId, job: { pid: Number(pid) } });
  }

  /** Gemini counts thinking apart, and leaves it out of its total. */
  override turnEnded(response: AgentResponse, open: ToolCallUpdate[]): TurnReport {
    const { tokens, ...report } = super.turnEnded(response, open);
    const thoughts = numberAt(response, "result", "usage", "thoughtTokens") ?? 0;
    return { ...report, tokens: tokens && { ...tokens, output: tokens.output + thoughts } };
  }

  /** Each of these tools calls a model by itself. */
  protected override spendsUntold(toolCall: ToolCallUpdate): boolean {
    return ["invoke_agent", "google_web_search", "web_fetch"].some((name) => isTool(toolCall, name));
  }
}

export const gemini: Family = {
  name: "gemini",
  modes: { asking: ["default"], edits: ["autoEdit"], auto: [], full: ["yolo"], toggles: ["plan"] },
  settingsFiles: [".gemini"],
  shellMarkers: ["GEMINI_CLI"],
  argv: ["gemini", "--acp"],
  package: "@google/gemini-cli@0.72.0",
  signIn: { args: [], variable: "GEMINI_API_KEY" },
  tools: {
    harmless: [
      ..."update_topic write_todos enter_plan_mode google_web_search invoke_agent".split(" "),
      ..."list_directory read_file grep_search glob list_background_processes read_background_output".split(" "),
    ],
    asks: "replace write_file web_fetch run_shell_command activate_skill".split(" "),
    off: [],
  },
  ruleGaps: { read: "Gemini searches inside files without asking", search: "Gemini searches without asking" },
  canAskForReads: true,
  Observer: GeminiObserver,
  sandbox: GEMINI_NEEDS,
  traffic: geminiTraffic,
  reportsCost: false,
  forgetsUnansweredPrompt: true,
  terminalArgs: (id) => ["--resume", id],
  launch({ env, server, asksForReads, writeFile }) {
    const ourTools = `[[rule]]\nmcpName = "${server.name}"\ntoolName = "*"\ndecision = "allow"\npriority = 900\n`;
    const reads = '[[rule]]\ntoolName = "read_file"\ndecision = "ask_user"\npriority = 900\n';
    // Naming any policy replaces the user's own folder of them, so that is named too.
    const policies = [
      join(env.GEMINI_CLI_HOME ?? env.HOME ?? "/", ".gemini", "policies"),
      writeFile("gemini-policy.toml", ourTools),
      ...(asksForReads ? [writeFile("gemini-reads.toml", reads)] : []),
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
      toolAction,
      isPlan: (toolCall) => isTool(toolCall, "exit_plan_mode"),
      switchesTo: ({ kind }, toolCall) =>
        kind === "allow_always" && toolCall.kind === "edit" ? "autoEdit" : undefined,
    });
  },

  modeCue(update) {
    if (update.sessionUpdate !== "agent_message_chunk" || update.content.type !== "text") return undefined;
    return /^\[MODE_UPDATE\] (\w+)$/.exec(update.content.text)?.[1];
  },
};

function isTool(toolCall: ToolCallUpdate, name: string): boolean {
  return textAt(toolCall, "toolCallId")?.startsWith(`${name}__`) ?? false;
}

/** Gemini gives no input, so the addresses and the folder are read from the words that it has for the person. */
function toolAction(toolCall: ToolCallUpdate, plain: ToolAction): ToolAction {
  if (plain.kind === "fetch") {
    const title = textAt(toolCall, "title") ?? "";
    const urls: (string | undefined)[] = title.replace(/"$/, "").match(/https?:\/\/\S+/g) ?? [];
    const isWhole = urls.length > 0 && !title.endsWith('..."');
    return { ...plain, urls: isWhole ? urls : [...urls, undefined] };
  }
  const [note = ""] = textsIn(toolCall);
  if (!isTool(toolCall, "run_shell_command") || note.startsWith("[current working directory ")) return plain;
  // The model's own description follows, so a second bracket leaves the folder in doubt.
  return { ...plain, folder: /^\[in ([^\]]+)\](?: \([^\]]*\))?(?: \[background\])?$/.exec(note)?.[1] };
}
