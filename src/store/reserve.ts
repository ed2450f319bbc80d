import { randomBytes } from "node:crypto";
import { rmSync, statfsSync, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname } from "node:path";

const MiB = 1024 * 1024;
/** Enough to move a whole write-ahead log into the database, which then frees the log's own space. */
const MOST_BYTES = 6 * MiB;

/** A file that holds some of the disk back, so that a stop or a removal can still be saved when the disk is full. */
export class Reserve {
  private readonly bytes: number;

  constructor(private readonly path: string) {
    const { blocks, bsize } = statfsSync(dirname(path));
    this.bytes = Math.min(MOST_BYTES, Math.floor((blocks * bsize) / 8));
  }

  get isDiskFull(): boolean {
    return this.freeBytes() < this.bytes / 24;
  }

  spend(): void {
    rmSync(this.path, { force: true });
  }

  /** Resolves with whether it is whole, with room to work beside it. */
  async refill(): Promise<boolean> {
    try {
      if (statSync(this.path, { throwIfNoEntry: false })?.size === this.bytes) return true;
      if (this.freeBytes() < 1.25 * this.bytes) return false;
      // Random, or a file system that compresses would hold nothing back.
      await writeFile(this.path, randomBytes(this.bytes), { mode: 0o600 });
      return true;
    } catch {
      this.spend();
      return false;
    }
  }

  private freeBytes(): number {
    const { bavail, bsize } = statfsSync(dirname(this.path));
    return bavail * bsize;
  }
}
