import { useMemo } from "react";
import type { FileDiff } from "../../protocol/diff-text.js";
import { type ToolDetail, toolDetails } from "../../transcript/tool-details.js";
import { Verbatim } from "./verbatim.js";

const LINE_CLASSES: Record<string, string> = { "+": "added", "-": "removed", "@": "skipped" };

export function ToolDetails({ toolCall, command, output }: { toolCall: unknown; command?: string; output: string }) {
  const details = useMemo(() => toolDetails(toolCall, command, output), [toolCall, command, output]);
  return details.map((detail) => <ToolDetailView key={keyOf(detail)} detail={detail} />);
}

/** With `whole`, only a long output is folded. */
export function ToolDetailView({ detail, whole }: { detail: ToolDetail; whole?: boolean }) {
  if (detail.type === "diff") return <Diff {...detail} />;
  const className = detail.type === "command" || detail.type === "output" ? detail.type : undefined;
  return <Verbatim className={className} text={detail.text} whole={whole && detail.type !== "output"} />;
}

/** Only diffs come more than once in a list of details. */
export function keyOf(detail: { type: string } & Partial<FileDiff>): string {
  return `${detail.type} ${detail.path} ${detail.lines?.[0]}`;
}

function Diff({ path, lines }: FileDiff) {
  // One element for each run of like lines, so that a large new file is one element.
  const runs: { start: number; sign: string; lines: string[] }[] = [];
  for (const [start, line] of lines.entries()) {
    const sign = line.charAt(0);
    const last = runs.at(-1);
    if (last?.sign === sign) last.lines.push(line);
    else runs.push({ start, sign, lines: [line] });
  }
  return (
    <figure className="diff">
      <figcaption>{path}</figcaption>
      <pre>
        {runs.map((run) => (
          <span key={run.start} className={LINE_CLASSES[run.sign]}>
            {run.lines.map((line) => `${run.sign} ${line.slice(1)}\n`).join("")}
          </span>
        ))}
      </pre>
    </figure>
  );
}
