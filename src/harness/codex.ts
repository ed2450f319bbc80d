import type { ToolCallUpdate } from "@agentclientprotocol/sdk";
import { dig, listAt, textAt } from "../protocol/json.js";
import type { ToolAction } from "./ask.js";
import { type Ask, question, toItems } from "./ask.js";
import { CodexObserver } from "./codex-observer.js";
import { chosenValues, ELICITATION, elicitationReply, type Field, fieldsOf } from "./elicitation.js";
import type { AgentRequest, Family } from "./family.js";
import { CODEX_NEEDS } from "./needs/codex.js";
import { diffsIn, REQUEST_PERMISSION, readPermission } from "./permission.js";
import { withSettings } from "./settings-variable.js";
import { codexTraffic } from "./traffic/codex.js";

/** The choice that Codex adds to a question to say that the answer is in its note. */
const OTHER = "None of the above";

export const codex: Family = {
  name: "codex",
  modes: {
    asking: ["read-only"],
    edits: ["workspace-write"],
    auto: ["agent"],
    full: ["agent-full-access"],
    toggles: ["plan"],
  },
  settingsFiles: [".codex"],
  shellMarkers: ["CODEX_SANDBOX*", "CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_CI", "INITIAL_AGENT_MODE"],
  argv: ["codex-acp"],
  package: "@agentclientprotocol/codex-acp@2.13.0",
  signIn: { args: ["cli", "login"] },
  tools: {
    harmless: [
      ..."view_image get_goal create_goal update_goal tool_search web_search write_stdin".split(" "),
      ..."list_mcp_resources list_mcp_resource_templates read_mcp_resource".split(" "),
    ],
    asks: ["exec_command", "apply_patch", "request_user_input"],
    off: [],
  },
  ruleGaps: {
    read: "Codex reads without asking",
    search: "Codex searches without asking",
    fetch: "Codex searches the web at its provider, without asking",
    execute: "Codex runs commands without asking inside its own read-only sandbox",
  },
  Observer: CodexObserver,
  sandbox: CODEX_NEEDS,
  traffic: codexTraffic,
  takesSystemPrompt: true,
  reportsCost: false,
  denialEndsTurn: true,
  terminalArgs: (id) => ["cli", "resume", id],
  // Codex replaces a `$` and a skill's name with that skill's instructions.
  escapePrompt(text, { commands }) {
    const mayBeSkill = (word: string) => commands?.some(({ name }) => name === word) ?? true;
    return text.replace(/\$[\w:-]+/g, (word) => (mayBeSkill(word) ? `$ ${word.slice(1)}` : word));
  },
  listsCommandsLate: true,
  toggleOption: { id: "collaboration_mode", off: "default" },

  launch: ({ mode, env, getsTools, server: { name, ...server } }) => ({
    // Given in both places, it would report that one of the two failed to start.
    mcpServers: [],
    env: {
      // Without this it starts, and resumes, in `agent`.
      INITIAL_AGENT_MODE: mode ?? "read-only",
      CODEX_CONFIG: withSettings(env.CODEX_CONFIG, {
        features: { default_mode_request_user_input: true, shell_snapshot: false },
        // A login shell, and its snapshot of one, would replace the PATH that leads to acpmux and the user's tools.
        allow_login_shell: false,
        // ACP's entry for a server has no way to spare its tools a request.
        mcp_servers: getsTools ? { [name]: { ...server, default_tools_approval_mode: "approve" } } : {},
      }),
    },
  }),

  read(request) {
    if (request.method === REQUEST_PERMISSION) return readPermission(request, { toolAction });
    const fields = request.method === ELICITATION ? fieldsOf(request.params) : [];
    // An MCP server can forge the top-level `_meta` and the message, but Codex strips `_meta` from its fields.
    const isOwn = fields.length > 0 && fields.every((field) => mark(field) !== undefined);
    return isOwn ? readQuestion(request, fields) : undefined;
  },
};

/** A patch's locations are the files that it starts from, and its diffs are what it leaves. A large diff is left out. */
function toolAction(toolCall: ToolCallUpdate, plain: ToolAction): ToolAction {
  if (plain.kind !== "edit") return plain;
  const diffs = diffsIn(toolCall);
  const sources = listAt(toolCall, "locations").map((place) => textAt(place, "path"));
  if (diffs.length < sources.length)
    return { ...plain, alsoKinds: ["delete", "move"], paths: [...plain.paths, undefined] };
  const deletes = diffs.some((diff) => dig(diff, "_meta", "kind") === "delete");
  const moves = diffs.some((diff) => !sources.includes(textAt(diff, "path")));
  return { ...plain, alsoKinds: [...(deletes ? ["delete"] : []), ...(moves ? ["move"] : [])] };
}

function mark({ schema }: Field, ...path: string[]): unknown {
  return dig(schema, "_meta", "codex", ...path);
}

function readQuestion({ params, toolCall }: AgentRequest, all: Field[]): Ask {
  const noteFor = (field: Field) =>
    all.find((note) => mark(note, "role") === "user_note" && mark(note, "questionId") === field.key);
  const fields = all
    .filter((field) => mark(field, "role") !== "user_note")
    .map((field) => ({ ...field, choices: field.choices.filter(({ value }) => value !== OTHER || !noteFor(field)) }));
  const items = toItems(
    fields.map((field) => ({
      header: textAt(field.schema, "description"),
      prompt: textAt(field.schema, "title"),
      options: field.choices,
      multiSelect: field.many,
      allowsOther: field.choices.length === 0 || noteFor(field) !== undefined,
      secret: [field, noteFor(field)].some((each) => each && mark(each, "isSecret") === true) || undefined,
    })),
  );
  const reply = elicitationReply(fields, (field, picked) => {
    const note = noteFor(field);
    const [text] = picked.text;
    const values = chosenValues(field, picked);
    if (text === undefined) return [[field.key, field.many ? values : values[0]]];
    if (!note || field.choices.length === 0) return [[field.key, text]];
    return [
      [field.key, field.many ? [...values, OTHER] : OTHER],
      [note.key, picked.text.join(", ")],
    ];
  });
  // A question with no tool call's id does not block, and outlives the turn. One inside an MCP call is not Codex's.
  const blocking = textAt(params, "toolCallId") !== undefined && !dig(toolCall, "_meta", "is_mcp_tool_call");
  return question(blocking && !items?.some(({ secret }) => secret) ? "codex-question" : "never", items, reply);
}
