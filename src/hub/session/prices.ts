import type { Config } from "../../config/config-schema.js";
import type { Family } from "../../harness/family.js";
import type { Price } from "../../meter/prices.js";
import { AcpmuxError } from "../../protocol/errors.js";
import type { Session } from "./session.js";
import type { Spent } from "./spent.js";

/** The price of a session's tokens: from config.json, else its family's rough one. */
export function priceOf(
  { prices }: Config,
  { harness, model, family }: { harness: string; model: string | null; family: Family },
): Price | undefined {
  const named = [`${harness}/${model}`, model ?? "", harness, family.name].map((key) => prices.get(key)).find(Boolean);
  return named ?? family.roughPrice?.(model);
}

export function costAt(
  { input, cached = input, output }: Price,
  { inputTokens, cachedTokens = 0, outputTokens }: Spent,
): number {
  return ((inputTokens - cachedTokens) * input + cachedTokens * cached + outputTokens * output) / 1e6;
}

/** What config.json says that a session's tokens cost. */
export function configuredPrice({ prices }: Config, { record }: Session): Price | undefined {
  const model = record.model ?? record.reported?.model ?? "";
  return [`${record.harness}/${model}`, model, record.harness, record.family]
    .map((key) => prices.get(key))
    .find(Boolean);
}

export function priceOfSession(config: Config, { record, harnessFamily: family }: Session): Price | undefined {
  return priceOf(config, { harness: record.harness, model: record.model ?? record.reported?.model ?? null, family });
}

/** Whether a budget in dollars could not count what it spends. An unknown harness must report a cost with its tokens. */
export function isUnpriced(config: Config, session: Session): boolean {
  if (session.record.metered === "wire") return false;
  const { reportsCost } = session.harnessFamily;
  const { lastTurn, usage } = session.record;
  const isSilent =
    reportsCost === false ||
    (reportsCost === undefined && (lastTurn?.outcome === "completed" || Boolean(usage?.totalTokens)) && !usage?.cost);
  return (isSilent && !priceOfSession(config, session)) || (usage?.cost?.currency ?? "USD") !== "USD";
}

export function unpriced(harness: string): AcpmuxError {
  return new AcpmuxError(
    "budget.unpriced",
    `${harness} reports no cost in dollars, so such a budget needs its prices. Add "prices": {"${harness}": {"input": 1.25, "output": 10}} ` +
      "to config.json, with your model's dollars for a million tokens, or use a budget in tokens.",
  );
}
