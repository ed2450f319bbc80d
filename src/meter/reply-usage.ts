/** Reads what a request used from the provider's reply: Anthropic's Messages, OpenAI's two APIs, or Gemini's. */

import { dig, isObject, numberAt, textAt } from "../protocol/json.js";
import type { ReplyTokens } from "./wire.js";

const CHARS_PER_TOKEN = 4;
const LAST_EVENTS = /^(message_stop|response\.(completed|incomplete|failed))$/;

/** Takes a reply's events, or its one body. Every provider's counts are running totals, so the highest of each holds. */
export class ReplyUsage {
  model: string | undefined;
  /** The provider has said that nothing more will come. */
  isComplete = false;
  private readonly counts = new Map<string, number>();
  private writtenChars = 0;

  take(event: unknown): void {
    const body = [dig(event, "message"), dig(event, "response"), event].find(isObject);
    this.model ??= textAt(body, "model") ?? textAt(body, "modelVersion");
    this.note(dig(body, "usage") ?? dig(body, "usageMetadata"), "");
    this.writtenChars += JSON.stringify(dig(event, "delta") ?? dig(event, "choices", "0", "delta") ?? "").length;
    if (LAST_EVENTS.test(textAt(event, "type") ?? "")) this.isComplete = true;
  }

  /** `requestBytes` stands in for the input of a reply that did not count it. */
  tokens(requestBytes: number, wasCutOff: boolean): { tokens: ReplyTokens; areTokensEstimated: boolean } {
    const sum = (...names: string[]) => names.reduce((total, name) => total + (this.counts.get(name) ?? 0), 0);
    const [read, written] = [sum("cache_read_input_tokens"), sum("cache_creation_input_tokens")];
    const input =
      sum("prompt_tokens") ||
      sum("promptTokenCount", "toolUsePromptTokenCount") ||
      sum("input_tokens") + read + written;
    const output = sum("completion_tokens") || sum("output_tokens", "candidatesTokenCount", "thoughtsTokenCount");
    const cached =
      read ||
      sum("input_tokens_details.cached_tokens", "prompt_tokens_details.cached_tokens", "cachedContentTokenCount");
    const areTokensEstimated = this.counts.size === 0 || wasCutOff;
    const atLeast = (chars: number) => (areTokensEstimated ? Math.round(chars / CHARS_PER_TOKEN) : 0);
    return {
      tokens: {
        input: input || atLeast(requestBytes),
        cached,
        cacheWritten: written,
        output: Math.max(output, atLeast(this.writtenChars)),
      },
      areTokensEstimated,
    };
  }

  private note(usage: unknown, prefix: string): void {
    for (const name of isObject(usage) ? Object.keys(usage) : []) {
      const count = numberAt(usage, name);
      if (count !== undefined) this.counts.set(prefix + name, Math.max(count, this.counts.get(prefix + name) ?? 0));
      else if (!prefix) this.note(dig(usage, name), `${name}.`);
    }
  }
}
