import type { SessionUpdate } from "@agentclientprotocol/sdk";
import { numberAt, textAt } from "../protocol/json.js";
import type { Usage } from "../protocol/rows.js";

/** The running total of cost that an update reports, if it does. */
export function reportedCost(update: SessionUpdate): Usage["cost"] {
  const amount = update.sessionUpdate === "usage_update" ? numberAt(update, "cost", "amount") : undefined;
  return amount === undefined || amount < 0 ? null : { amount, currency: textAt(update, "cost", "currency") ?? "USD" };
}
