import type { ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { JsonObject } from "../protocol/json.js";
import { dig, isObject, listAt, textAt, withoutNulls } from "../protocol/json.js";
import { type RequestOption, requestOption } from "../protocol/rows.js";
import { shellQuote } from "../system/programs.js";
import type { Ask, ToolAction } from "./ask.js";
import type { AgentRequest } from "./family.js";

export const REQUEST_PERMISSION = "session/request_permission";

export interface PermissionHints {
  isPlan?(toolCall: ToolCallUpdate): boolean;
  switchesTo?(option: RequestOption, toolCall: ToolCallUpdate): string | undefined;
  /** Corrects what plain ACP makes of the tool call. */
  toolAction?(toolCall: ToolCallUpdate, plain: ToolAction): ToolAction;
}

const offered = requestOption.pick({ optionId: true, name: true, kind: true });

/** A permission request is a permission or a plan, and never a question, whatever its name, input or `_meta` claim. */
export function readPermission(request: AgentRequest, hints: PermissionHints = {}): Ask {
  const own = isObject(request.params.toolCall) ? request.params.toolCall : {};
  const toolCall = merged(request.toolCall, withoutNulls(own));
  const toolAction = hints.toolAction?.(toolCall, deedOf(toolCall)) ?? deedOf(toolCall);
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
    command: toolAction.kind === "execute" ? commandOf(toolCall) : undefined,
    toolAction: isPlan ? { ...toolAction, kind: "plan" } : toolAction,
    plan: isPlan ? planOf(toolCall) : undefined,
    reply(decision) {
      const rejection = decision.kind === "deny" ? options.find(({ kind }) => kind === "reject_once") : undefined;
      const optionId = decision.kind === "option" ? decision.optionId : rejection?.optionId;
      return { outcome: optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId } };
    },
  };
}

/** A request may leave out, or leave empty, what the updates before it said of its tool call. */
function merged(known: ToolCallUpdate | undefined, own: JsonObject): ToolCallUpdate {
  const inputs = [known?.rawInput, own.rawInput];
  return {
    toolCallId: "",
    ...known,
    ...own,
    ...(inputs.every(isObject) && { rawInput: Object.assign({}, ...inputs) }),
    ...(listAt(own, "locations").length === 0 && known?.locations && { locations: known.locations }),
  };
}

function deedOf(toolCall: ToolCallUpdate): ToolAction {
  const url = textAt(toolCall, "rawInput", "url");
  const folder = textAt(toolCall, "rawInput", "cwd") ?? textAt(toolCall, "rawInput", "workdir");
  const places = [...listAt(toolCall, "locations"), ...diffsIn(toolCall)];
  return {
    kind: textAt(toolCall, "kind") ?? "other",
    paths: [...new Set(places.map((place) => textAt(place, "path")))],
    urls: url === undefined ? undefined : [url],
    ...(folder && { folder }),
  };
}

export function diffsIn(toolCall: ToolCallUpdate): unknown[] {
  return listAt(toolCall, "content").filter((entry) => dig(entry, "type") === "diff");
}

export function textsIn(toolCall: ToolCallUpdate): string[] {
  return listAt(toolCall, "content").flatMap((entry) => textAt(entry, "content", "text") ?? []);
}

function commandOf(toolCall: ToolCallUpdate): string | undefined {
  const command = dig(toolCall, "rawInput", "command");
  if (Array.isArray(command)) return command.map((word) => shellQuote(String(word))).join(" ");
  // Gemini gives the command only as the title.
  return typeof command === "string" ? command : textAt(toolCall, "title");
}

function planOf(toolCall: ToolCallUpdate): string | undefined {
  return textAt(toolCall, "rawInput", "plan") ?? (textsIn(toolCall).join("\n\n") || undefined);
}
