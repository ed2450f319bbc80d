import { useMemo } from "react";
import { diffsOf, type FileDiff } from "../../protocol/diff-text.js";
import { dig, listAt, textAt } from "../../protocol/json.js";
import { toolOutputIn } from "../../transcript/tool-view.js";
import { Verbatim } from "./verbatim.js";

// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colour begins with ESC.
const COLOURS = /\x1b\[[\d;]*m/g;
const LINE_CLASSES: Record<string, string> = { "+": "added", "-": "removed", "@": "skipped" };

/** What a tool call would do or has done: its command, its diffs, else its input; then what it put out. */
export function ToolDetails({
  toolCall,
  command,
  whole,
  output = toolOutputIn(toolCall),
}: {
  toolCall: unknown;
  command?: string;
  whole?: boolean;
  output?: string;
}) {
  const diffs = useMemo(() => diffsOf(toolCall), [toolCall]);
  const input = dig(toolCall, "rawInput");
  const explained = command !== undefined || diffs.length > 0;
  const places = listAt(toolCall, "locations").flatMap((place) => textAt(place, "path") ?? []);

  return (
    <>
      {command && <Verbatim className="command" text={command} whole={whole} />}
      {diffs.map((diff) => (
        <Diff key={diff.path + diff.lines[0]} {...diff} />
      ))}
      {!explained && places.length > 0 && <Verbatim text={places.join("\n")} whole={whole} />}
      {!explained && Object.keys(input ?? {}).length > 0 && (
        <Verbatim text={JSON.stringify(input, null, 2)} whole={whole} />
      )}
      {output && diffs.length === 0 && (
        <Verbatim className="output" text={output.replace(COLOURS, "").replace(/\r+$/gm, "")} />
      )}
    </>
  );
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
