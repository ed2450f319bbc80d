import { unresolvedFiles } from "../../workspace/finished-work.js";
import { mergeTrees } from "../../workspace/repository.js";
import type { Snapshot } from "../../workspace/snapshot.js";
import type { Uses } from "../services.js";
import type { SessionRecord } from "../session/record.js";
import type { Session } from "../session/session.js";
import { checkoutOf } from "./making.js";

interface Compared {
  snapshot: Snapshot;
  paths: Set<string>;
  /** The commit of the target that the snapshot was last merged with. */
  tip?: string;
}

/** Finds out whose work would conflict with its target or with a sibling's. No two commits are merged twice. */
export class Conflicts {
  private readonly compared = new WeakMap<Session, Compared>();

  constructor(
    private readonly services: Uses<"sessions" | "worktrees">,
    /** Asks for a snapshot of a sibling that has had none since the daemon started. Its own comparison then counts for both. */
    private readonly wantSnapshotOf: (sibling: Session) => void,
  ) {}

  knows(session: Session, commit?: string): boolean {
    const known = this.compared.get(session)?.snapshot.commit;
    return known !== undefined && known === (commit ?? known);
  }

  async compare(session: Session, snapshot: Snapshot, paths: string[]): Promise<void> {
    const earlier = this.compared.get(session)?.snapshot;
    if (earlier?.commit !== snapshot.commit || earlier.base !== snapshot.base) {
      this.compared.set(session, { snapshot, paths: new Set(paths) });
      await this.compareWithSiblings(session, snapshot.commit, paths);
    }
    await this.compareWithTarget(session, { isFresh: true });
  }

  /**
   * Resolves with false, and records nothing, if the last snapshot cannot tell: there is none, or the target has taken in
   * some of the work since, which changes what the work is.
   */
  async compareWithTarget(session: Session, { isFresh = false } = {}): Promise<boolean> {
    const own = this.compared.get(session);
    if (!own) return false;
    const { git, store, worktree } = checkoutOf(this.services, session);
    const { commit, base, parents } = own.snapshot;
    const [head, merging] = parents;
    const tip = worktree.target && (await store.commitOf(`refs/heads/${worktree.target}`));
    if (!tip) this.note(session, undefined, false);
    if (!tip || (own.tip === tip && session.record.onTarget?.tip === tip && !merging)) return true;
    const merged = tip !== base && own.paths.size > 0 ? await mergeTrees(store, tip, commit, base) : undefined;
    const clashes = merged !== undefined && merged.conflicts.length > 0;
    const addsNothing = merged && !clashes && merged.tree === (await store.run("rev-parse", `${tip}^{tree}`));
    // Later commits may change the same lines again, and the work is no less merged for that.
    const earlier = session.record.onTarget?.merged;
    const stillHolds = earlier?.work === commit && (await store.contains(tip, earlier.at));
    if (!isFresh && !stillHolds) {
      const sharesCommits = merged && head !== base && (await store.ask("merge-base", head, tip)) !== base;
      if (addsNothing || sharesCommits) return false;
    }
    const held = stillHolds ? earlier : addsNothing ? { work: commit, at: tip } : undefined;
    // A merge of the target that has stopped at a conflict holds the target already, and so would merge cleanly.
    const isUnresolved = merging !== undefined && (await unresolvedFiles(git)).length > 0;
    this.note(session, { tip, merged: held }, !held && (clashes || isUnresolved));
    own.tip = tip;
    return true;
  }

  /** Work that has changed since it was merged by hand counts as not landed again. */
  noticeWork(session: Session, commit: string): void {
    const merged = session.record.onTarget?.merged;
    if (merged && merged.work !== commit) this.note(session, undefined, false);
  }

  private note(session: Session, onTarget: SessionRecord["onTarget"], withTarget: boolean): void {
    const { sessions } = this.services;
    const { record } = session;
    if (JSON.stringify(onTarget) !== JSON.stringify(record.onTarget))
      sessions.apply(session, { type: "checkout_changed", fields: { onTarget } });
    // A sibling's row names this session only while its work is not merged.
    if (Boolean(onTarget?.merged) !== Boolean(record.onTarget?.merged))
      for (const rival of record.conflicts?.sessionIds.flatMap((id) => sessions.withId(id) ?? []) ?? [])
        sessions.touch(rival);
    if (record.conflicts?.withTarget && !withTarget && record.landFailure?.reason === "land.conflict")
      sessions.apply(session, { type: "checkout_changed", fields: { landFailure: undefined } });
    this.set(session, { withTarget });
  }

  private async compareWithSiblings(session: Session, commit: string, paths: string[]): Promise<void> {
    const { store, worktree } = checkoutOf(this.services, session);
    const isSibling = (other: Session) =>
      other !== session && other.worktree?.gitDir === worktree.gitDir && other.worktree.target === worktree.target;
    const sessionIds: string[] = [];
    for (const sibling of this.services.sessions.all().filter(isSibling)) {
      const theirs = this.compared.get(sibling);
      if (!theirs && sibling.record.changes?.files) this.wantSnapshotOf(sibling);
      const merged =
        theirs && paths.some((path) => theirs.paths.has(path))
          ? // A sibling that is at work may have replaced that snapshot, and compares again when its turn ends.
            await mergeTrees(store, theirs.snapshot.commit, commit).catch(() => undefined)
          : undefined;
      const clashes = merged !== undefined && merged.conflicts.length > 0;
      const others = sibling.record.conflicts?.sessionIds.filter((id) => id !== session.id) ?? [];
      this.set(sibling, { sessionIds: clashes ? [...others, session.id] : others });
      if (clashes) sessionIds.push(sibling.id);
    }
    this.set(session, { sessionIds });
  }

  private set(session: Session, found: { withTarget?: boolean; sessionIds?: string[] }): void {
    const { withTarget = false, sessionIds = [] } = { ...session.record.conflicts, ...found };
    const hasAny = session.worktree && (withTarget || sessionIds.length > 0);
    const conflicts = hasAny ? { withTarget, sessionIds: sessionIds.toSorted() } : undefined;
    if (JSON.stringify(conflicts) !== JSON.stringify(session.record.conflicts))
      this.services.sessions.apply(session, { type: "checkout_changed", fields: { conflicts } });
  }
}
