import { closeSync, openSync } from "node:fs";
import { AcpmuxError, messageOf } from "../protocol/errors.js";
import { clock, type Timer } from "../system/clock.js";
import { Committer } from "./committer.js";
import { Database } from "./database.js";
import { Eraser } from "./eraser.js";
import { Journal } from "./journal.js";
import { migrate } from "./migrations.js";
import { Reserve } from "./reserve.js";
import { SearchIndex } from "./search.js";
import { Table } from "./table.js";

export class Store {
  readonly database: Database;
  readonly committer: Committer;
  readonly journal: Journal;
  readonly search: SearchIndex;
  readonly eraser: Eraser;
  private readonly firstRefill: Timer;

  constructor(path: string) {
    const reserve = new Reserve(`${path}.reserve`);
    // Even to open a database takes a little disk space.
    if (reserve.isDiskFull) reserve.spend();
    try {
      closeSync(openSync(path, "a", 0o600));
      this.database = new Database(path);
      migrate(this.database);
    } catch (error) {
      if (error instanceof AcpmuxError) throw error;
      throw new AcpmuxError(
        "daemon.unavailable",
        `Cannot open ${path} (${messageOf(error)}). Check that its disk has room and that it is acpmux's database.`,
      );
    }
    this.committer = new Committer(this.database, reserve);
    this.eraser = new Eraser(this.database, this.committer);
    this.eraser.makeShrinkable();
    // Not at once, which would keep the first command waiting.
    this.firstRefill = clock.after(200, () => this.committer.problem || void reserve.refill());
    this.journal = new Journal(this.database, this.committer);
    this.search = new SearchIndex(this.database, this.committer, this.journal);
  }

  /** Each table, or each id of `meta`, has one owner, who knows the type of its documents. */
  table<Document>(name: string): Table<Document> {
    return new Table(this.database, this.committer, name);
  }

  /** The transcript leaves the file with the eraser's next run. */
  removeJournal(journalId: number): void {
    this.journal.forget(journalId);
    this.search.forget(journalId);
    this.eraser.markForErasure(journalId);
  }

  close(): void {
    this.firstRefill.cancel();
    this.committer.close();
    this.database.close();
  }
}
