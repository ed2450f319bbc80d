import { assertMaySync } from "../../authority/land.js";
import { AcpmuxError, type Explanation, explained, someOf } from "../../protocol/errors.js";
import type { Attribution } from "../../protocol/events.js";
import type { Synced } from "../../protocol/methods/checkouts.js";
import { isWithin } from "../../protocol/paths.js";
import { shareBranch } from "../../workspace/finished-work.js";
import { carryOutSync } from "../../workspace/sync.js";
import { planSync, refusedSync, type SyncPlan } from "../../workspace/sync-plan.js";
import { YES_OR_NO } from "../requests/request-view.js";
import type { Requests } from "../requests/requests.js";
import type { Uses } from "../services.js";
import { attribution, type Caller, type Session } from "../session/session.js";
import type { Diffs } from "./diffs.js";
import { assertFolderExists, checkoutOf, completeCheckout, mendCheckout, updateWorktree } from "./making.js";
import { targetOf } from "./target-of.js";

const TOPIC = "sync-";

/** Merges a session's target into its checkout. */
export class Syncs {
  constructor(
    private readonly services: Uses<"machine" | "sessions" | "settings" | "worktrees">,
    private readonly parts: { diffs: Diffs; requests: Requests },
  ) {}

  /** No step of a sync leaves work anywhere but in a commit or a file, so one that was cut short is only run again. */
  recover(): void {
    for (const session of this.services.sessions.all()) {
      if (session.blocker("syncing")) this.finish(session);
      this.parts.requests.withdraw(session, ({ own }) => own?.topic.startsWith(TOPIC) ?? false, "the daemon restarted");
    }
  }

  async sync(actor: Caller, session: Session): Promise<Synced> {
    const assertMay = () => assertMaySync(actor, session, this.services.settings.current);
    const who = attribution(actor);
    assertMay();
    if (actor.kind !== "session") return this.merge(session, who);
    this.assertFree(session, who);
    const { tip, plan } = await this.plan(session);
    if (plan) await this.permit(actor.session, session, plan);
    assertMay();
    return this.merge(session, who, tip);
  }

  /** What a merge would do, with no `plan` if the checkout has its target already. The checkout is only read. */
  private plan(session: Session, named?: string) {
    return explained(notSynced(session), async () => {
      await assertFolderExists(this.services, session);
      await completeCheckout(this.services, session);
      const checkout = checkoutOf(this.services, session);
      if (!(await checkout.target())) throw refusedSync(`${session.name} began on no branch`, "Merge by hand");
      const { branch: target, clone } = await targetOf(this.services, session, checkout);
      const tip = named ?? (await (clone ? shareBranch(clone) : checkout.repository.commitOf(`refs/heads/${target}`)));
      if (!tip) throw refusedSync(`There is no branch ${target} any more`, "Create it, and sync again");
      const snapshot = await this.services.worktrees.snapshots.take(checkout);
      return { checkout, target, tip, clone, plan: await planSync(checkout, session.name, { target, tip, snapshot }) };
    });
  }

  /** `named` is the commit of the target that was judged, if not its present one. No turn and no land begins meanwhile. */
  private async merge(session: Session, who: Attribution, named?: string): Promise<Synced> {
    const { sessions } = this.services;
    const { diffs } = this.parts;
    this.assertFree(session, who);
    sessions.apply(session, { type: "gate_closed", blocker: { reason: "syncing" } });
    try {
      const { checkout, target, tip, clone, plan } = await this.plan(session, named);
      if (!plan) return { target, commit: tip, files: 0, upToDate: true };
      const { conflicts } = plan;
      const clash = `${session.name}'s work conflicts with ${target} in ${someOf(conflicts, 20)}.`;
      const { committed, warnings } = await explained(notSynced(session), () =>
        carryOutSync(checkout, session.name, plan, clone ? [clone.git] : [], mendCheckout(this.services, session)),
      );
      await completeCheckout(this.services, session);
      const synced = { target, commit: tip, files: plan.paths.length };
      sessions.apply(session, { type: "noted", event: { kind: "synced", ...synced, conflicts, ...who } });
      if (conflicts.length > 0) {
        const kept = committed ? " What it had not committed was committed first." : "";
        throw new AcpmuxError(
          "sync.conflict",
          `${clash} The merge is left in its checkout: resolve the conflicts there and commit, or run \`git merge --abort\`.${kept}`,
        );
      }
      const holdsDropped = plan.holdsDropped || checkout.worktree.holdsDropped;
      updateWorktree(this.services, session, { base: tip, holdsDropped });
      return { ...synced, committed: committed || undefined, warnings: warnings.length > 0 ? warnings : undefined };
    } finally {
      this.finish(session);
      await diffs.settled([session]);
    }
  }

  private finish(session: Session): void {
    this.services.sessions.apply(session, { type: "gate_opened", reason: "syncing" });
    this.parts.diffs.lookAgain(session);
  }

  /** Files never change under an agent that has not asked for it, or under a land. */
  private assertFree(session: Session, { bySession }: Attribution): void {
    const { worktree, name } = session;
    if (!worktree) {
      const why = session.record.worktree
        ? "its next prompt brings a fresh one"
        : "only one started with --worktree has";
      throw new AcpmuxError("worktree.none", `${name} has no worktree to merge into: ${why}.`);
    }
    const busy = (cause: string, way = "Sync when that has ended") =>
      new AcpmuxError("session.busy", `${cause}, so nothing was merged. ${way}.`);
    if (session.blocker("syncing")) throw busy(`${name} is being synced already`);
    if (session.blocker("setup")) throw busy(`${name}'s worktree is being set up`);
    for (const other of this.services.sessions.all()) {
      const landsHere = other.worktree?.gitDir === worktree.gitDir && other.worktree.target === worktree.branch;
      if (other.blocker("landing") && (other === session || landsHere)) throw busy(`${other.name} is being landed`);
      if (other.isAtWork && other.id !== bySession?.session && isWithin(other.record.cwd, worktree.path))
        throw busy(
          `${other.name} is at work in that checkout`,
          other === session ? "Wait for its turn to end, or tell it to run `acpmux session sync`" : undefined,
        );
    }
  }

  /** A session's sync is judged as its own command, and deny and ask rules apply to each path that it would change. */
  private async permit(caller: Session, session: Session, { target, tip, paths }: SyncPlan): Promise<void> {
    const command = `acpmux session sync ${session.name}`;
    const outcome = await this.parts.requests.permit(caller, {
      ...{ topic: `${TOPIC}${session.id} ${tip}`, kind: "permission", command, options: YES_OR_NO },
      title: `Merge ${target} into ${session.name}'s checkout`,
      note: `It would change ${someOf(paths, 10) || "no file"} there.`,
      paths: paths.map((path) => `${session.worktree?.path}/${path}`),
    });
    if (outcome !== "allowed")
      throw new AcpmuxError(
        "sync.denied",
        `\`${command}\` was ${outcome}, so nothing was merged. Tell the user, who can run it.`,
      );
  }
}

function notSynced({ name }: Session): Explanation {
  return {
    reason: "sync.failed",
    sentence: (cause) => `${name} was not synced (${cause}). Its work is kept. Mend that, and sync again.`,
  };
}
