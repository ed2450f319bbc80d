import { messageOf } from "../../protocol/errors.js";
import { LIMITS } from "../../protocol/limits.js";
import type { Table } from "../../store/table.js";
import { log } from "../../system/log.js";
import type { Worktree } from "../../workspace/checkout.js";
import { type SavedFiles, saveFiles } from "../../workspace/checkpoint.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { SessionRecord } from "../session/record.js";
import type { NativeConversation } from "../session/rewind-changes.js";
import type { Session } from "../session/session.js";
import type { Turns } from "../turns/turns.js";
import { checkoutOf, completeCheckout } from "./making.js";

/** A stored format: what the journal lacks of one point in a session's past. */
export interface Checkpoint extends Pick<Worktree, "base" | "holdsDropped"> {
  /** The journal's last event when it was taken. */
  seq: number;
  beforeRewind?: number;
  files?: SavedFiles;
  /** Why it has no files. */
  problem?: string;
  /** The commit of the session's latest land. */
  landed?: string;
  /** The session's report at that point. */
  report?: SessionRecord["report"];
  /** The conversation that a rewind left, for as long as no agent has gone on with it. */
  left?: { harness: string; native: NativeConversation };
}

const keyOf = ({ id }: Session) => `checkpoints/${id}`;

/** A pull request moves no branch, so it is no obstacle to a rewind. */
const landedOf = ({ record: { landed } }: Session) => (landed?.url ? undefined : landed?.commit);

/** Saves each worktree as its turns leave it, and keeps those checkpoints within their limits. */
export class Checkpoints {
  private readonly table: Table<Checkpoint[]>;
  private readonly underWay = new Map<Session, Promise<void>>();

  constructor(
    private readonly services: Uses<"sessions" | "store" | "worktrees">,
    private readonly turns: Turns,
  ) {
    this.table = services.store.table("meta");
  }

  readonly reactions: Reactions = {
    turn_ended: ({ session }) => this.takeIfDue(session),
    prompt_dropped: ({ session }) => this.takeIfDue(session),
    land_ended: ({ session, moved }) => {
      const isFromBefore = ({ landed }: Checkpoint) => landed !== landedOf(session);
      if (moved && (!session.worktree || this.of(session).some(isFromBefore))) this.keep(session, []);
    },
    rows_committed: ({ sessions }) => {
      for (const session of sessions) if (!this.services.sessions.has(session)) this.keep(session, []);
    },
  };

  recover(): void {
    for (const session of this.services.sessions.all()) this.takeIfDue(session);
  }

  /** Oldest first. */
  of(session: Session): Checkpoint[] {
    return this.table.get(keyOf(session)) ?? [];
  }

  /** A worktree that has no checkpoint yet gets its first while the agent launches. */
  beforeTurn(session: Session): void {
    if (session.worktree && (session.record.checkpointDue || this.of(session).length === 0)) this.take(session);
  }

  /** Resolves once the last turn's checkpoint has been taken. */
  async settled(session: Session): Promise<void> {
    this.takeIfDue(session);
    await this.underWay.get(session);
  }

  /** The session as it is now, without its files. */
  describe(session: Session): Checkpoint {
    const { base, holdsDropped } = session.worktree ?? {};
    const seq = this.services.store.journal.lastSeq(session.record.journalId);
    return { seq, base, holdsDropped, landed: landedOf(session), report: session.record.report };
  }

  /** The oldest go to make room. The first goes last of all, since going back to the start is a common wish. */
  add(session: Session, checkpoint: Checkpoint, needed?: Checkpoint): void {
    const kept = [...this.of(session), checkpoint];
    const spare = [...kept.slice(1, -1), ...kept.slice(0, 1)].filter(
      (each) => each !== checkpoint && !(needed && isSameCheckpoint(each, needed)),
    );
    for (const oldest of spare)
      if (kept.length > LIMITS.checkpoints || bytesOf(kept) > LIMITS.allCheckpointsBytes)
        kept.splice(kept.indexOf(oldest), 1);
    this.keep(session, kept);
  }

  /** Replaces the session's checkpoints, and deletes the files that none of them needs. */
  keep(session: Session, checkpoints: Checkpoint[]): void {
    const { sessions, worktrees } = this.services;
    const kept = sessions.has(session) ? checkpoints : [];
    if (kept.length > 0) this.table.put(keyOf(session), kept);
    else if (this.of(session).length > 0) this.table.delete(keyOf(session));
    if (!session.worktree) return;
    const { objects, name } = worktrees.open(session.worktree, session.environment);
    objects.dropCheckpoints(
      name,
      [...kept.map(({ files }) => files), session.worktree.unwrittenFrom].flatMap((files) => files?.pack ?? []),
    );
  }

  private takeIfDue(session: Session): void {
    if (session.record.checkpointDue && session.worktree && !session.record.turn) this.take(session);
  }

  /** The turn has its result already. Only the next one waits, since it would change the files. */
  private take(session: Session): void {
    const { sessions } = this.services;
    if (this.underWay.has(session) || !sessions.has(session)) return;
    const checkpoint = this.describe(session);
    const earlier = this.of(session).at(-1)?.files;
    sessions.setLive(session, { waitsForFiles: true });
    const taken = completeCheckout(this.services, session)
      .then(() => saveFiles(checkoutOf(this.services, session), { earlier }))
      .then(
        (files) => ({ files }),
        (error) => ({ problem: messageOf(error) }),
      )
      .then((outcome) => {
        const hasLandedSince = !session.worktree || checkpoint.landed !== landedOf(session);
        if (!hasLandedSince) this.add(session, { ...checkpoint, ...outcome });
      })
      .catch((error) => log(`cannot keep ${session.name}'s checkpoint`, error))
      .then(() => {
        this.underWay.delete(session);
        sessions.apply(session, { type: "checkpoint_taken" });
        sessions.setLive(session, { waitsForFiles: false });
        if (session.record.queue.length > 0) this.turns.advance(session);
      });
    this.underWay.set(session, taken);
  }
}

function isSameCheckpoint(first: Checkpoint, second: Checkpoint): boolean {
  return first.seq === second.seq && first.beforeRewind === second.beforeRewind;
}

function bytesOf(checkpoints: Checkpoint[]): number {
  const sizes = new Map(checkpoints.map(({ files }) => [files?.pack, files?.bytes ?? 0]));
  return [...sizes.values()].reduce((total, bytes) => total + bytes, 0);
}
