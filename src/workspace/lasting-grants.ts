import { EventEmitter } from "node:events";
import type { Store } from "../store/store.js";
import type { Table } from "../store/table.js";

/** What the person has allowed for a project or a team from now on. A stored format. */
export interface Remembered {
  /** A project's folder, or the id of a team's first session. */
  scope: string;
  hosts: string[];
  /** Approve rules. */
  rules: string[];
}

export class LastingGrants extends EventEmitter<{ changed: [] }> {
  private readonly table: Table<Remembered>;
  private readonly byScope: Map<string, Remembered>;

  constructor(store: Store) {
    super();
    this.table = store.table("grants");
    this.byScope = new Map(this.table.load().map((grants) => [grants.scope, grants]));
  }

  of(scope: string): Remembered {
    return this.byScope.get(scope) ?? { scope, hosts: [], rules: [] };
  }

  all(): Remembered[] {
    return [...this.byScope.values()];
  }

  add(scope: string, list: "hosts" | "rules", added: string[]): void {
    this.set({ ...this.of(scope), [list]: [...new Set([...this.of(scope)[list], ...added])] });
  }

  /** Without `removed`, all of them. */
  remove(scope: string, removed?: readonly string[]): void {
    const { hosts, rules } = this.of(scope);
    const stays = (grant: string) => removed !== undefined && !removed.includes(grant);
    if (this.byScope.has(scope)) this.set({ scope, hosts: hosts.filter(stays), rules: rules.filter(stays) });
  }

  private set(grants: Remembered): void {
    const { scope, hosts, rules } = grants;
    if (hosts.length + rules.length > 0) {
      this.byScope.set(scope, grants);
      this.table.put(scope, grants);
    } else {
      this.byScope.delete(scope);
      this.table.delete(scope);
    }
    this.emit("changed");
  }
}
