import { lineage } from "../../authority/standing.js";
import { AcpmuxError, messageOf } from "../../protocol/errors.js";
import { LIMITS } from "../../protocol/limits.js";
import type { Result } from "../../protocol/methods/index.js";
import { isWithin } from "../../protocol/paths.js";
import type { ChangedFile } from "../../protocol/rows.js";
import { clock, type Timer, within } from "../../system/clock.js";
import { Lanes } from "../../system/lanes.js";
import { isToolProgress } from "../../transcript/updates.js";
import { differenceOf, filesBetween, pathsOf } from "../../workspace/diff.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import { Conflicts } from "./conflicts.js";
import { folderDiff } from "./folder-diff.js";
import { landedDiff } from "./landed-diff.js";
import { assertFolderExists, checkoutOf, completeCheckout } from "./making.js";
import { markFiles } from "./marks.js";
import { TargetMoves } from "./target-moves.js";
import { Weakenings } from "./weakenings.js";

/** Tool calls that finish close together cost one look at the files. */
const QUIET_MS = 1500;
/** A checkout that is slow to look at is looked at less often in mid-turn: for a tenth of the time at most. */
const REST_FACTOR = 10;
/** A look that takes longer goes on, but no other waits for it. */
const SLOW_MS = 500;

/** Knows what each worktree has changed. It looks when an agent has done something. */
export class Diffs {
  private readonly conflicts: Conflicts;
  private readonly weakenings: Weakenings;
  readonly targets: TargetMoves;
  private readonly timers = new Map<Session, Timer>();
  /** One look at a time for each checkout. */
  private readonly lanes = new Lanes();
  /** The looks of a whole repository begin in turn, so that a large team does not start a git for each member at once. */
  private readonly turns = new Lanes();
  private readonly looks = new WeakMap<Session, { done: Promise<void>; tookMs: number }>();

  constructor(private readonly services: Uses<"catalog" | "machine" | "sessions" | "worktrees">) {
    this.conflicts = new Conflicts(services, (sibling) => this.looks.has(sibling) || this.look(sibling));
    this.weakenings = new Weakenings(services);
    this.targets = new TargetMoves(services, (session, tip) => this.compareWithTarget(session, tip));
  }

  /** A target may have moved while no daemon ran. */
  recover(): void {
    this.targets.check();
  }

  readonly reactions: Reactions = {
    agent_update: ({ session, update }) =>
      isToolProgress({ kind: "update", update }) && this.lookSoon(ownerOf(session)),
    turn_ended: ({ session }) => this.look(ownerOf(session)),
    own_work_ended: ({ session }) => this.look(ownerOf(session)),
    rewind_ended: ({ session }) => this.look(session),
    land_ended: ({ session: worker, moved }) => {
      this.look(worker);
      for (const session of moved ? this.services.sessions.all() : [])
        if (session.worktree?.gitDir === moved?.gitDir && session.worktree?.branch === moved?.branch)
          this.look(session);
      this.targets.check();
    },
  };

  async diff(
    session: Session,
    options: { paths?: string[]; withPatch: boolean; landed?: boolean; mayShowFolder?: boolean },
  ): Promise<Result<"_acpmux/diff">> {
    if (options.landed ?? (!session.worktree && session.record.lastSpan))
      return landedDiff(this.services, session, options);
    if (!session.record.worktree && options.mayShowFolder) return folderDiff(this.services, session, options);
    await assertFolderExists(this.services, session);
    await completeCheckout(this.services, session);
    const checkout = checkoutOf(this.services, session);
    try {
      const difference = this.services.worktrees.snapshots.take(checkout).then(async ({ base, commit }) => ({
        base,
        commit,
        ...(await differenceOf(checkout.store, base, commit, options)),
      }));
      const files = await markFiles(
        this.services,
        session,
        checkout,
        difference.then(({ files }) => files),
      );
      const found = await difference;
      // Someone other than its agent may have changed the files.
      if (!this.conflicts.knows(session, found.commit) && !session.isAtWork) this.look(session);
      const weakened = options.paths?.length ? undefined : await this.weakenings.of(session, checkout, found, files);
      return { ...found, files, weakened };
    } catch (error) {
      if (error instanceof AcpmuxError) throw error;
      throw new AcpmuxError("worktree.failed", `Cannot read ${session.name}'s worktree (${messageOf(error)}).`);
    }
  }

