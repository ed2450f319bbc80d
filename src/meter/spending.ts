import { costOf } from "./prices.js";
import type { Bill } from "./reply-usage.js";
import type { OwnPrices, ReplyTokens, Spending } from "./wire.js";

/** Prices a bill and adds it up. `named` is the model in the request's path, for a reply that names none. */
export function spendingOf({ items, areTokensEstimated }: Bill, named: string, prices: OwnPrices): Spending {
  const costs = items.map(({ model = named, billed }) =>
    costOf(billed, model, Object.hasOwn(prices.byModel, model) ? prices.byModel[model] : prices.otherwise),
  );
  const total = (kind: keyof ReplyTokens) => items.reduce((sum, { billed }) => sum + billed[kind], 0);
  return {
    tokens: {
      input: total("input"),
      cached: total("cached"),
      cacheWritten: total("cacheWritten"),
      output: total("output"),
    },
    usd: costs.reduce((sum, { usd }) => sum + usd, 0),
    areTokensEstimated,
    isPriceKnown: costs.every(({ isPriceKnown }) => isPriceKnown),
  };
}
