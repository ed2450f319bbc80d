import type { ChangedFile } from "../../protocol/rows.js";

export interface Line {
  sign: string;
  text: string;
  /** The line's number before and after the change, on each side where the line exists. */
  before?: number;
  after?: number;
  /** The text of the line above it in the diff. */
  above?: string;
}

/** One row of the list. Side by side, a row holds a line of each side, and either may be absent. */
export type DiffRow = { file: ChangedFile } & (
  | { type: "file" }
  | { type: "hunk"; text: string }
  | { type: "lines"; lines: (Line | undefined)[] }
);

/** Git prints the files of a patch in the order of its list, and a file that changes its type twice. */
export function diffRows(files: ChangedFile[], patch: string, split: boolean): DiffRow[] {
  const parts = new Map<string, string>();
  for (const part of patch.split(/^(?=diff --git )/m)) {
    const heading = part.slice(0, part.indexOf("\n"));
    parts.set(heading, (parts.get(heading) ?? "") + part);
  }
  const texts = [...parts.values()];
  return files.flatMap((file, index): DiffRow[] => [
    { type: "file", file },
    ...(texts[index] ?? "")
      .split(/^(?=@@ )/m)
      .slice(1)
      .flatMap((hunk) => hunkRows(file, hunk, split)),
  ]);
}

function hunkRows(file: ChangedFile, hunk: string, split: boolean): DiffRow[] {
  const [text = "", ...body] = hunk.split(/^diff --git /m, 1)[0]?.split("\n") ?? [];
  let [before = 0, after = 0] = /-(\d+)\S* \+(\d+)/.exec(text)?.slice(1).map(Number) ?? [];
  const lines = body
    .filter((line) => /^[-+ ]/.test(line))
    .map((line, index, all): Line => {
      const sign = line.charAt(0);
      return {
        sign,
        text: line.slice(1).replace(/\r$/, ""),
        above: all[index - 1]?.slice(1),
        before: sign === "+" ? undefined : before++,
        after: sign === "-" ? undefined : after++,
      };
    });
  const rows = split ? sideBySide(lines) : lines.map((line) => [line]);
  return [{ type: "hunk", file, text }, ...rows.map((pair): DiffRow => ({ type: "lines", file, lines: pair }))];
}

function sideBySide(lines: Line[]): (Line | undefined)[][] {
  const rows: (Line | undefined)[][] = [];
  let firstUnpaired = 0;
  for (const line of lines) {
    if (line.sign === " ") firstUnpaired = rows.push([line, line]);
    else if (line.sign === "-") rows.push([line, undefined]);
    else rows[firstUnpaired] = [rows[firstUnpaired++]?.[0], line];
  }
  return rows;
}
