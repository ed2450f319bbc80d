import type { Buffered, Committer } from "./committer.js";
import type { Database } from "./database.js";

/** JSON documents by id. A document is serialized when it is committed, so many changes to one cost one write. */
export class Table<Document> implements Buffered {
  /** Undefined marks a deletion. */
  private readonly pending = new Map<string, Document | undefined>();

  constructor(
    private readonly database: Database,
    private readonly committer: Committer,
    private readonly table: string,
  ) {}

  get(id: string): Document | undefined {
    if (this.pending.has(id)) return this.pending.get(id);
    const row = this.database.get<{ body: string }>(`SELECT body FROM ${this.table} WHERE id = ?`, [storable(id)]);
    return row && this.database.parse<Document>(row.body);
  }

  /** Everything that is committed. It is read as one string, which is several times faster than row by row. */
  load(): Document[] {
    const row = this.database.get<{ list: string | null }>(`SELECT group_concat(body) AS list FROM ${this.table}`);
    return this.database.parse(`[${row?.list ?? ""}]`);
  }

  /** Of the committed documents whose id is `owner`, a slash and a key, the first whose key is not less than `from`. */
  firstUnder(owner: string, from: string): Document | undefined {
    const row = this.database.get<{ body: string }>(
      `SELECT body FROM ${this.table} WHERE id >= ? AND id < ? ORDER BY id LIMIT 1`,
      [`${owner}/${from}`, `${owner}0`],
    );
    return row && this.database.parse<Document>(row.body);
  }

  put(id: string, document: Document): void {
    this.pending.set(id, document);
    this.committer.changed(this);
  }

  delete(id: string): void {
    this.pending.set(id, undefined);
    this.committer.changed(this);
  }

  /** Deletes every document whose id is `owner`, a slash, and anything. */
  deleteUnder(owner: string): void {
    const stored = this.database.all<{ id: string }>(`SELECT id FROM ${this.table} WHERE id > ? AND id < ?`, [
      `${owner}/`,
      `${owner}0`,
    ]);
    for (const { id } of stored) this.delete(id);
  }

  /** For documents with an `at`. Deletes some that are older than `time`, and says whether there may be more. */
  expire(time: number): boolean {
    const old = this.database.all<{ id: string }>(`SELECT id FROM ${this.table} WHERE body ->> 'at' < ? LIMIT 1000`, [
      time,
    ]);
    for (const { id } of old) this.delete(id);
    return old.length === 1000;
  }

  write(): void {
    // Unlike REPLACE, this leaves the row where it is, and so writes no page of an index.
    const put = `INSERT INTO ${this.table} VALUES (?, ?) ON CONFLICT DO UPDATE SET body = excluded.body`;
    for (const [id, document] of this.pending) {
      if (document === undefined) this.database.run(`DELETE FROM ${this.table} WHERE id = ?`, [storable(id)]);
      else this.database.run(put, [storable(id), JSON.stringify(document)]);
    }
  }

  written(): void {
    this.pending.clear();
  }
}

/** Part of an id may come from a client, and libsql would cut it at a NUL. */
function storable(id: string): string {
  return id.replaceAll("\0", "\\0");
}
