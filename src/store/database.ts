import Libsql from "libsql";

/** No booleans, which abort libsql, and no text with a NUL, which it cuts: documents are stored as JSON. */
export type Value = string | number | null;

/** The only module that knows which SQLite binding is in use. */
export class Database {
  private readonly connection: Libsql.Database;
  private readonly statements = new Map<string, Libsql.Statement<Value[][]>>();

  constructor(readonly path: string) {
    this.connection = new Libsql(path, { timeout: 0 });
  }

  exec(sql: string): void {
    this.connection.exec(sql);
  }

  run(sql: string, values: Value[] = []): void {
    this.prepare(sql).run(values);
  }

  get<Row>(sql: string, values: Value[] = []): Row | undefined {
    return this.prepare(sql).get(values) as Row | undefined;
  }

  all<Row>(sql: string, values: Value[] = []): Row[] {
    return this.prepare(sql).all(values) as Row[];
  }

  /** libsql's own wrapper reports a failed rollback in place of the error that caused it. */
  transaction(work: () => void): void {
    this.run("BEGIN");
    try {
      work();
      this.run("COMMIT");
    } catch (error) {
      if (this.connection.inTransaction) this.exec("ROLLBACK");
      // A statement that failed is left half-run, and would hold its old values.
      this.statements.clear();
      throw error;
    }
  }

  close(): void {
    this.connection.close();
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
