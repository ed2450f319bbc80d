import type { ToolCallUpdate } from "@agentclientprotocol/sdk";
import { dig, isObject, listAt, textAt, withoutNulls } from "../protocol/json.js";
import { type RequestOption, requestOption } from "../protocol/rows.js";
import type { Ask } from "./ask.js";
import type { AgentRequest } from "./family.js";

export const REQUEST_PERMISSION = "session/request_permission";

export interface PermissionHints {
  isPlan?(toolCall: ToolCallUpdate): boolean;
  switchesTo?(option: RequestOption, toolCall: ToolCallUpdate): string | undefined;
}

const offered = requestOption.pick({ optionId: true, name: true, kind: true });

/** A permission request is a permission or a plan, and never a question, whatever its name, input or `_meta` claim. */
export function readPermission(request: AgentRequest, hints: PermissionHints = {}): Ask {
  const own = isObject(request.params.toolCall) ? request.params.toolCall : {};
  const toolCall = { toolCallId: "", ...request.toolCall, ...withoutNulls(own) } as ToolCallUpdate;
  const options = listAt(request.params, "options").flatMap((candidate): RequestOption[] => {
    const { data: option } = offered.safeParse(candidate);
    return option ? [{ ...option, switchesTo: hints.switchesTo?.(option, toolCall) }] : [];
  });
  const isPlan =
    toolCall.kind === "switch_mode" || dig(toolCall, "name") === "ExitPlanMode" || hints.isPlan?.(toolCall) === true;
  return {
    kind: isPlan ? "plan" : "permission",
    answerability: "never",
    title: textAt(toolCall, "title") || "A tool call",
    options,
    toolCall,
    command: commandOf(toolCall),
    plan: isPlan ? planOf(toolCall) : undefined,
    reply(decision) {
      const rejection = decision.kind === "deny" ? options.find(({ kind }) => kind === "reject_once") : undefined;
      const optionId = decision.kind === "option" ? decision.optionId : rejection?.optionId;
      return { outcome: optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId } };
    },
  };
}

function commandOf(toolCall: ToolCallUpdate): string | undefined {
  if (toolCall.kind !== "execute") return undefined;
  const command = dig(toolCall, "rawInput", "command");
  if (Array.isArray(command)) return command.join(" ");
  // Gemini gives the command only as the title.
  return typeof command === "string" ? command : textAt(toolCall, "title");
}

function planOf(toolCall: ToolCallUpdate): string | undefined {
  const shown = listAt(toolCall, "content").flatMap((entry) => textAt(entry, "content", "text") ?? []);
  return textAt(toolCall, "rawInput", "plan") ?? (shown.join("\n\n") || undefined);
}

/** Every path that a tool call says it touches. Undefined stands for one that is not a path at all. */
export function pathsOf(toolCall: ToolCallUpdate | undefined): (string | undefined)[] {
  const diffs = listAt(toolCall, "content").filter((entry) => dig(entry, "type") === "diff");
  return [...new Set([...listAt(toolCall, "locations"), ...diffs].map((entry) => textAt(entry, "path")))];
}
