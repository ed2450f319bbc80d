import type { ReplyTokens } from "./wire.js";

/** In dollars for a million tokens. */
export interface Price {
  input: number;
  cached?: number;
  output: number;
}

/** Tokens, and what else a reply may say that bears on its price. */
export interface Billed extends ReplyTokens {
  /** The part of `cacheWritten` that is kept for an hour, which costs more. */
  cacheWrittenForAnHour?: number;
  searches?: number;
  /** What a gateway such as OpenRouter says that it charged. */
  statedUsd?: number;
}

/** A model that nobody has a price for is never free: it is taken to cost what a large one does. */
const UNKNOWN_MODEL: Price = { input: 5, cached: 0.5, output: 25 };

/** By the person's own price if there is one, and else by the providers' published ones. */
export function costOf(tokens: Billed, model: string | null, own?: Price): { usd: number; isPriceKnown: boolean } {
  const known = own ? costAt(own, tokens) : (publishedCost(tokens, model ?? "") ?? tokens.statedUsd);
  return { usd: known ?? costAt(UNKNOWN_MODEL, tokens), isPriceKnown: known !== undefined };
}

function costAt({ input, cached = input, output }: Price, tokens: ReplyTokens): number {
  return (Math.max(0, tokens.input - tokens.cached) * input + tokens.cached * cached + tokens.output * output) / 1e6;
}

/** Loads the table of prices, which takes a tenth of a second and is therefore left until it is needed. */
export function priceTable(): typeof import("@pydantic/genai-prices") {
  return require("@pydantic/genai-prices");
}

function publishedCost(billed: Billed, model: string): number | undefined {
  const { input, cached, cacheWritten, output, cacheWrittenForAnHour = 0, searches = 0 } = billed;
  const usage = {
    input_tokens: Math.max(input, cached + cacheWritten),
    cache_read_tokens: cached,
    cache_write_tokens: cacheWritten,
    cache_write_1h_tokens: Math.min(cacheWrittenForAnHour, cacheWritten),
    output_tokens: output,
    web_searches: searches,
  };
  // A gateway names a model after its maker, as in `anthropic/claude-opus-4` or `us.anthropic.claude-opus-4`, and a
  // harness may add a variant in brackets.
  const name = model.replace(/^.*(\/|anthropic\.)|\[.*$/g, "");
  try {
    return priceTable().calcPrice(usage, name)?.total_price || undefined;
  } catch {
    // The table throws on counts that it finds at odds, and such a reply must still be counted.
    return undefined;
  }
}
