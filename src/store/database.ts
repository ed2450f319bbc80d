import Libsql from "libsql";
import { AcpmuxError, messageOf } from "../protocol/errors.js";
import { textAt } from "../protocol/json.js";

/** No booleans, which abort libsql, and no text with a NUL, which it cuts: documents are stored as JSON. */
export type Value = string | number | null;

/** The only module that knows which SQLite binding is in use. */
export class Database {
  /** Set once any part of the file has turned out to be damaged. */
  damage: AcpmuxError | undefined;
  private readonly connection: Libsql.Database;
  private readonly statements = new Map<string, Libsql.Statement<Value[][]>>();

  constructor(readonly path: string) {
    this.connection = new Libsql(path, { timeout: 0 });
  }

  exec(sql: string): void {
    this.guarded(() => this.connection.exec(sql));
  }

  run(sql: string, values: Value[] = []): void {
    this.guarded(() => this.prepare(sql).run(values));
  }

  get<Row>(sql: string, values: Value[] = []): Row | undefined {
    return this.guarded(() => this.prepare(sql).get(values)) as Row | undefined;
  }

  all<Row>(sql: string, values: Value[] = []): Row[] {
    return this.guarded(() => this.prepare(sql).all(values)) as Row[];
  }

  /** SQLite does not notice damage to the end of a long text. */
  parse<Document>(stored: string): Document {
    try {
      return JSON.parse(stored);
    } catch {
      throw this.damaged("a stored document is cut short");
    }
  }

  /** Moves the write-ahead log into the file, and gives its space back. That may fail, and nothing depends on it. */
  emptyLog(): void {
    try {
      this.exec("PRAGMA wal_checkpoint(TRUNCATE)");
    } catch {
      // The log stays as it is, and whole.
    }
  }

  /** libsql's own wrapper reports a failed rollback in place of the error that caused it. */
  transaction(work: () => void): void {
    this.run("BEGIN");
    try {
      work();
      this.run("COMMIT");
    } catch (error) {
      if (this.connection.inTransaction) this.exec("ROLLBACK");

      throw error;
    }
  }

  /** The file is then whole by itself, and can be copied. */
  close(): void {
    this.emptyLog();
    this.connection.close();
  }

  private guarded<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      // A statement that failed is left half-run, and would hold its old values.
      this.statements.clear();
      throw /^SQLITE_(CORRUPT|NOTADB)/.test(textAt(error, "code") ?? "") ? this.damaged(messageOf(error)) : error;
    }
  }

  private damaged(cause: string): AcpmuxError {
    this.damage ??= new AcpmuxError(
      "database.damaged",
      `${this.path} is damaged (${cause}). \`acpmux daemon salvage\` copies all that can be read into a new database, and keeps this one.`,
    );
    return this.damage;
  }

  private prepare(sql: string): Libsql.Statement<Value[][]> {
    let statement = this.statements.get(sql);
    if (!statement) {
      statement = this.connection.prepare<Value[][]>(sql);
      this.statements.set(sql, statement);
    }
    return statement;
  }
}
