import { isWithin } from "../authority/paths.js";
import type { Store } from "../store/store.js";
import type { Table } from "../store/table.js";
import type { Session } from "./session.js";

/** The folders that the person has trusted, by real path. Trust covers everything inside one. */
export class TrustedFolders {
  private readonly table: Table<string>;
  private readonly folders: Set<string>;

  constructor(store: Store) {
    this.table = store.table("trust");
    this.folders = new Set(this.table.load());
  }

  list(): string[] {
    return [...this.folders].sort();
  }

  covers(path: string): boolean {
    return [...this.folders].some((folder) => isWithin(path, folder));
  }

  /** Whether it is trusted, or a session that began on this machine works in it. */
  knows(path: string, sessions: Session[]): boolean {
    return (
      this.covers(path) ||
      sessions.some(({ record }) => record.cwd === path && !record.remoteOrigin && !record.awaitsTrust)
    );
  }

  add(folder: string): void {
    this.folders.add(folder);
    this.table.put(folder, folder);
  }

  remove(folder: string): void {
    this.folders.delete(folder);
    this.table.delete(folder);
  }
}
