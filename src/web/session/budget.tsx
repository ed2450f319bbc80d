import { useState } from "react";
import { type Budget, budgetText, readAmount } from "../../protocol/budgets.js";
import { meteredText, spentText } from "../../protocol/row-text.js";
import type { Row } from "../../protocol/rows.js";
import { useAction } from "../calls.js";
import { daemon } from "../daemon.js";
import { Problem } from "../parts.js";

export const BUDGET_EXAMPLE = "Such as $5, 2M tokens or 8h";

export function budgetFrom(written: string): Budget {
  const budget = readAmount(written);
  if (!budget) throw new Error("Write the budget as $5, 2M tokens or 8h. Several may follow each other.");
  return budget;
}

/** What a session and its descendants have spent, and their budget. */
export function BudgetForm({ row }: { row: Row }) {
  const { sessionId, budget, paused } = row;
  const [typed, setTyped] = useState(budget ? budgetText(budget) : "");
  const action = useAction();
  const set = (next: Budget | null) => daemon.call("_acpmux/set_budget", { sessionId, budget: next });
  const save = () => action.run(async () => set(budgetFrom(typed)));
  const binding = daemon.board.path(row.parent).filter((ancestor) => ancestor.budget);
  return (
    <>
      <p>
        {row.name} and its descendants have spent {spentText(row.treeUsage) || "nothing"}, {meteredText(row)}.
      </p>
      <p role="status">
        {budget ? `Their budget is ${budgetText(budget)}.` : "They have no budget of their own."}
        {binding.map(({ name, budget }) => budget && ` That of ${name} binds them too: ${budgetText(budget)}.`)}
        {paused?.reason === "budget" && " A budget is used up, so they are paused."}
      </p>
      <div className="entry">
        <input
          aria-label="New budget"
          placeholder={BUDGET_EXAMPLE}
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
          onInput={action.clear}
          onKeyDown={({ key }) => key === "Enter" && save()}
        />
        <button type="button" className="primary" onClick={save}>
          Set
        </button>
        {budget && (
          <button type="button" onClick={() => action.run(() => set(null).then(() => setTyped("")))}>
            Remove
          </button>
        )}
      </div>
      <Problem>{action.error}</Problem>
    </>
  );
}
