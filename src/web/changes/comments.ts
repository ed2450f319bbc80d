import type { ChangedFile } from "../../protocol/rows.js";
import type { Line } from "./diff-rows.js";

export interface LineComment {
  place: string;
  code: string;
  text: string;
}

export function placeOfLine({ path }: ChangedFile, { before, after }: Line): string {
  return after === undefined ? `${path}, removed line ${before}` : `${path}:${after}`;
}

export function reviewPrompt(comments: LineComment[]): string {
  const each = comments.map(({ place, code, text }) => `${place}\n> ${code.trim().slice(0, 300)}\n${text.trim()}`);
  return ["Review comments on your changes. Deal with each:", ...each].join("\n\n");
}
