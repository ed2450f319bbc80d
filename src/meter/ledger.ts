import type { Allowance } from "./wire.js";

interface Entry {
  number: number;
  accounts: string[];
  usd: number;
  tokens: number;
}

/** What is left of each budget: what the daemon last said, less all that has been spent since. It needs no daemon. */
export class Ledger {
  private readonly allowances = new Map<string, Allowance>();
  private unseen: Entry[] = [];
  private lastNumber = 0;

  /** Returns the entry's number. */
  add(entry: Omit<Entry, "number">): number {
    this.unseen.push({ ...entry, number: ++this.lastNumber });
    return this.lastNumber;
  }

  /** The daemon names every account that the entries up to `seen` have changed. */
  allow(seen: number, allowances: Record<string, Allowance | null>): void {
    this.unseen = this.unseen.filter(({ number }) => number > seen);
    for (const [account, allowance] of Object.entries(allowances))
      if (allowance) this.allowances.set(account, allowance);
      else this.allowances.delete(account);
  }

  isUsedUp(accounts: string[], now: number): boolean {
    return accounts.some((account) => {
      const allowance = this.allowances.get(account);
      if (!allowance) return false;
      const since = this.unseen.filter((entry) => entry.accounts.includes(account));
      const isOut = (measure: "usd" | "tokens") =>
        since.reduce((sum, entry) => sum + entry[measure], 0) >= (allowance[measure] ?? Number.POSITIVE_INFINITY);
      return isOut("usd") || isOut("tokens") || now >= (allowance.until ?? Number.POSITIVE_INFINITY);
    });
  }
}
