import { AcpmuxError, messageOf } from "../protocol/errors.js";
import { log } from "../system/log.js";
import type { Database } from "./database.js";

/** Holds changes in memory until they are committed. */
export interface Buffered {
  /** Runs inside the transaction, and runs again if that fails. */
  write(): void;
  /** The changes are committed: forget them, and tell whoever waits to see them. */
  written(): void;
}

const RETRY_MS = 500;

/**
 * Commits everything that changed in one turn of the event loop as one transaction. Whatever leaves the daemon waits
 * for that commit, so nobody acts on something that a crash could take back.
 */
export class Committer {
  /** Set while commits fail. Changes are kept and retried, and the keeper, unacknowledged, pauses the agents. */
  failure: AcpmuxError | undefined;
  private dirty = new Set<Buffered>();
  private callbacks: (() => void)[] = [];
  private onFailure: ((error: AcpmuxError) => void)[] = [];
  private scheduled = false;

  constructor(private readonly database: Database) {}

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

  commit(): void {
    const { dirty, callbacks, onFailure } = this;
    this.onFailure = [];
    try {
      if (dirty.size > 0) {
        this.database.transaction(() => {
          for (const buffer of dirty) buffer.write();
        });
      }
    } catch (error) {
      const failure = this.fail(error);
      for (const reject of onFailure) reject(failure);
      return;
    }
    if (this.failure) log("the database can be written again");
    this.failure = undefined;
    this.scheduled = false;
    this.dirty = new Set();
    this.callbacks = [];
    for (const buffer of dirty) buffer.written();
    for (const callback of callbacks) callback();
  }

  private schedule(): void {
    if (this.scheduled) return;
    this.scheduled = true;
    setImmediate(() => this.commit());
  }

  private fail(error: unknown): AcpmuxError {
    if (!this.failure) log("cannot commit", error);
    this.failure = new AcpmuxError(
      "disk_full",
      `The disk that holds ${this.database.path} is full or failing (${messageOf(error)}). Agents are paused, ` +
        "nothing is lost, and all goes on by itself once there is room.",
    );
    // Nothing announces free space, so this is the one place that polls.
    setTimeout(() => this.commit(), RETRY_MS);
    return this.failure;
  }
}
