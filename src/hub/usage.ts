import { lineage } from "../authority/standing.js";
import { dig, numberAt, textAt } from "../protocol/json.js";
import type { Usage } from "../protocol/rows.js";
import type { Agents } from "./agents.js";
import type { Session } from "./session.js";
import type { Sessions } from "./sessions.js";
import type { Turns } from "./turns.js";

const NONE: Usage = { inputTokens: 0, outputTokens: 0, totalTokens: 0, cost: null };

/** Adds what harnesses report to each session, and to the tree total of it and of each ancestor. */
export function meterUsage(agents: Agents, turns: Turns, sessions: Sessions): void {
  const add = (session: Session, spent: Usage) => {
    session.record.usage = sum(session.record.usage, spent);
    for (const node of lineage(session)) {
      node.record.treeUsage = sum(node.record.treeUsage, spent);
      sessions.save(node);
    }
  };

  turns.on("ended", (session, _result, response) => {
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

  agents.on("update", (session, update) => {
    const total = update.sessionUpdate === "usage_update" ? numberAt(update, "cost", "amount") : undefined;
    if (total === undefined || total < 0) return;
    // Cost is a running total. One that has gone down belongs to a new agent that counts from zero.
    const before = session.record.reportedCost ?? 0;
    session.record.reportedCost = total;
    const cost = {
      amount: total >= before ? total - before : total,
      currency: textAt(update, "cost", "currency") ?? "USD",
    };
    add(session, { ...NONE, cost });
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
