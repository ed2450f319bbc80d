import { readFileSync } from "node:fs";
import type { ToolCallUpdate } from "@agentclientprotocol/sdk";
import { dig, textAt } from "../protocol/json.js";
import type { RequestOption } from "../protocol/rows.js";
import { shellQuote } from "../system/programs.js";
import type { ToolAction } from "./ask.js";
import { type Ask, question, toItems } from "./ask.js";
import { ClaudeObserver, WATCHED_MESSAGES } from "./claude-observer.js";
import { chosenValues, ELICITATION, elicitationReply, fieldsOf } from "./elicitation.js";
import type { AgentRequest, Family, Launch, LaunchContext } from "./family.js";
import { CLAUDE_NEEDS } from "./needs/claude.js";
import { REQUEST_PERMISSION, readPermission } from "./permission.js";
import { mergeSettings } from "./settings-variable.js";
import { claudeTraffic } from "./traffic/claude.js";

const BYPASS = "bypassPermissions";

const MODE_AFTER_PLAN: Record<string, string> = {
  default: "default",
  "accept-edits": "acceptEdits",
  auto: "auto",
  bypass: BYPASS,
};

const TOOLS = {
  harmless: [
    ..."Read Skill ToolSearch DeferredToolPlaceholder ReportFindings TaskStop ListAgents EnterPlanMode".split(" "),
    ..."ScheduleWakeup CronList CronDelete".split(" "),
  ],
  // The tools on the second line ask only where the hook makes them.
  asks: [
    ..."Bash Monitor Edit Write NotebookEdit WebFetch WebSearch AskUserQuestion ExitPlanMode".split(" "),
    ..."Agent Workflow SendMessage CronCreate".split(" "),
  ],
  // The worktree tools would move the session to a folder that its row and its rules know nothing of.
  off: ["EnterWorktree", "ExitWorktree"],
};

export const claude: Family = {
  name: "claude",
  modes: { asking: ["default"], edits: ["acceptEdits"], auto: ["auto"], full: [BYPASS], toggles: ["plan"] },
  settingsFiles: [".claude", ".claude.json", ".mcp.json"],
  shellMarkers: [
    "AI_AGENT",
    "CLAUDECODE",
    ...["PID", "PROJECT_DIR", "ENV_FILE", "AGENT_SDK_VERSION"].map((name) => `CLAUDE_${name}`),
    ...["ENTRYPOINT", "SSE_PORT", "SESSION_*", "CHILD_SESSION", "MESSAGING_*", "EXECPATH"].map(
      (name) => `CLAUDE_CODE_${name}`,
    ),
  ],
  argv: ["claude-agent-acp"],
  package: "@agentclientprotocol/claude-agent-acp@0.101.0",
  signIn: { args: ["--cli", "auth", "login"], variable: "ANTHROPIC_API_KEY" },
  tools: TOOLS,
  ruleGaps: {
    read: "Claude runs commands that only read, such as cat, without asking",
    search: "Claude searches with commands that it runs without asking",
    execute: "Claude runs commands that only read, and those that its own settings allow, without asking",
    delete: "Claude deletes with commands, which only an execute rule binds",
    move: "Claude moves files with commands, which only an execute rule binds",
  },
  canAskForReads: true,
  wantsModeFile: true,
  Observer: ClaudeObserver,
  sandbox: CLAUDE_NEEDS,
  traffic: claudeTraffic,
  takesSystemPrompt: true,
  reportsCost: true,
  talliesTokens: true,
  terminalArgs: (id) => ["--cli", "--resume", id],
  launch,
  // Claude puts a file's contents in place of an `@` and a path that begin a word.
  escapePrompt: (text) => text.replace(/(?<![!-~])@(?=\S)/g, "\\@"),

  relaunch(launchedFor, { mode, toggle }, offered) {
    if (launchedFor === BYPASS) return mode !== BYPASS && toggle ? "now" : undefined;
    return mode === BYPASS && !offered.includes(BYPASS) ? "later" : undefined;
  },

  read(request) {
    if (request.method === REQUEST_PERMISSION) {
      return readPermission(request, {
        switchesTo,
        toolAction,
        isPlan: (toolCall) => toolName(toolCall) === "ExitPlanMode",
      });
    }
    // An MCP server can copy the schema, but cannot set the top-level id that ties a request to this tool call.
    const isQuestion = request.params.mode === "form" && toolName(request.toolCall) === "AskUserQuestion";
    return request.method === ELICITATION && isQuestion ? readQuestion(request) : undefined;
  },
};

