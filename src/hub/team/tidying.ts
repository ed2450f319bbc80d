import { hasReason } from "../../protocol/errors.js";
import { LIMITS } from "../../protocol/limits.js";
import type { Result } from "../../protocol/methods/index.js";
import { clock } from "../../system/clock.js";
import { log } from "../../system/log.js";
import type { Uses } from "../services.js";
import type { Caller, Session } from "../session/session.js";
import type { PromptQueue } from "../turns/prompt-queue.js";
import type { Stops } from "./stops.js";

const DAY_MS = 86_400_000;

/** Keeps the home from growing for ever. */
export class Tidying {
  constructor(
    private readonly services: Uses<"events" | "sessions" | "store">,
    private readonly parts: { queue: PromptQueue; stops: Stops },
  ) {
    const daily = () => {
      this.sweep().catch((error) => log("cannot tidy the database", error));
      clock.after(DAY_MS, daily);
    };
    clock.after(services.store.eraser.pending.length > 0 ? 0 : 60_000, daily);
  }

  /** Removes the teams in which nothing runs, waits or has happened for that long. Without an age it removes none. */
  async collect(actor: Caller, olderThanSeconds: number | undefined, dryRun = false): Promise<Result<"_acpmux/gc">> {
    const { sessions, store } = this.services;
    const before = clock.now() - (olderThanSeconds ?? Number.POSITIVE_INFINITY) * 1000;
    const isOld = ({ busy, jobs, requests, record }: Session) =>
      record.updatedAt < before &&
      !busy &&
      requests.size === 0 &&
      jobs === 0 &&
      !record.blockers.some(({ reason }) => reason === "terminal");
    const teams = sessions.all().filter((root) => !root.parent && root.subtree().every(isOld));
    const removed = teams.flatMap((root) => root.subtree()).map(({ id, name }) => ({ sessionId: id, name }));
    if (dryRun) return { removed, kept: [], freedBytes: 0 };
    const bytes = store.eraser.bytesOnDisk;
    const results = await Promise.all(teams.map((root) => this.parts.stops.remove(actor, root)));
    // What could not be erased for want of free space is erased later, and the daemon says that the disk is full.
    await this.sweep().catch((error) => hasReason(error, "disk_full") || Promise.reject(error));
    store.eraser.makeShrinkable();
    return {
      removed,
      kept: results.flatMap(({ kept }) => kept),
      freedBytes: Math.max(0, bytes - store.eraser.bytesOnDisk),
    };
  }

  private async sweep(): Promise<void> {
    const { events, store } = this.services;
    const before = clock.now() - LIMITS.receiptDays * DAY_MS;
    events.emit("expired", { before });
    while (this.parts.queue.expireReceipts(before)) await store.committer.committed();
    await store.eraser.erase();
  }
}
