/** Draws a request's card as lines of a terminal. */

import type { CardItem, CardOption, RequestCard, RequestDetail } from "../transcript/request-card.js";
import { oneLine, plain } from "./output.js";

export function cardText({ details, items = [] }: Pick<RequestCard, "details" | "items">): string {
  const itemTexts = items.map((item) =>
    [`${item.id}  ${itemHeading(item)}`, ...item.options.map((option) => `  ${option.id}  ${answerText(option)}`)].join(
      "\n",
    ),
  );
  return plain([...details.map(detailText), ...itemTexts].join("\n"));
}

export function itemHeading({ header, prompt, notes }: CardItem): string {
  return plain(`${header ? `${header}: ` : ""}${prompt}${notes.length > 0 ? ` (${notes.join(", ")})` : ""}`);
}

export function answerText({ label, detail }: CardItem["options"][number]): string {
  return oneLine(detail ? `${label}: ${detail}` : label, Number.POSITIVE_INFINITY);
}

/** Only the agent's name for the option is cut short, so that a long name cannot hide the effect. */
export function optionText({ name, effect }: CardOption): string {
  return `${oneLine(name)} (${oneLine(effect)})`;
}

export function optionFlags({ options }: RequestCard): string[] {
  return options.map((option) => `--option ${oneLine(option.optionId)}: ${optionText(option)}`);
}

function detailText(detail: RequestDetail): string {
  switch (detail.type) {
    case "command":
      return `$ ${detail.text}`;
    case "folder":
      return `in ${detail.text}`;
    case "url":
      return `It wants you to open ${detail.text}`;
    case "diff":
      return [detail.path, ...detail.lines.map((line) => `${line[0]} ${line.slice(1)}`)].join("\n");
    case "output":
      // The margin keeps an agent's description from passing for a command or a folder.
      return detail.text.replace(/^/gm, "| ");
    default:
      return detail.text;
  }
}
