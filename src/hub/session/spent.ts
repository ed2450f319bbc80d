import type { Tokens } from "../../harness/observer.js";
import type { Spending } from "../../meter/wire.js";
import type { Usage } from "../../protocol/rows.js";

/** Usage as it is stored: with how much of it is acpmux's own estimate. */
export type Spent = Omit<Usage, "estimated"> & { estimatedTokens?: number; estimatedCost?: number };

export const NOTHING_SPENT: Spent = { inputTokens: 0, outputTokens: 0, totalTokens: 0, cost: null };

export function spentOn({ input, cached, output }: Tokens): Spent {
  return { inputTokens: input, cachedTokens: cached, outputTokens: output, totalTokens: input + output, cost: null };
}

export function estimatedAt(amount: number): Spent {
  return { ...NOTHING_SPENT, cost: { amount, currency: "USD" }, estimatedCost: amount };
}

export function spentOnWire({ tokens, usd, areTokensEstimated, isPriceKnown }: Spending): Spent {
  return {
    ...spentOn(tokens),
    cost: { amount: usd, currency: "USD" },
    estimatedTokens: areTokensEstimated ? tokens.input + tokens.output : 0,
    estimatedCost: isPriceKnown ? 0 : usd,
  };
}

/** `total` plus or minus `part`. Currencies are not converted: a total keeps its first, and leaves out any other. */
export function addSpent(total: Spent = NOTHING_SPENT, part: Spent, sign: 1 | -1 = 1): Spent {
  const sum = (field: Exclude<keyof Spent, "cost">) => (total[field] ?? 0) + sign * (part[field] ?? 0);
  const { cost } = part;
  const addsCost = cost && (!total.cost?.amount || total.cost.currency === cost.currency);
  return {
    inputTokens: sum("inputTokens"),
    cachedTokens: sum("cachedTokens") || undefined,
    outputTokens: sum("outputTokens"),
    totalTokens: sum("totalTokens"),
    cost: addsCost ? { ...cost, amount: tidy((total.cost?.amount ?? 0) + sign * cost.amount) } : total.cost,
    estimatedTokens: sum("estimatedTokens") || undefined,
    estimatedCost: tidy(sum("estimatedCost")) || undefined,
  };
}

export function usageOf(spent: Spent | undefined): Usage | null {
  if (!spent) return null;
  const { estimatedTokens, estimatedCost, ...usage } = spent;
  return { ...usage, estimated: Boolean(estimatedTokens || estimatedCost) || undefined };
}

/** So that an estimate that is added and taken away again leaves nothing behind. */
function tidy(amount: number): number {
  return Math.round(amount * 1e9) / 1e9;
}
