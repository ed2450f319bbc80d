import type { Config } from "../../config/config-schema.js";
import type { Tokens } from "../../harness/observer.js";
import type { Price } from "../../meter/prices.js";
import { costOf } from "../../meter/prices.js";
import { AcpmuxError } from "../../protocol/errors.js";
import type { Session } from "./session.js";

/** Small enough for a provider's lowest tier of prices. */
const SAMPLE = 1000;

/** In dollars. A harness reports sums and parts of requests, so the higher tier of a long request cannot be applied. */
export function costOfReported(config: Config, session: Session, tokens: Tokens): number {
  const model = tokens.model ?? session.record.model ?? session.record.reported?.model ?? null;
  const own = configuredPrice(config, session);
  const rate = (input: number, cached: number, output: number) =>
    costOf({ input, cached, output, cacheWritten: 0 }, model, own).usd / SAMPLE;
  return (
    (tokens.input - tokens.cached) * rate(SAMPLE, 0, 0) +
    tokens.cached * rate(SAMPLE, SAMPLE, 0) +
    tokens.output * rate(0, 0, SAMPLE)
  );
}

/** What config.json says that a session's tokens cost. */
export function configuredPrice({ prices }: Config, { record }: Session): Price | undefined {
  const model = record.model ?? record.reported?.model ?? "";
  return [`${record.harness}/${model}`, model, record.harness, record.family]
    .map((key) => prices.get(key))
    .find(Boolean);
}

/** Whether a budget in dollars could not count what it spends: it reports nothing, or a cost in another currency. */
export function isUnpriced(config: Config, session: Session): boolean {
  const { metered, lastTurn, usage } = session.record;
  if (metered === "wire") return false;
  const isSilent =
    session.harnessFamily.reportsCost === undefined &&
    lastTurn?.outcome === "completed" &&
    !usage?.totalTokens &&
    !usage?.cost;
  return (isSilent && !configuredPrice(config, session)) || (usage?.cost?.currency ?? "USD") !== "USD";
}

export function unpriced(harness: string): AcpmuxError {
  return new AcpmuxError(
    "budget.unpriced",
    `${harness} reports no usage that can be counted in dollars. Use a budget in time, or in tokens if it reports those.`,
  );
}
