import { dig, isObject, numberAt } from "../protocol/json.js";
import type { Billed } from "./prices.js";

/** The numbers in a reply's usage, by whatever names its provider gives them. */
export class UsageCounts {
  private readonly counts = new Map<string, number>();

  /** Counts are running totals, so the latest holds. A zero says nothing: gateways send those for what they lack. */
  note(usage: unknown, prefix = ""): this {
    for (const name of isObject(usage) ? Object.keys(usage) : []) {
      const count = numberAt(usage, name) ?? 0;
      if (count > 0) this.counts.set(prefix + name, count);
      else if (!prefix) this.note(dig(usage, name), `${name}.`);
    }
    return this;
  }

  billed(): Billed {
    // Anthropic alone counts its cache apart from the input.
    const apart = this.sum("cache_read_input_tokens", "cache_creation_input_tokens");
    const prompt = this.sum("prompt_tokens");
    // Chat Completions from xAI and Google leave thinking out of the completion, but not out of the total.
    const beyondPrompt = prompt && !apart ? this.sum("total_tokens") - prompt : 0;
    return {
      input: prompt || this.sum("promptTokenCount", "toolUsePromptTokenCount") || this.sum("input_tokens") + apart,
      cached: this.first(
        "cache_read_input_tokens",
        "input_tokens_details.cached_tokens",
        "prompt_tokens_details.cached_tokens",
        "prompt_cache_hit_tokens",
        "cachedContentTokenCount",
      ),
      cacheWritten: this.first(
        "cache_creation_input_tokens",
        "input_tokens_details.cache_write_tokens",
        "prompt_tokens_details.cache_write_tokens",
      ),
      output:
        Math.max(this.sum("completion_tokens"), beyondPrompt) ||
        this.sum("output_tokens", "candidatesTokenCount", "thoughtsTokenCount"),
      cacheWrittenForAnHour: this.sum("cache_creation.ephemeral_1h_input_tokens"),
      searches: this.sum("server_tool_use.web_search_requests"),
      statedUsd: this.counts.get("cost"),
    };
  }

  private sum(...names: string[]): number {
    return names.reduce((total, name) => total + (this.counts.get(name) ?? 0), 0);
  }

  private first(...names: string[]): number {
    return names.map((name) => this.counts.get(name)).find(Boolean) ?? 0;
  }
}
