import { existsSync } from "node:fs";
/**
 * Claude runs this before some tool calls, as `claude-hook.js MODE_FILE`. It makes Claude ask about those that would
 * otherwise get past the session's mode.
 */

import { readFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { dig, textAt } from "../protocol/json.js";

const call = await json(process.stdin);
const [modeFile = ""] = process.argv.slice(2);
// Claude goes on unasked if a hook fails, so a missing file must not be an error.
const sessionMode = existsSync(modeFile) ? readFileSync(modeFile, "utf8") : "";
const callMode = textAt(call, "permission_mode") ?? "";

// A subagent's definition can name a mode of its own.
const outrunsSession = dig(call, "agent_id") !== undefined && ![sessionMode, "default", "plan"].includes(callMode);
// `isolation` makes a branch or runs on another machine. A `durable` job is run by the user's next plain `claude`.
const reachesFurther = Boolean(dig(call, "tool_input", "isolation") || dig(call, "tool_input", "durable"));
// Both tools run code, or give instructions to a Claude that acpmux knows nothing of.
const alwaysAsks = ["Workflow", "SendMessage"].includes(textAt(call, "tool_name") ?? "");

if (sessionMode !== "bypassPermissions" && (outrunsSession || reachesFurther || alwaysAsks))
  process.stdout.write(
    JSON.stringify({ hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "ask" } }),
  );
