import { raised } from "../../authority/budget.js";
import type { Budget, Measure } from "../../protocol/budgets.js";
import { readAmount } from "../../protocol/budgets.js";
import type { Table } from "../../store/table.js";
import { clock } from "../../system/clock.js";
import type { Uses } from "../services.js";
import type { Spent } from "../session/spent.js";

/** A stored format. `extra` is what the person has allowed beyond the daily budget, for that day. */
interface Day {
  date: string;
  spent: Budget;
  extra?: Budget;
}

/** What all sessions have spent since this machine's midnight. */
export class DailySpend {
  private readonly table: Table<Day>;
  private stored: Day | undefined;

  constructor(private readonly services: Uses<"settings" | "store">) {
    this.table = services.store.table("meta");
    this.stored = this.table.get("day");
  }

  get spent(): Budget {
    return this.today.spent;
  }

  get budget(): Budget | undefined {
    const setting = this.services.settings.current["sessions.dailyBudget"];
    const budget = typeof setting === "string" ? readAmount(setting) : setting > 0 ? { usd: setting } : undefined;
    const plus = (measure: Measure) => budget?.[measure] && Math.max(budget[measure], this.today.extra?.[measure] ?? 0);
    return budget && { usd: plus("usd"), tokens: plus("tokens") };
  }

  get midnight(): number {
    return new Date(clock.now()).setHours(24, 0, 0, 0);
  }

  add({ cost, totalTokens }: Spent): void {
    const { usd = 0, tokens = 0 } = this.spent;
    this.save({
      ...this.today,
      spent: { usd: usd + (cost?.currency === "USD" ? cost.amount : 0), tokens: tokens + totalTokens },
    });
  }

  raise(): void {
    this.save({ ...this.today, extra: raised(this.budget ?? {}, this.spent) });
  }

  private get today(): Day {
    const date = new Date(clock.now()).toDateString();
    return this.stored?.date === date ? this.stored : { date, spent: {} };
  }

  private save(day: Day): void {
    this.stored = day;
    this.table.put("day", day);
  }
}
