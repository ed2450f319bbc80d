import type { ChangedFile } from "../../protocol/rows.js";
import { randomKey } from "../calls.js";
import type { DiffRow, Line } from "./diff-rows.js";

export interface LineComment {
  id: string;
  path: string;
  line: Line;
  text: string;
}

/** A comment as it lies in the diff now. One whose code is gone is outdated, and keeps the place that it had. */
export interface PlacedComment extends LineComment {
  isOutdated: boolean;
}

export function placeOf(path: string, { before, after }: Line): string {
  return after === undefined ? `${path}, removed line ${before}` : `${path}:${after}`;
}

export function newComment({ path }: ChangedFile, line: Line): LineComment {
  return { id: randomKey(), path, line, text: "" };
}

/** Each comment goes to the line that has its code. Of several, that is one below the same line, and then the nearest. */
export function followCode(comments: LineComment[], rows: DiffRow[]): PlacedComment[] {
  const numberOf = ({ before, after }: Line) => after ?? before ?? 0;
  return comments.map((comment) => {
    const { path, line: old } = comment;
    const isSame = (line: Line | undefined): line is Line =>
      line?.text === old.text && (line.sign === "-") === (old.sign === "-");
    const candidates = rows.flatMap((row) =>
      row.type === "lines" && (row.file.path === path || row.file.from === path)
        ? row.lines.filter(isSame).map((line) => ({ path: row.file.path, line }))
        : [],
    );
    const [best] = candidates.sort(
      ({ line: one }, { line: other }) =>
        +(other.above === old.above) - +(one.above === old.above) ||
        Math.abs(numberOf(one) - numberOf(old)) - Math.abs(numberOf(other) - numberOf(old)),
    );
    return { ...comment, ...best, isOutdated: !best };
  });
}

export function reviewPrompt(comments: PlacedComment[]): string {
  const each = comments.map(
    ({ path, line, text, isOutdated }) =>
      `${placeOf(path, line)}${isOutdated ? " (that code has changed since)" : ""}\n> ${line.text.trim().slice(0, 300)}\n${text.trim()}`,
  );
  return ["Review comments on your changes. Deal with each:", ...each].join("\n\n");
}
