import type { ToolCallUpdate } from "@agentclientprotocol/sdk";
import { dig, textAt } from "../protocol/json.js";
import type { RequestOption } from "../protocol/rows.js";
import { type Ask, question, toItems } from "./ask.js";
import { chosenValues, ELICITATION, elicitationReply, fieldsOf } from "./elicitation.js";
import type { AgentRequest, Family } from "./family.js";
import { REQUEST_PERMISSION, readPermission } from "./permission.js";

const BYPASS = "bypassPermissions";

const MODE_AFTER_PLAN: Record<string, string> = {
  default: "default",
  "accept-edits": "acceptEdits",
  auto: "auto",
  bypass: BYPASS,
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
  signIn: "run `claude` and use /login, or set ANTHROPIC_API_KEY",

  launch: ({ mode, server }) => ({
    // Its stdio servers inherit its environment, and their own variables would land on a command line.
    mcpServers: [{ name: server.name, command: server.command, args: server.args, env: [] }],
    meta: {
      claudeCode: {
        options: {
          allowedTools: [`mcp__${server.name}`],
          // Claude enters `plan` unasked. There, a classifier or an available bypass would approve its commands.
          settings: { useAutoModeDuringPlan: false },
          allowDangerouslySkipPermissions: mode === BYPASS,
        },
      },
    },
  }),

  relaunch(launchedFor, { mode, toggle }, offered) {
    if (launchedFor === BYPASS) return mode !== BYPASS && toggle ? "now" : undefined;
    return mode === BYPASS && !offered.includes(BYPASS) ? "later" : undefined;
  },

  read(request) {
    if (request.method === REQUEST_PERMISSION) {
      return readPermission(request, { switchesTo, isPlan: (toolCall) => toolName(toolCall) === "ExitPlanMode" });
    }
    // An MCP server can copy the schema, but cannot set the top-level id that ties a request to this tool call.
    const isQuestion = request.params.mode === "form" && toolName(request.toolCall) === "AskUserQuestion";
    return request.method === ELICITATION && isQuestion ? readQuestion(request) : undefined;
  },

  backgroundChange(update) {
    if (dig(update, "_meta", "claudeCode", "toolResponse", "backgroundTaskId")) return 1;
    return dig(update, "_meta", "_claude/origin", "kind") === "task-notification" ? -1 : 0;
  },
};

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
