import { structuredPatch } from "diff";
import { dig, listAt, textAt } from "./json.js";
import { revealHidden } from "./request-text.js";

export interface FileDiff {
  path: string;
  /** Each starts with `+`, `-`, a space, or `@` where lines are left out. */
  lines: string[];
}

const MAX_DIFF_MS = 200;

/** The diffs in a tool call, with what would be invisible spelt out. */
export function diffsOf(toolCall: unknown): FileDiff[] {
  return listAt(toolCall, "content")
    .filter((entry) => dig(entry, "type") === "diff")
    .map((entry) => ({
      path: revealHidden(textAt(entry, "path") ?? "") + (dig(entry, "_meta", "kind") === "delete" ? " (deleted)" : ""),
      lines: diffLines(textAt(entry, "oldText") ?? "", textAt(entry, "newText") ?? "").map((line) =>
        revealHidden(line.replace(/\r$/, "")),
      ),
    }));
}

/**
 * The files that a tool call touches and has no diff for. Codex leaves a large diff out, and names a moved file's old place
 * only as a location. OpenCode lists a patch's files in its input.
 */
export function filesWithoutDiff(toolCall: unknown): string[] {
  const pathsIn = (entries: unknown[], ...fields: string[]) =>
    entries.flatMap((entry) => fields.flatMap((field) => textAt(entry, field) ?? []));
  const shown = pathsIn(
    listAt(toolCall, "content").filter((entry) => dig(entry, "type") === "diff"),
    "path",
  );
  const named = [
    ...pathsIn(listAt(toolCall, "locations"), "path"),
    ...pathsIn(listAt(toolCall, "rawInput", "files"), "filePath", "movePath"),
  ];
  return [...new Set(named)].filter((path) => !shown.includes(path));
}

function diffLines(before: string, after: string): string[] {
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, timeout: MAX_DIFF_MS });
  const signed = (sign: string, text: string) => text.split("\n").map((line) => sign + line);
  // Two texts too unlike to compare in time are shown whole.
  if (!patch) return [...signed("-", before), ...signed("+", after)];
  return patch.hunks.flatMap(({ lines, newStart }) => [
    ...(newStart > 1 ? [`@ line ${newStart}`] : []),
    ...lines.filter((line) => !line.startsWith("\\")),
  ]);
}
