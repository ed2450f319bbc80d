import { diffsOf, type FileDiff, filesWithoutDiff } from "../protocol/diff-text.js";
import { dig } from "../protocol/json.js";

export type ToolDetail =
  { type: "command" | "paths" | "input" | "output"; text: string } | ({ type: "diff" } & FileDiff);

// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colour begins with ESC.
const COLOURS = /\x1b\[[\d;]*m/g;

/**
 * What a tool call would do or has done: its command and its diffs, else its paths and its input; then its output.
 * An empty `command` stands for a command that is shown elsewhere.
 */
export function toolDetails(toolCall: unknown, command: string | undefined, output: string): ToolDetail[] {
  const diffs = diffsOf(toolCall);
  const details: ToolDetail[] = command ? [{ type: "command", text: command }] : [];
  const paths = filesWithoutDiff(toolCall).join("\n");
  if (diffs.length > 0) {
    if (paths) details.push({ type: "paths", text: `Also changed, moved or deleted, with no diff given:\n${paths}` });
    for (const diff of diffs) details.push({ type: "diff", ...diff });
    // What follows an edit that worked only repeats it.
    if (dig(toolCall, "status") !== "failed") return details;
  } else if (command === undefined) {
    const input = dig(toolCall, "rawInput");
    if (paths) details.push({ type: "paths", text: paths });
    if (Object.keys(input ?? {}).length > 0) details.push({ type: "input", text: JSON.stringify(input, null, 2) });
  }
  if (output) details.push({ type: "output", text: output.replace(COLOURS, "").replace(/\r+$/gm, "") });
  return details;
}
