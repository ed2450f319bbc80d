import { runsCode } from "../../authority/paths.js";
import { lineage } from "../../authority/standing.js";
import { AcpmuxError, messageOf } from "../../protocol/errors.js";
import { LIMITS } from "../../protocol/limits.js";
import { isWithin } from "../../protocol/paths.js";
import type { ChangedFile } from "../../protocol/rows.js";
import type { Timer } from "../../system/clock.js";
import { clock, within } from "../../system/clock.js";
import { Lanes } from "../../system/lanes.js";
import { isToolProgress } from "../../transcript/updates.js";
import type { Difference } from "../../workspace/diff.js";
import { differenceOf, pathsOf } from "../../workspace/diff.js";
import { mergeTrees } from "../../workspace/repository.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import { assertFolderExists, checkoutOf } from "./making.js";

/** Tool calls that finish close together cost one look at the files. */
const QUIET_MS = 1500;
/** A look that takes longer goes on, but no other waits for it. */
const SLOW_MS = 500;

/** Knows what each worktree has changed, and which changes would conflict. It looks when an agent has done something. */
export class Reviews {
  private readonly timers = new Map<Session, Timer>();
  /** One look at a time for each checkout. */
  private readonly lanes = new Lanes();
  /** The looks of a whole repository begin in turn, so that a large team does not start a git for each member at once. */
  private readonly turns = new Lanes();
  private readonly looks = new WeakMap<Session, Promise<void>>();
  /** A commit of all that a session had when its last turn ended. */
  private readonly snapshots = new WeakMap<Session, { commit: string; paths: Set<string> }>();

  constructor(private readonly services: Uses<"catalog" | "machine" | "sessions" | "worktrees">) {}

  readonly reactions: Reactions = {
    agent_update: ({ session, update }) =>
      isToolProgress({ kind: "update", update }) && this.lookSoon(ownerOf(session)),
    turn_ended: ({ session }) => this.look(ownerOf(session), true),
    own_work_ended: ({ session }) => this.look(ownerOf(session), true),
    branch_moved: ({ gitDir, branch }) => {
      for (const session of this.services.sessions.all()) {
        const { worktree } = session;
        if (worktree?.gitDir === gitDir && [worktree.target, worktree.branch].includes(branch))
          this.look(session, true);
      }
    },
  };

  async diff(session: Session, options: { paths?: string[]; withPatch: boolean }): Promise<Difference> {
    await assertFolderExists(this.services, session);
    const difference = await differenceOf(checkoutOf(this.services, session), options).catch((error) => {
      throw error instanceof AcpmuxError
        ? error
        : new AcpmuxError("worktree.failed", `Cannot read ${session.name}'s worktree (${messageOf(error)}).`);
    });
    const { files, added, removed } = session.record.changes ?? {};
    // Someone other than its agent has changed the files.
    if (
      !options.paths?.length &&
      JSON.stringify({ files, added, removed }) !== JSON.stringify(totalsOf(difference.files))
    )
      this.look(session, true);
    return { ...difference, files: this.marked(difference.files) };
  }

  marked(files: ChangedFile[]): ChangedFile[] {
    const settingsFiles = this.services.catalog.ofAllFamilies("settingsFiles");
    return files.map((file) => (runsCode(file.path, settingsFiles) ? { ...file, runsCode: true } : file));
  }

  /** Resolves once the rows of these sessions show what their last turns left. */
  settled(sessions: Session[]): Promise<unknown> {
    return Promise.all(sessions.map((session) => this.looks.get(session)));
  }

  private lookSoon(session: Session | undefined): void {
    if (session && !this.timers.has(session))
      this.timers.set(
        session,
        clock.after(QUIET_MS, () => this.look(session, false)),
      );
  }

  private look(session: Session | undefined, forConflicts: boolean): void {
    if (!session) return;
    this.timers.get(session)?.cancel();
    this.timers.delete(session);
    const measure = async () => {
      if (!session.worktree || session.blocker("landing") || !this.services.sessions.has(session)) return;
      const paths = await this.measure(session);
      if (forConflicts) await this.findConflicts(session, paths);
    };
    // A checkout that cannot be read keeps its last figures, and `diff` says why.
    const inTurn = () =>
      new Promise<void>((resolve) => {
        void this.turns.run(session.worktree?.gitDir ?? "", () =>
          within(
            SLOW_MS,
            measure().then(resolve, () => resolve()),
          ),
        );
      });
    this.looks.set(session, within(LIMITS.lookSeconds * 1000, this.lanes.run(session.id, inTurn)));
  }

  private async measure(session: Session): Promise<Set<string>> {
    const checkout = checkoutOf(this.services, session);
    const { base, files } = await differenceOf(checkout, { withPatch: false });
    const ahead = Number(
      await checkout.repository.run("rev-list", "--count", `${base}..${await checkout.publishBranch()}`),
    );
    const changes = { ...totalsOf(files), ahead };
    if (JSON.stringify(changes) !== JSON.stringify(session.record.changes))
      this.services.sessions.apply(session, { type: "checkout_changed", fields: { changes } });
    return new Set(pathsOf(files));
  }

  private async findConflicts(session: Session, paths: Set<string>): Promise<void> {
    const checkout = checkoutOf(this.services, session);
    const { repository, worktree } = checkout;
    const commit = await checkout.snapshot("A look for conflicts");
    this.snapshots.set(session, { commit, paths });
    const clashesWith = async (other: string) =>
      paths.size > 0 && (await mergeTrees(repository, other, commit)).conflicts.length > 0;
    const tip = worktree.target && (await repository.commitOf(`refs/heads/${worktree.target}`));
    const withTarget = tip ? await clashesWith(tip) : false;
    const sessionIds: string[] = [];
    for (const sibling of this.services.sessions.all()) {
      if (
        sibling === session ||
        sibling.worktree?.gitDir !== worktree.gitDir ||
        sibling.worktree.target !== worktree.target
      )
        continue;
      const theirs = this.snapshots.get(sibling);
      // After a restart. Its own look then finds the conflict, for both.
      if (!theirs && sibling.record.changes?.files && !this.looks.has(sibling)) this.look(sibling, true);
      const clashes =
        theirs !== undefined && [...paths].some((path) => theirs.paths.has(path)) && (await clashesWith(theirs.commit));
      const earlier = sibling.record.conflicts;
      const others = earlier?.sessionIds.filter((id) => id !== session.id) ?? [];
      this.setConflicts(sibling, earlier?.withTarget ?? false, clashes ? [...others, session.id] : others);
      if (clashes) sessionIds.push(sibling.id);
    }
    this.setConflicts(session, withTarget, sessionIds);
  }

  private setConflicts(session: Session, withTarget: boolean, ids: string[]): void {
    const hasAny = session.worktree && (withTarget || ids.length > 0);
    const conflicts = hasAny ? { withTarget, sessionIds: ids.toSorted() } : undefined;
    if (JSON.stringify(conflicts) !== JSON.stringify(session.record.conflicts))
      this.services.sessions.apply(session, { type: "checkout_changed", fields: { conflicts } });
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
