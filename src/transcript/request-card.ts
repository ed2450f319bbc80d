/** All that an approver sees of a request. The terminal and the dashboard only draw it. */

import { optionLasts, optionWarning, revealHidden, usualOption } from "../protocol/request-text.js";
import type { Item, PendingRequest, RequestOption } from "../protocol/rows.js";
import { type ToolDetail, toolDetails } from "./tool-details.js";
import { toolOutputIn } from "./tool-view.js";

/** A plan is Markdown, and a note is the daemon's own words. In every other detail, invisible characters are spelt out. */
export type RequestDetail =
  | ToolDetail
  | { type: "title"; text: string }
  | { type: "folder"; text: string }
  | { type: "plan"; text: string }
  | { type: "note"; text: string }
  | { type: "url"; text: string; href?: string };

export interface CardItem extends Item {
  /** What the item accepts as an answer, in a few words each. */
  notes: string[];
}

export interface CardOption {
  optionId: string;
  /** The agent's words for the option. */
  name: string;
  /** What choosing the option really does, in acpmux's words. */
  effect: string;
  /** `usual` is what a plain yes means, and `deny` a plain no. */
  role: "usual" | "deny" | "other";
  allows: boolean;
  lasts: boolean;
  lifts: boolean;
}

export interface RequestCard {
  details: RequestDetail[];
  items?: CardItem[];
  options: CardOption[];
  /** The rules that remembering the decision would add. */
  rules: string[];
}

/** `alsoIn` follows its folder, for a card that stands for several requests. */
export function cardOf(request: PendingRequest, alsoIn = ""): RequestCard {
  const usual = usualOption(request);
  return {
    details: detailsOf(request, alsoIn),
    items: request.items?.map((item) => ({ ...item, notes: notesOn(item) })),
    options: (request.options ?? []).map((option) => cardOption(option, option === usual)),
    rules: request.suggestedRules ?? [],
  };
}

function detailsOf(
  { kind, title, command, toolCall, cwd, url, plan, note, items }: PendingRequest,
  alsoIn: string,
): RequestDetail[] {
  const details: RequestDetail[] = [];
  const repeatsTitle = title === command || (kind === "question" && items !== undefined);
  if (!repeatsTitle) details.push({ type: "title", text: revealHidden(title) });
  // The tool call behind a plan or a question holds the same text again, as its input and its output.
  const repeatsCall = kind !== "permission" && (plan !== undefined || items !== undefined);
  for (const detail of toolDetails(toolCall, command || undefined, toolOutputIn(toolCall))) {
    if (repeatsCall && (detail.type === "input" || detail.type === "output")) continue;
    details.push(detail.type === "diff" ? detail : { ...detail, text: revealHidden(detail.text) });
  }
  if (cwd) details.push({ type: "folder", text: revealHidden(cwd) + alsoIn });
  if (url) details.push({ type: "url", text: revealHidden(url), href: /^https?:\/\//.test(url) ? url : undefined });
  if (plan) details.push({ type: "plan", text: plan });
  if (note) details.push({ type: "note", text: note });
  return details;
}

function notesOn({ options, multiSelect, allowsOther, optional, hint, default: values }: Item): string[] {
  const labels = values?.map((value) => options.find(({ id }) => id === value)?.label ?? value);
  return [
    multiSelect && "choose any",
    allowsOther && options.length > 0 && "or free text",
    optional && "optional",
    hint,
    labels?.length && `default ${labels.join(", ")}`,
  ].flatMap((note) => note || []);
}

function cardOption(option: RequestOption, isUsual: boolean): CardOption {
  const allows = option.kind.startsWith("allow");
  return {
    optionId: option.optionId,
    name: revealHidden(option.name),
    effect: optionWarning(option) ?? (allows ? "allows once" : "denies"),
    role: isUsual ? "usual" : option.kind === "reject_once" ? "deny" : "other",
    allows,
    lasts: optionLasts(option),
    lifts: option.lifts === true,
  };
}
