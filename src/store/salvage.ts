import { hasReason } from "../protocol/errors.js";
import { Database, type Value } from "./database.js";
import { MIGRATIONS, migrate } from "./migrations.js";

type Key = string | number;
type Row = Record<string, Value>;
/** The column by which a table's own pages are ordered, so that a damaged index hides no row. */
type Order = "rowid" | "id";

export interface Copied {
  rows: number;
  /** The tables of which a part could not be read. */
  damaged: string[];
}

/** Copies every row that can still be read into a new database. The search index is left out, and is built again. */
export function copyReadable(damagedPath: string, newPath: string): Copied {
  const [from, to] = [new Database(damagedPath), new Database(newPath)];
  const format = readOrSkip(() => from.get<{ user_version: number }>("PRAGMA user_version"))?.user_version;
  migrate(to, MIGRATIONS.slice(0, format || undefined));
  const tables = to.all<{ name: string; order: Order }>(
    `SELECT name, iif(wr, 'id', 'rowid') AS "order" FROM pragma_table_list
     WHERE name NOT LIKE 'search%' AND name NOT LIKE 'sqlite%' ORDER BY name`,
  );
  const copied: Copied = { rows: 0, damaged: [] };
  to.transaction(() => {
    for (const { name, order } of tables) {
      const isWhole = readAround(from, name, order, (row) => {
        from.parse(String(row.body));
        const values = Object.values(row);
        to.run(`INSERT OR IGNORE INTO ${name} VALUES (${values.map(() => "?")})`, values);
      });
      if (!isWhole) copied.damaged.push(name);
      copied.rows += to.get<{ count: number }>(`SELECT count(*) AS count FROM ${name}`)?.count ?? 0;
    }
  });
  from.close();

  to.close();
  return copied;
}

/**
 * Reads a table up to a damaged page, looks for a key beyond it that can be read, and reads back from there to the
 * damage before it goes on. Returns whether nothing was passed over.
 */
function readAround(database: Database, table: string, order: Order, take: (row: Row) => void): boolean {
  let isWhole = true;
  const next = (direction: ">" | "<=" | "<", key: Key) =>
    readOrSkip(() =>
      database.all<Row & { key: Key }>(
        `SELECT ${order} AS key, * FROM ${table} WHERE ${order} ${direction} ? ORDER BY ${order} ${direction === ">" ? "" : "DESC"} LIMIT 1`,
        [key],
      ),
    );
  const keep = ({ key: _key, ...row }: Row) => {
    if (!readOrSkip(() => [take(row)])) isWhole = false;
  };
  for (let last: Key = order === "rowid" ? 0 : ""; ; ) {
    let rows = next(">", last);
    if (!rows) {
      isWhole = false;
      for (const key of keysAfter(last)) {
        rows = next(">", key);
        if (!rows) continue;
        for (let [row] = next("<=", key) ?? []; row && row.key > last; [row] = next("<", row.key) ?? []) keep(row);
        break;
      }
    }
    const [row] = rows ?? [];
    if (!row) return isWhole;
    keep(row);
    last = row.key;
  }
}

/** Ever further guesses at a key beyond the damage. */
function* keysAfter(last: Key): Generator<Key> {
  if (typeof last === "number") {
    for (let step = 1; last + step < Number.MAX_SAFE_INTEGER; step = Math.ceil(step * 1.1)) yield last + step;
    return;
  }
  for (let length = last.length; length >= 0; length--) {
    for (let code = (last.charCodeAt(length) || 32) + 1; code < 127; code++)
      yield last.slice(0, length) + String.fromCharCode(code);
  }
}

function readOrSkip<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (hasReason(error, "database.damaged")) return undefined;
    throw error;
  }
}
