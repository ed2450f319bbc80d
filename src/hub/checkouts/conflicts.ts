import { mergeTrees } from "../../workspace/repository.js";
import type { Snapshot } from "../../workspace/snapshot.js";
import type { Uses } from "../services.js";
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
    await this.compareWithTarget(session);
  }

  async compareWithTarget(session: Session): Promise<void> {
    const own = this.compared.get(session);
    const { store, worktree } = checkoutOf(this.services, session);
    const tip = worktree.target && (await store.commitOf(`refs/heads/${worktree.target}`));
    if (!own || own.tip === tip) return;
    const { commit, base } = own.snapshot;
    const mayClash = tip && tip !== base && own.paths.size > 0;
    this.set(session, {
      withTarget: mayClash ? (await mergeTrees(store, tip, commit, base)).conflicts.length > 0 : false,
    });
    own.tip = tip;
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
