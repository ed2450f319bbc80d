import type { ReplyTokens } from "./wire.js";

/** In dollars for a million tokens. */
export interface Price {
  input: number;
  cached?: number;
  output: number;
}

/** A model that nobody has a price for is never free: it is taken to cost what a large one does. */
const UNKNOWN_MODEL: Price = { input: 5, cached: 0.5, output: 25 };

/** By the person's own price if there is one, and else by the providers' published ones. */
export function costOf(tokens: ReplyTokens, model: string | null, own?: Price): { usd: number; isPriceKnown: boolean } {
  const known = own ? costAt(own, tokens) : publishedCost(tokens, model ?? "");
  return { usd: known ?? costAt(UNKNOWN_MODEL, tokens), isPriceKnown: known !== undefined };
}

function costAt({ input, cached = input, output }: Price, tokens: ReplyTokens): number {
  return ((tokens.input - tokens.cached) * input + tokens.cached * cached + tokens.output * output) / 1e6;
}

/** Loads the table of prices, which takes a tenth of a second and is therefore left until it is needed. */
export function priceTable(): typeof import("@pydantic/genai-prices") {
  return require("@pydantic/genai-prices");
}

function publishedCost({ input, cached, cacheWritten, output }: ReplyTokens, model: string): number | undefined {
  const usage = {
    input_tokens: Math.max(input, cached + cacheWritten),
    cache_read_tokens: cached,
    cache_write_tokens: cacheWritten,
    output_tokens: output,
  };
  // A gateway names a model after its maker, as in `anthropic/claude-opus-4`, and a harness may add a variant in brackets.
  return priceTable().calcPrice(usage, model.replace(/^.*\/|\[.*$/g, ""))?.total_price || undefined;
}
