/** Words for requests that every front end shares. */
import type { Answer, Item, PendingRequest, RequestOption } from "./rows.js";

/** An option's name is the agent's. What choosing it really does is added in the daemon's own words. */
export function optionWarning({ kind, switchesTo, lifts }: RequestOption): string | undefined {
  if (switchesTo) return `${lifts ? "lifts the session to" : "switches to"} mode ${switchesTo}`;
  return kind.endsWith("_always") ? "lasts" : undefined;
}

/** Whether choosing the option reaches beyond this one request. */
export function optionLasts({ kind, lifts }: RequestOption): boolean {
  return kind.endsWith("_always") || lifts === true;
}

export function describeOption(option: RequestOption): string {
  const warning = optionWarning(option);
  return warning ? `${option.name} (${warning})` : option.name;
}

/** What a plain "yes" means. */
export function usualOption({ kind, options }: PendingRequest): RequestOption | undefined {
  return options?.find(
    (option) =>
      (option.kind === "allow_once" && !option.lifts) ||
      (["trust", "network", "budget"].includes(kind) && option.kind === "allow_always"),
  );
}

export function decideCommand(
  sessionName: string,
  { kind, permissionId }: Pick<PendingRequest, "kind" | "permissionId">,
): string {
  return `acpmux ${kind === "question" || kind === "form" ? "answer" : "allow"} ${sessionName} ${permissionId}`;
}

/** Free text as an answer. It is marked as such only where it could be taken for an option, which an older host refuses. */
export function freeText({ options }: Item, text: string): Answer {
  return options.some(({ id, label }) => text === id || text === label) ? { text } : text;
}

/** Spells out what would be invisible or would reorder the text, so that a command reads as it runs. */
export function revealHidden(text: string): string {
  return text.replace(
    /(?![\n\t ])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}]/gu,
    (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`,
  );
}