function launch({ mode, server, asksForReads, modeFile, meta, ownCommand }: LaunchContext): Launch {
  const hook = [...ownCommand("claude-hook"), modeFile].map(shellQuote).join(" ");
  const ours = {
    // Claude enters `plan` unasked. There, a classifier or an available bypass would approve its commands.
    useAutoModeDuringPlan: false,
    crossSessionInbound: "refuse",
    permissions: { ask: asksForReads ? ["Read"] : [] },
    disableAllHooks: false,
    // Exit code 2 refuses the call, and any other failure would let it through.
    hooks: {
      PreToolUse: [{ matcher: TOOLS.asks.join("|"), hooks: [{ type: "command", command: `${hook} || exit 2` }] }],
    },
  };
  const settingsFile = textAt(meta, "claudeCode", "options", "settings");
  const options = {
    allowedTools: [`mcp__${server.name}`],
    disallowedTools: TOOLS.off,
    settings: settingsFile ? mergeSettings(JSON.parse(readFileSync(settingsFile, "utf8")), ours) : ours,
    allowDangerouslySkipPermissions: mode === BYPASS,
    // Each suggestion is one more request with the whole context.
    promptSuggestions: false,
  };
  const wantsEveryMessage = dig(meta, "claudeCode", "emitRawSDKMessages") === true;
  return {
    // Claude's stdio servers inherit its environment. Variables given to a server would appear on a command line.
    mcpServers: [{ name: server.name, command: server.command, args: server.args, env: [] }],
    meta: { claudeCode: { options, emitRawSDKMessages: wantsEveryMessage || WATCHED_MESSAGES } },
  };
}

function toolAction(toolCall: ToolCallUpdate, plain: ToolAction): ToolAction {
  const input = toolCall.rawInput;
  if (toolName(toolCall) === "NotebookEdit") return { kind: "edit", paths: [textAt(input, "notebook_path")] };
  if (toolName(toolCall) === "WebSearch") return { ...plain, alsoKinds: ["search"] };
  if (toolName(toolCall) !== "Monitor") return plain;
  return textAt(input, "command") === undefined
    ? { ...plain, alsoKinds: ["fetch"], urls: [textAt(input, "ws", "url")] }
    : { ...plain, kind: "execute" };
}

function toolName(toolCall: ToolCallUpdate | undefined): string | undefined {
  return textAt(toolCall, "_meta", "claudeCode", "toolName");
}

function switchesTo(option: RequestOption, toolCall: ToolCallUpdate): string | undefined {
  const afterPlan = /^exit-plan-(?:clear-)?(.+)$/.exec(option.optionId)?.[1];
  if (afterPlan) return MODE_AFTER_PLAN[afterPlan];
  return option.kind === "allow_always" && toolCall.kind === "edit" ? "acceptEdits" : undefined;
}

function readQuestion({ params }: AgentRequest): Ask {
  const all = fieldsOf(params);
  const fields = all.filter(({ key }) => !key.endsWith("_custom"));
  const items = toItems(
    fields.map(({ key, schema, choices, many }) => ({
      header: textAt(schema, "title"),
      prompt: /^question_\d+$/.test(key) ? (textAt(schema, "description") ?? textAt(params, "message")) : undefined,
      options: choices,
      multiSelect: many,
      allowsOther: all.some((other) => other.key === `${key}_custom`),
    })),
  );
  const reply = elicitationReply(fields, (field, picked) => {
    const values = chosenValues(field, picked);
    const entries: [string, unknown][] = [];
    if (values.length > 0) entries.push([field.key, field.many ? values : values[0]]);
    if (picked.text.length > 0) entries.push([`${field.key}_custom`, picked.text.join(", ")]);
    return entries;
  });
  return question("question", items, reply);
}
