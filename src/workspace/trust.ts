import { isTrusted } from "../authority/folders.js";
import type { Store } from "../store/store.js";
import type { Table } from "../store/table.js";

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
    return isTrusted(path, [...this.folders]);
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
