import { AcpmuxError } from "../protocol/errors.js";
import type { Database } from "./database.js";
import { toFormat4 } from "./format-4.js";
import { toFormat5 } from "./format-5.js";

const documents = (table: string) => `CREATE TABLE ${table} (id TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID;`;

/** SQL, or a function for what SQL says badly. */
type Step = string | ((database: Database) => void);

/** Step N takes a database from version N to N + 1. A released step is never edited. */
export const MIGRATIONS: Step[] = [
  `
  CREATE TABLE events (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, at INTEGER NOT NULL, body TEXT NOT NULL);
  CREATE INDEX events_audit ON events (at) WHERE kind IN ('permission_decision', 'level_changed', 'stopped');
  ${[
    "sessions",
    "offers",
    "queue",
    "receipts",
    "prompts",
    "decisions",
    "tasks",
    "settings",
    "keys",
    "trust",
    "outbox",
    "meta",
  ]
    .map(documents)
    .join("\n")}
  `,
  `CREATE VIRTUAL TABLE search USING fts5 (text, columnsize = 0, tokenize = 'unicode61 remove_diacritics 2');
  ${documents("search_marks")}`,
  documents("hosts") + documents("placements"),
  toFormat4,
  (database) => {
    database.exec(documents("spending") + documents("removed"));
    toFormat5(database);
  },
];

export function migrate(database: Database, migrations: readonly Step[] = MIGRATIONS): void {
  const version = database.get<{ user_version: number }>("PRAGMA user_version")?.user_version ?? 0;
  if (version > migrations.length) {
    throw new AcpmuxError(
      "database.too_new",
      `${database.path} was written by a newer acpmux (format ${version}; this one reads up to ${migrations.length}) ` +
        "and was left untouched. Upgrade acpmux, or set ACPMUX_HOME to another folder.",
    );
  }
  // `auto_vacuum` takes effect only on a file that is still empty.
  if (version === 0) database.exec("PRAGMA auto_vacuum = INCREMENTAL");
  database.exec("PRAGMA secure_delete = FAST");
  // With WAL and NORMAL, a commit survives any crash of a process; only a power cut can lose the last few.
  database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 16777216");
  for (const [index, step] of migrations.entries()) {
    if (index < version) continue;
    database.transaction(() => {
      if (typeof step === "string") database.exec(step);
      else step(database);
      database.exec(`PRAGMA user_version = ${index + 1}`);
    });
  }
}
