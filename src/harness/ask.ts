import type { ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { Picked } from "../authority/answers.js";
import type { Answerability } from "../authority/decide.js";
import { LIMITS } from "../protocol/limits.js";
import type { Item, RequestKind, RequestOption } from "../protocol/rows.js";

export type Decision =
  | { kind: "option"; optionId: string }
  | { kind: "answers"; picked: Picked[] }
  | { kind: "deny"; message?: string }
  | { kind: "cancel" };

/** What a tool call does. In a list, undefined stands for something that the harness did not report. */
export interface ToolAction {
  kind: string;
  /** What else it does, or may do. Deny and ask rules of these kinds bind it too. */
  alsoKinds?: string[];
  paths: (string | undefined)[];
  urls?: (string | undefined)[];
  /** Where its command runs, if that is not the session's folder. Present but undefined when that is not known. */
  folder?: string;
}

/** A harness's request in our shape, and the way back to its own. */
export interface Ask {
  kind: RequestKind;
  answerability: Answerability;
  title: string;
  options?: RequestOption[];
  items?: Item[];
  toolCall?: ToolCallUpdate;
  command?: string;
  toolAction?: ToolAction;
  plan?: string;
  url?: string;
  /** For the daemon's own requests: why it asks, and the files that it would change for the session. */
  note?: string;
  onItsBehalf?: string[];
  /** The reply to the harness can carry the reason for a denial. */
  takesReason?: boolean;
  /** The result to send to the harness. It throws `answers.invalid` for a value that the harness cannot take. */
  reply(decision: Decision): unknown;
}

export interface ItemDraft extends Omit<Item, "id" | "options" | "prompt"> {
  prompt: string | undefined;
  options: { label: string | undefined; detail?: string }[];
}

/** Gives items and options ids of our own, which hold nothing that an agent wrote. Undefined if any is unusable. */
export function toItems(drafts: ItemDraft[]): Item[] | undefined {
  const items: Item[] = [];
  for (const { prompt, options, ...rest } of drafts) {
    const labelled = options.flatMap(({ label, detail }, index) =>
      label ? [{ id: `o${index + 1}`, label, detail }] : [],
    );
    const answerable = labelled.length === options.length && (options.length > 0 || rest.allowsOther);
    if (!prompt?.trim() || !answerable) return undefined;
    items.push({ id: `q${items.length + 1}`, prompt, options: labelled, ...rest });
  }
  return items.length > 0 && items.length <= LIMITS.answerItems ? items : undefined;
}

/** A question whose items could not be read is still shown, but all that the person can do is decline it. */
export function question(answerability: Answerability, items: Item[] | undefined, reply: Ask["reply"]): Ask {
  const title = items?.map((item) => item.prompt).join(" ") ?? "A question that acpmux cannot read";
  return { kind: "question", answerability: items ? answerability : "never", title, items, reply };
}

/** For a plan that comes without options of its own. */
export const PLAN_OPTIONS: RequestOption[] = [
  { optionId: "approve", name: "Approve the plan", kind: "allow_once" },
  { optionId: "reject", name: "Keep planning", kind: "reject_once" },
];

export function approvesPlan(decision: Decision): boolean {
  return decision.kind === "option" && decision.optionId === "approve";
}
