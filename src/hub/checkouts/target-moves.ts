import { clock, type Timer, within } from "../../system/clock.js";
import { BranchWatch } from "../../workspace/branch-watch.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";

/** Long enough for git to finish writing a ref, and for a rebase or a run of commits to cost few comparisons. */
const SETTLE_MS = 200;
/** A reader waits no longer than this for rows to follow a target that has just moved. */
const PATIENCE_MS = 5000;

interface Followed {
  watch: BranchWatch;
  /** Settles when its sessions have been compared with where it was last seen. */
  compared?: Promise<unknown>;
}

/** Notices when the target of unlanded work moves, whoever moves it. */
export class TargetMoves {
  private readonly followed = new Map<string, Followed>();
  private timer: Timer | undefined;

  constructor(
    private readonly services: Uses<"sessions" | "worktrees">,
    private readonly compare: (session: Session, tip: string | undefined) => Promise<void>,
  ) {}

  /** Follows the targets that have unlanded work now, and no others, and deals with those that have moved. */
  check(): void {
    const wanted = new Map<string, Session[]>();
    for (const session of this.services.sessions.all()) {
      const key = keyOf(session);
      if (key) wanted.set(key, [...(wanted.get(key) ?? []), session]);
    }
    for (const [key, { watch }] of this.followed) if (!wanted.has(key) && this.followed.delete(key)) watch.close();
    for (const [key, sessions] of wanted) this.follow(key, sessions);
  }

  /** Resolves once the rows of these sessions take account of where their targets are now. */
  async settled(sessions: Session[]): Promise<void> {
    if (!sessions.some(keyOf)) return;
    this.check();
    const underWay = sessions.flatMap((session) => this.followed.get(keyOf(session) ?? "")?.compared ?? []);
    if (underWay.length > 0) await within(PATIENCE_MS, Promise.all(underWay));
  }

  private follow(key: string, sessions: Session[]): void {
    const [first] = sessions;
    if (!first?.worktree?.target) return;
    const { gitDir, target } = first.worktree;
    const followed = this.followed.get(key) ?? { watch: new BranchWatch(gitDir, target, () => this.checkSoon()) };
    this.followed.set(key, followed);
    if (!followed.watch.hasChanged()) return;
    const compared = this.services.worktrees
      .repositoryOf({ gitDir }, first.environment)
      .commitOf(`refs/heads/${target}`)
      .then((tip) => Promise.all(sessions.map((session) => this.compare(session, tip))))
      // A repository that cannot be read leaves the rows as they are.
      .catch(() => {})
      .finally(() => {
        if (followed.compared === compared) followed.compared = undefined;
      });
    followed.compared = compared;
  }

  private checkSoon(): void {
    this.timer ??= clock.after(SETTLE_MS, () => {
      this.timer = undefined;
      this.check();
    });
  }
}

/** Names the session's target, if it has work that is measured against one. */
function keyOf({ worktree, record }: Session): string | undefined {
  return worktree?.target && record.changes?.files ? `${worktree.gitDir} ${worktree.target}` : undefined;
}
