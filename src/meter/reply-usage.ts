/** Reads what a request used from the provider's reply: Anthropic's Messages, OpenAI's two APIs, or Gemini's. */

import { dig, isObject, listAt, textAt } from "../protocol/json.js";
import type { Billed } from "./prices.js";
import { DONE } from "./reply-reader.js";
import { UsageCounts } from "./usage-counts.js";

const CHARS_PER_TOKEN = 4;
const LAST_EVENTS = /^(message_stop|response\.(completed|incomplete|failed))$/;
/** The fields that hold what a model wrote, as against ids and signatures. */
const WRITING = /^(delta|text|thinking|content|reasoning|reasoning_content|refusal|partial_json|arguments)$/;
/** Anthropic bills these `iterations`, and leaves them out of the reply's own counts. */
const SIDE_WORK = /^(compaction|advisor_message)$/;

export interface Bill {
  /** One for each piece of work, since a reply may have called on a second model. */
  items: { model: string | undefined; billed: Billed }[];
  areTokensEstimated: boolean;
}

/** Takes a reply's events, or its one body. */
export class ReplyUsage {
  /** The provider has said that nothing more will come. */
  isComplete = false;
  private model: string | undefined;
  private readonly counts = new UsageCounts();
  private iterations: unknown[] = [];
  private writtenChars = 0;
  private hasFailed = false;
  /** Whether the counts so far are the last. Only some events say. */
  private areCountsFinal: boolean | undefined;

  take(event: unknown): void {
    const type = textAt(event, "type") ?? "";
    const body = [dig(event, "message"), dig(event, "response"), event].find(isObject);
    const usage = dig(body, "x_groq", "usage") ?? dig(body, "usage") ?? dig(body, "usageMetadata");
    const [choice] = [...listAt(body, "choices"), ...listAt(body, "candidates")];
    this.model ||= textAt(body, "model") || textAt(body, "modelVersion");
    this.counts.note(usage);
    if (listAt(usage, "iterations").length > 0) this.iterations = listAt(usage, "iterations");
    this.writtenChars += charsIn(choice ?? dig(event, "delta") ?? dig(event, "content") ?? dig(event, "output"));
    this.hasFailed ||= type === "error" || Boolean(dig(body, "error"));
    this.isComplete ||= event === DONE || LAST_EVENTS.test(type);
    const isMidway = choice && !dig(choice, "finish_reason") && !dig(choice, "finishReason");
    if (type === "message_start") this.areCountsFinal = false;
    else if (isMidway) this.areCountsFinal = undefined;
    else if (usage) this.areCountsFinal = true;
  }

  /** `requestBytes` stands in for the input of a reply that did not count it. A reply that only failed has no bill. */
  bill(requestBytes: number, wasCutOff: boolean): Bill | undefined {
    const billed = this.counts.billed();
    const sideWork = this.iterations
      .filter((iteration) => SIDE_WORK.test(textAt(iteration, "type") ?? ""))
      .map((work) => ({ model: textAt(work, "model") ?? this.model, billed: new UsageCounts().note(work).billed() }));
    const hasInput = billed.input > 0 || sideWork.length > 0;
    if (this.hasFailed && !hasInput && this.writtenChars === 0) return undefined;
    const isWhole = this.areCountsFinal ?? !(wasCutOff || this.hasFailed);
    const hasOutput = isWhole && (hasInput || billed.output > 0);
    if (!hasInput) billed.input = Math.ceil(requestBytes / CHARS_PER_TOKEN);
    if (!hasOutput) billed.output = Math.max(billed.output, Math.ceil(this.writtenChars / CHARS_PER_TOKEN));
    return { items: [{ model: this.model, billed }, ...sideWork], areTokensEstimated: !hasInput || !hasOutput };
  }
}

function charsIn(value: unknown, name = "delta"): number {
  if (typeof value === "string") return WRITING.test(name) ? value.length : 0;
  return Object.entries(value ?? {}).reduce((sum, [key, inner]) => sum + charsIn(inner, key), 0);
}
