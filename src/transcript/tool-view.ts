/** A tool call as a person reads it. Each harness reports its output and its exit code in a way of its own. */

import { dig, listAt, numberAt, textAt } from "../protocol/json.js";
import type { ToolCall } from "./fold.js";

export interface ToolView {
  title: string;
  status: "running" | "done" | "failed" | "cancelled";
  exitCode?: number;
  command?: string;
  output: string;
  /** The session that one of acpmux's own tools acted on. */
  session?: string;
}

const OWN_TOOL = /^(?:mcp__acpmux__|acpmux[:_] ?)(\w+)$|^(\w+) \(acpmux MCP Server\)$/;

/** Each tool's words while it runs, and once it has worked. */
const VERBS = new Map([
  ["start_session", ["Start", "Started"]],
  ["list_sessions", ["List its sub-sessions", "Listed its sub-sessions"]],
  ["get_session", ["Read", "Read"]],
  ["wait_for_sessions", ["Wait for its sub-sessions", "Waited for its sub-sessions"]],
  ["send_message", ["Send to", "Sent to"]],
  ["stop_session", ["Stop", "Stopped"]],
  ["get_changes", ["Review", "Reviewed"]],
  ["land_session", ["Land", "Landed"]],
  ["answer_question", ["Answer", "Answered"]],
  ["report", ["Report", "Reported"]],
  ["suggest_task", ["Suggest a task", "Suggested a task"]],
]);

export function viewOf({ fields, finished, isCancelled, streamed, exitCode: streamedCode }: ToolCall): ToolView {
  const written = streamed || (finished ? toolOutputIn(fields) : "");
  const said = fields.status === "failed" ? /^Exit code (\d+)\n?/.exec(written) : null;
  const exitCode =
    streamedCode ?? numberAt(fields, "rawOutput", "metadata", "exit") ?? (said ? Number(said[1]) : undefined);
  const output = written.slice(said?.[0].length ?? 0).trimEnd();
  const title = textAt(fields, "title") ?? "A tool call";
  const [, tool = "", other] = OWN_TOOL.exec(title) ?? [];
  const verbs = VERBS.get(other ?? tool);
  const hasFailed =
    fields.status === "failed" || Boolean(exitCode) || (verbs !== undefined && output.includes('{"error":'));
  const status = !finished ? (isCancelled ? "cancelled" : "running") : hasFailed ? "failed" : "done";
  if (!verbs) return { title, status, exitCode, output, command: textAt(fields, "rawInput", "command") };
  const input = dig(fields, "rawInput", "arguments") ?? fields.rawInput;
  const session =
    textAt(input, "sessionId") ??
    textAt(input, "name") ??
    ((other ?? tool) === "start_session" ? /"name":"([\w.-]+)"/.exec(output)?.[1] : undefined);
  const isDone = status === "done" && !output.includes('"underWay"');
  return { title: [verbs[isDone ? 1 : 0], session].filter(Boolean).join(" "), status, output, session };
}

/** The output that one update, or a whole call, holds. */
export function toolOutputIn(call: unknown): string {
  const textsOf = (blocks: unknown[], ...path: string[]) =>
    blocks.flatMap((block) => textAt(block, ...path, "text") ?? []).join("\n");
  const candidates = [
    textAt(call, "_meta", "terminal_output_delta", "data"),
    textsOf(listAt(call, "content"), "content").replace(/^```\w*\n|\n```$/g, ""),
    textsOf(listAt(call, "rawOutput", "result", "content")),
    textAt(call, "rawOutput", "error", "message"),
    textAt(call, "rawOutput", "formatted_output"),
    ...(dig(call, "status") === "failed" ? [textAt(call, "rawOutput", "error"), textAt(call, "rawOutput")] : []),
  ];
  return candidates.find(Boolean) ?? "";
}

export function statusText({ status, exitCode }: ToolView): string {
  return exitCode ? `exit ${exitCode}` : status;
}