  /** Resolves once the rows of these sessions show what their last turns left, against their targets as they are now. */
  async settled(sessions: Session[]): Promise<void> {
    await this.targets.settled(sessions);
    await Promise.all(sessions.map((session) => this.looks.get(session)?.done));
  }

  /** For a checkout that acpmux itself has changed. */
  lookAgain(session: Session): void {
    this.look(session);
  }

  /** Two workers' conflict does not depend on their target, so their files are looked at again only if they must be. */
  private async compareWithTarget(session: Session, tip: string | undefined): Promise<void> {
    const isCompared = () => session.record.onTarget?.tip === tip;
    // A look that is under way may yet record an older tip.
    await this.looks.get(session)?.done;
    if (isCompared()) return;
    this.inTurn(session, async () => {
      if (!isCompared() && !(await this.conflicts.compareWithTarget(session))) this.look(session);
    });
    await this.lookedAt(session);
  }

  /** Waits for the latest look, and for the one that this may have asked for. */
  private async lookedAt(session: Session): Promise<void> {
    const latest = this.looks.get(session);
    await latest?.done;
    if (this.looks.get(session) !== latest) await this.looks.get(session)?.done;
  }

  private lookSoon(session: Session | undefined): void {
    if (!session || this.timers.has(session)) return;
    const ms = Math.max(QUIET_MS, REST_FACTOR * (this.looks.get(session)?.tookMs ?? 0));
    this.timers.set(
      session,
      clock.after(ms, () => this.look(session, { forConflicts: false })),
    );
  }

  private look(session: Session | undefined, { forConflicts = true } = {}): void {
    if (!session) return;
    this.timers.get(session)?.cancel();
    this.timers.delete(session);
    this.inTurn(session, async () => {
      await completeCheckout(this.services, session);
      const checkout = checkoutOf(this.services, session);
      const snapshot = await this.services.worktrees.snapshots.take(checkout);
      const { base, commit, parents } = snapshot;
      const [files, ahead] = await Promise.all([
        filesBetween(checkout.store, base, commit),
        checkout.store.run("rev-list", "--count", `${base}..${parents[0]}`, "--"),
      ]);
      const changes = { ...totalsOf(files), ahead: Number(ahead) };
      const { record } = session;
      const weakened = forConflicts ? await this.weakenings.of(session, checkout, snapshot, files) : record.weakened;
      if (JSON.stringify([changes, weakened]) !== JSON.stringify([record.changes, record.weakened]))
        this.services.sessions.apply(session, { type: "checkout_changed", fields: { changes, weakened } });
      this.conflicts.noticeWork(session, commit);
      if (forConflicts) await this.conflicts.compare(session, snapshot, pathsOf(files));
      this.targets.check();
    });
  }

  /** A checkout that cannot be read keeps its last figures, and `diff` says why. */
  private inTurn(session: Session, work: () => Promise<void>): void {
    const attempt = async () => {
      const began = clock.now();
      if (
        session.worktree &&
        !session.blocker("landing") &&
        !session.blocker("syncing") &&
        this.services.sessions.has(session)
      )
        await work().catch(() => {});
      look.tookMs = clock.now() - began;
    };
    const whenItsTurn = () =>
      new Promise<void>((resolve) =>
        this.turns.run(session.worktree?.gitDir ?? "", () => within(SLOW_MS, attempt().then(resolve))),
      );
    const look = {
      done: within(LIMITS.lookSeconds * 1000, this.lanes.run(session.id, whenItsTurn)),
      tookMs: this.looks.get(session)?.tookMs ?? 0,
    };
    this.looks.set(session, look);
  }
}

/** The session whose worktree this one works in. */
function ownerOf(session: Session): Session | undefined {
  return lineage<Session>(session).find(({ worktree }) => worktree && isWithin(session.record.cwd, worktree.path));
}

function totalsOf(files: ChangedFile[]) {
  const sum = (field: "added" | "removed") => files.reduce((total, file) => total + file[field], 0);
  return { files: files.length, added: sum("added"), removed: sum("removed") };
}
