import { statSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { messageOf } from "../protocol/errors.js";
import { Lanes } from "../system/lanes.js";
import { log } from "../system/log.js";
import type { Committer } from "./committer.js";
import type { Database } from "./database.js";
import { MAX_SEQ, SPAN } from "./journal.js";
import { Table } from "./table.js";

/** Each step is small enough to fit in the reserve, and to keep nobody waiting. */
const STEP_BYTES = 256 * 1024;
const STEP_PAGES = 64;
const STEP_ROWS = 500;
const INCREMENTAL = 2;

/** Erases the transcripts of removed sessions from the file, and gives their space back to the disk. */
export class Eraser {
  /** The journals that are still to be erased, by this daemon or the next. Their ids must not be used again till then. */
  readonly pending: number[];
  private readonly meta: Table<number[]>;
  private readonly lanes = new Lanes();

  constructor(
    private readonly database: Database,
    private readonly committer: Committer,
  ) {
    this.meta = new Table(database, committer, "meta");
    this.pending = this.meta.get("doomed") ?? [];
  }

  /** The size of the database with its write-ahead log. */
  get bytesOnDisk(): number {
    const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    return sizeOf(this.database.path) + sizeOf(`${this.database.path}-wal`);
  }

  markForErasure(journalId: number): void {
    this.pending.push(journalId);
    this.meta.put("doomed", this.pending);
  }

  /** A database from before format 4 cannot shrink until it is rewritten, which takes as much disk space again. */
  makeShrinkable(): void {
    if (this.number("PRAGMA auto_vacuum") === INCREMENTAL) return;
    try {
      this.database.exec("PRAGMA auto_vacuum = INCREMENTAL; VACUUM");
    } catch (error) {
      log(`the database cannot be made to shrink yet: ${messageOf(error)}`);
    }
    this.database.emptyLog();
  }

  /** Resolves when all that is pending so far has left the file. */
  erase(): Promise<void> {
    return this.lanes.run("", async () => {
      const journalIds = [...this.pending];
      await this.committer.committed();
      let wasIndexed = false;
      for (const journalId of journalIds) {
        await this.inSteps(() => this.deleteSome("events", "body", journalId));
        wasIndexed = (await this.inSteps(() => this.deleteSome("search", "text", journalId))) > 0 || wasIndexed;
      }
      // The index keeps a deleted passage's words until its parts are merged. A negative size starts a merge of all.
      if (wasIndexed) await this.inSteps((step) => this.mergeIndex(step === 0 ? -STEP_PAGES : STEP_PAGES));
      this.pending.splice(0, journalIds.length);
      this.meta.put("doomed", this.pending);
      await this.committer.committed();
      await this.inSteps(() => this.shrink());
      this.database.emptyLog();
    });
  }

  /** Repeats a step until it finds nothing to do, and resolves with how many did something. */
  private async inSteps(step: (index: number) => boolean): Promise<number> {
    for (let index = 0; ; index++) {
      let didWork = false;
      this.committer.transact(() => {
        didWork = step(index);
      });
      if (!didWork) return index;

      await nextTurn();
    }
  }

  private deleteSome(table: string, column: string, journalId: number): boolean {
    const where = "WHERE rowid BETWEEN CAST(? AS INTEGER) AND CAST(? AS INTEGER)";
    const first = journalId * SPAN;
    const rows = this.database.all<{ id: number; bytes: number }>(
      `SELECT rowid AS id, octet_length(${column}) AS bytes FROM ${table} ${where} ORDER BY rowid LIMIT ${STEP_ROWS}`,
      [first, first + MAX_SEQ],
    );
    let total = 0;
    const overflows = ({ bytes }: { bytes: number }) => {
      total += bytes;
      return total > STEP_BYTES;
    };
    const last = rows.find(overflows) ?? rows.at(-1);
    if (last) this.database.run(`DELETE FROM ${table} ${where}`, [first, last.id]);
    return last !== undefined;
  }

  private mergeIndex(pages: number): boolean {
    const before = this.number("SELECT total_changes()");
    this.database.exec(`INSERT INTO search (search, rank) VALUES ('merge', ${pages})`);
    return this.number("SELECT total_changes()") - before > 1;
  }

  private shrink(): boolean {
    const before = this.number("PRAGMA freelist_count");
    this.database.all(`PRAGMA incremental_vacuum(${STEP_PAGES})`);
    return this.number("PRAGMA freelist_count") < before;
  }

  private number(sql: string): number {
    return Object.values(this.database.all<Record<string, number>>(sql)[0] ?? {})[0] ?? 0;
  }
}
