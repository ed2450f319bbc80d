import { AcpmuxError, hasReason, messageOf } from "../protocol/errors.js";
import { clock, type Timer } from "../system/clock.js";
import { log } from "../system/log.js";
import type { Database } from "./database.js";
import type { Reserve } from "./reserve.js";

/** Holds changes in memory until they are committed. */
export interface Buffered {
  /** Runs inside the transaction, and runs again if that fails. */
  write(): void;
  /** The changes are committed: forget them, and tell whoever waits to see them. */
  written(): void;
}

const RETRY_MS = 500;
/** A commit as recent as this shows that the disk can be written. */
const FRESH_MS = 2;

/**
 * Commits everything that changed in one turn of the event loop as one transaction. Whatever leaves the daemon waits
 * for that commit, so nobody acts on something that a crash could take back.
 */
export class Committer {
  /** Set while commits fail. Changes are kept and retried. */
  failure: AcpmuxError | undefined;
  /** How often the disk has run short. */
  faults = 0;
  /** Told when the disk runs short or the database turns out to be damaged, either of which holds up every agent. */
  onProblem: (problem: AcpmuxError) => void = () => {};
  /** Set while commits live on the reserve. */
  private shortage: AcpmuxError | undefined;
  private dirty = new Set<Buffered>();
  private callbacks: (() => void)[] = [];
  private onFailure: ((error: AcpmuxError) => void)[] = [];
  private scheduled = false;
  private lastWrittenAt = 0;
  private retry: Timer | undefined;
  private spacePoll: Timer | undefined;
  private isClosed = false;

  constructor(
    private readonly database: Database,
    private readonly reserve: Reserve,
  ) {}

  /** While there is one, no new work is accepted, and the keeper, unacknowledged, pauses the agents. */
  get problem(): AcpmuxError | undefined {
    return this.failure ?? this.shortage;
  }

  changed(buffer: Buffered): void {
    this.dirty.add(buffer);
    this.schedule();
  }

  afterCommit(callback: () => void): void {
    this.callbacks.push(callback);
    this.schedule();
  }

  /** Resolves once all changes so far are committed, and rejects if they cannot be for now. */
  committed(): Promise<void> {
    if (this.failure) return Promise.reject(this.failure);
    if (this.dirty.size === 0) return Promise.resolve();
    return new Promise((resolve, reject) => {
      this.afterCommit(resolve);
      this.onFailure.push(reject);
    });
  }

  /** Like `committed`, but waits out a full disk. For a change that cannot be undone, and so must not seem refused. */
  saved(): Promise<void> {
    return this.committed().catch((failure) => {
      if (!hasReason(failure, "disk_full")) throw failure;
      return new Promise((resolve) => this.afterCommit(resolve));
    });
  }

  /** Tries a write of its own unless a commit has just been made, and says whether it did. `problem` is then up to date. */
  probe(): boolean {
    // The time of day can be set back, which must not make an old commit look fresh.
    if (this.problem || Math.abs(clock.now() - this.lastWrittenAt) < FRESH_MS) return false;
    this.checkFreeSpace();
    if (!this.problem) this.tryToWrite([]);
    return true;
  }

  commit(): void {
    const { dirty, callbacks, onFailure } = this;
    this.onFailure = [];
    if (dirty.size > 0 || this.failure) this.tryToWrite(dirty);
    if (this.failure) {
      for (const reject of onFailure) reject(this.failure);
      return;
    }
    this.scheduled = false;
    this.dirty = new Set();
    this.callbacks = [];
    for (const buffer of dirty) buffer.written();
    for (const callback of callbacks) callback();
  }

  /** Makes the last commit, and leaves no timer that would keep the process alive. */
  close(): void {
    this.commit();
    this.isClosed = true;
    this.retry?.cancel();
    this.spacePoll?.cancel();
  }

  /** One transaction, now. If the disk is full it is tried again on the reserve. */
  transact(work: () => void): void {
    try {
      this.database.transaction(work);
    } catch (error) {
      if (hasReason(error, "database.damaged")) throw error;
      this.runShort(messageOf(error));
      this.database.transaction(work);
    }
    if (this.shortage) this.database.emptyLog();
  }

  /** For after some other write has failed, which may be the first sign of a full disk. */
  checkFreeSpace(): void {
    if (this.reserve.isDiskFull) this.runShort("no space is left");
  }

  /** Spends the reserve, and accepts no new work until it can be put back. */
  private runShort(cause: string): void {
    this.reserve.spend();
    this.database.emptyLog();
    if (this.shortage) return;
    log(`the disk is full: ${cause}`);
    this.faults++;
    this.shortage = this.diskFull(cause, "Stopping, narrowing and removing still work");
    this.onProblem(this.shortage);
    this.pollForSpace();
  }

  private schedule(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    setImmediate(() => this.commit());
  }

  /** With nothing to save, writes one row to learn whether the disk has free space. */
  private tryToWrite(buffers: Iterable<Buffered>): void {
    const all = [...buffers];
    try {
      this.transact(() => {
        for (const buffer of all) buffer.write();
        if (all.length === 0) this.database.run("REPLACE INTO meta VALUES ('probe', ?)", [String(Math.random())]);
      });
    } catch (error) {
      return void this.fail(error);
    }
    this.failure = undefined;
    this.lastWrittenAt = clock.now();
  }

  private fail(error: unknown): void {
    const isDamage = hasReason(error, "database.damaged");
    if (!this.failure) {
      log("cannot commit", error);
      // A full disk has been told of already, when the reserve was spent.
      if (isDamage) this.onProblem(error);
    }
    this.failure = isDamage
      ? error
      : this.diskFull(messageOf(error), "Stopping, narrowing and removing work, but are saved only when there is room");
    this.retry?.cancel();
    this.retry = clock.after(RETRY_MS, () => this.commit());
  }

  /** Nothing announces free space, so this polls. */
  private pollForSpace(): void {
    if (this.isClosed) return;
    this.spacePoll = clock.after(RETRY_MS, async () => {
      if (this.failure || !(await this.reserve.refill())) return this.pollForSpace();
      this.shortage = undefined;
      log("the disk has room again");
    });
  }

  private diskFull(cause: string, meanwhile: string): AcpmuxError {
    return new AcpmuxError(
      "disk_full",
      `The disk that holds ${this.database.path} is full or failing (${cause}). Agents are paused and new work is ` +
        `refused until there is room. ${meanwhile}: see \`acpmux gc\` and \`acpmux worktree ls\`.`,
    );
  }
}
