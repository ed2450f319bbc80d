import { lineage } from "../../authority/standing.js";
import { reportedCost } from "../../harness/usage.js";
import { dig, numberAt } from "../../protocol/json.js";
import type { Usage } from "../../protocol/rows.js";
import type { Core } from "../parts.js";
import type { Session } from "../session/session.js";

const NONE: Usage = { inputTokens: 0, outputTokens: 0, totalTokens: 0, cost: null };

/** Adds what harnesses report to each session, and to the tree total of it and of each ancestor. */
export function meterUsage({ events, sessions }: Core): void {
  const add = (session: Session, spent: Usage) => {
    sessions.apply(session, { type: "metered", totals: { usage: sum(session.record.usage, spent) } });
    for (const node of lineage(session)) {
      sessions.apply(node, { type: "metered", totals: { treeUsage: sum(node.record.treeUsage, spent) } });
    }
  };

  events.on("turn_ended", ({ session, response }) => {
    if (!dig(response, "usage")) return;
    const count = (field: string) => Math.max(0, numberAt(response, "usage", field) ?? 0);
    const [inputTokens, outputTokens] = [count("inputTokens"), count("outputTokens")];
    add(session, {
      inputTokens,
      outputTokens,
      totalTokens: count("totalTokens") || inputTokens + outputTokens,
      cost: null,
    });
  });

  events.on("agent_update", ({ session, update }) => {
    const total = reportedCost(update);
    if (!total) return;
    // Cost is a running total. One that has gone down belongs to a new agent that counts from zero.
    const before = session.record.reportedCost ?? 0;
    sessions.apply(session, { type: "metered", totals: { reportedCost: total.amount } });
    add(session, {
      ...NONE,
      cost: { ...total, amount: total.amount >= before ? total.amount - before : total.amount },
    });
  });
}

/** Currencies are not converted: a total keeps its first, and leaves out any other. */
function sum(total: Usage = NONE, spent: Usage): Usage {
  const addsCost = spent.cost && (!total.cost || total.cost.currency === spent.cost.currency);
  return {
    inputTokens: total.inputTokens + spent.inputTokens,
    outputTokens: total.outputTokens + spent.outputTokens,
    totalTokens: total.totalTokens + spent.totalTokens,
    cost:
      addsCost && spent.cost ? { ...spent.cost, amount: (total.cost?.amount ?? 0) + spent.cost.amount } : total.cost,
  };
}
