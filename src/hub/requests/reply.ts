/** What a client says to a request, read against what the request offers. */

import type { Picked } from "../../authority/answers.js";
import type { Attempt } from "../../authority/decide.js";
import { AcpmuxError } from "../../protocol/errors.js";
import { usualOption } from "../../protocol/request-text.js";
import type { Answers, Item, PendingRequest } from "../../protocol/rows.js";
import type { Caller } from "../session/session.js";

export interface Reply {
  permissionId: string;
  optionId?: string;
  answers?: Answers;
  liftAncestors?: boolean;
  remember?: "team" | "project";
  /** With `remember`: in place of the suggested ones. */
  rules?: string[];
  /** With a denial: why. */
  message?: string;
  claimsAuthor?: boolean;
  /** Tells a repeat of this very call, after a lost connection, from a second decision. */
  callKey?: string;
}

export function choiceOf(actor: Caller, reply: Reply, request: PendingRequest): Attempt["choice"] {
  const { options = [], sessionName, kind } = request;
  const { answers, remember } = reply;
  const named = reply.optionId ?? (remember && usualOption(request)?.optionId);
  // A network request's options are the two ways to remember it.
  const optionId = kind === "network" && remember && named !== "reject" ? remember : named;
  if (answers && optionId === undefined) return { kind: "answers" };
  const option = options.find((offered) => offered.optionId === optionId);
  if (option) return { kind: "option", option };
  // Whatever a session names, it is told that this is not its to decide, and not which ids would be valid.
  if (optionId === undefined || actor.kind === "session") return answers ? { kind: "answers" } : { kind: "deny" };
  if (answers && options.length === 0) return { kind: "answers" };
  const way =
    options.length > 0 ? `Choose from ${options.map((offered) => offered.optionId).join(", ")}.` : "It takes answers.";
  throw new AcpmuxError("request.invalid", `${sessionName}'s request has no option "${optionId}". ${way}`);
}

export function rulesToRemember(
  { rules, remember }: Reply,
  { kind, suggestedRules = [] }: PendingRequest,
  allowed: boolean,
): string[] {
  if (!remember || kind === "network") return [];
  if (allowed && kind === "permission" && (rules ?? suggestedRules).length > 0) return rules ?? suggestedRules;
  const why =
    allowed && kind === "permission"
      ? "There is no rule to remember. Give one, such as execute:npm test*"
      : "Only an allowed permission or host is remembered. Leave that out";
  throw new AcpmuxError("request.invalid", `${why}.`);
}

export function itemsToAnswer({ items, kind, sessionName }: PendingRequest): Item[] {
  if (items) return items;
  throw new AcpmuxError("answers.invalid", `${sessionName}'s ${kind} has no items to answer. Allow or deny it.`);
}

export function answersForRecord(items: Item[], picked: Picked[]): Record<string, string[]> {
  return Object.fromEntries(
    items.map((item, index) => {
      const { options = [], text = [] } = picked[index] ?? {};
      const values = [...options.map((position) => item.options[position]?.label ?? ""), ...text];
      return [item.prompt, item.secret ? ["(secret)"] : values];
    }),
  );
}
