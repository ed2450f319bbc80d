import { assertMayRewind } from "../../authority/rewind.js";
import { AcpmuxError, messageOf, someOf } from "../../protocol/errors.js";
import type { Attribution, RewindPoint } from "../../protocol/events.js";
import { LIMITS } from "../../protocol/limits.js";
import type { Result } from "../../protocol/methods/index.js";
import { isWithin } from "../../protocol/paths.js";
import { AGENT_MARKER } from "../../system/environment.js";
import { pointText } from "../../transcript/wording.js";
import { restoreFiles, type SavedFiles, saveFiles } from "../../workspace/checkpoint.js";
import type { Agents } from "../agent/agents.js";
import type { ModeGuard } from "../agent/mode-guard.js";
import type { Uses } from "../services.js";
import { nativeConversationIn } from "../session/rewind-changes.js";
import { attribution, type Caller, type Session } from "../session/session.js";
import { isSamePoint, type Point, pastOf, wayTo } from "../turns/points.js";
import type { Turns } from "../turns/turns.js";
import type { Checkpoint, Checkpoints } from "./checkpoints.js";
import { earlierGitGone } from "./earlier-git.js";
import { followRewind } from "./land-outcome.js";
import { assertFolderExists, checkoutOf, completeCheckout, mendCheckout, updateWorktree, usersOf } from "./making.js";

/** A point, with its checkpoint if it has one, or the reason why the session cannot go there. */
type Destination = Point & { inConversation: boolean; checkpoint?: Checkpoint; unavailable?: string };

const LANDED_SINCE = "its work has landed since";
const markerOf = ({ id }: Session) => `rewind-${id}`;

/** Puts a session back to an earlier point: its conversation always, and its files if it has a worktree of its own. */
export class Rewinds {
  constructor(
    private readonly services: Uses<"events" | "holds" | "machine" | "sessions" | "settings" | "store" | "worktrees">,
    private readonly parts: { agents: Agents; checkpoints: Checkpoints; guard: ModeGuard; turns: Turns },
  ) {}

  /** The last daemon may have put the files back and not the conversation, so its rewind is done again. */
  recover(): void {
    for (const session of this.services.sessions.all()) {
      const blocker = session.blocker("rewinding");
      if (!blocker) continue;
      // A failure is in the journal.
      this.run(session, blocker.to, blocker.who, earlierGitGone(this.services, markerOf(session))).catch(() => {});
    }
  }

  async list(session: Session): Promise<Result<"_acpmux/checkpoints">> {
    await this.parts.checkpoints.settled(session);
    const checkpoints = this.destinationsOf(session)
      .slice(-LIMITS.pageEvents)
      .map(({ turn, beforeRewind, at, prompt, inConversation, unavailable }) => ({
        turn,
        beforeRewind,
        at,
        prompt,
        inConversation,
        unavailable,
      }));
    return { checkpoints, files: session.record.worktree !== undefined };
  }

  async rewind(actor: Caller, session: Session, to: RewindPoint): Promise<Result<"_acpmux/rewind">> {
    const { sessions, settings, store } = this.services;
    assertMayRewind(actor, session.name, settings.current);
    await assertFolderExists(this.services, session);
    await this.parts.checkpoints.settled(session);
    await store.committer.saved();
    assertMayRewind(actor, session.name, settings.current);
    this.assertAtRest(session);
    this.destinationAt(session, to);
    const who = attribution(actor);
    sessions.apply(session, { type: "gate_closed", blocker: { reason: "rewinding", to, who } });
    return this.run(session, to, who, store.committer.saved());
  }

  private async run(
    session: Session,
    to: RewindPoint,
    who: Attribution,
    ready: Promise<void>,
  ): Promise<Result<"_acpmux/rewind">> {
    const { events, sessions } = this.services;
    const guests = this.guestsOf(session);
    for (const guest of guests) sessions.setLive(guest, { waitsForFiles: true });
    try {
      await ready;
      // Its background jobs end with it, and so write no more files.
      await this.parts.agents.end(session, { why: "the session is rewound", outcome: "cancelled" });
      await events.settled();
      const destination = this.destinationAt(session, to);
      const rewind = this.destinationsOf(session).filter(({ beforeRewind }) => beforeRewind).length + 1;
      const files = destination.checkpoint?.files;
      const warnings = files ? await this.putFilesBack(session, destination, files, rewind) : [];
      this.putConversationBack(session, destination, rewind, who);
      if (this.holdToStarter(session))
        warnings.push(`${session.name} was narrowed to what ${session.parent?.name} passes on now.`);
      if (guests.length > 0)
        warnings.push(
          `The files have also changed for ${someOf(guests.map(({ name }) => name))}, whose conversation has not.`,
        );
      return { rewind, files: files !== undefined, warnings };
    } catch (error) {
      sessions.apply(session, { type: "noted", event: { kind: "rewind_failed", message: messageOf(error), ...who } });
      throw error;
    } finally {
      sessions.apply(session, { type: "gate_opened", reason: "rewinding" });
      events.emit("rewind_ended", { session });
      for (const guest of guests) sessions.setLive(guest, { waitsForFiles: false });
      for (const guest of guests) this.parts.turns.advance(guest);
    }
  }

  /** Resolves with any warnings. */
  private async putFilesBack(
    session: Session,
    destination: Destination,
    files: SavedFiles,
    rewind: number,
  ): Promise<string[]> {
    const checkout = checkoutOf(this.services, session, { [AGENT_MARKER]: markerOf(session) });
    const failure = (what: string, error: unknown, way: string) =>
      new AcpmuxError("rewind.failed", `${session.name} was not rewound: ${what} (${messageOf(error)}). ${way}`);
    const { checkpoints } = this.parts;
    const wayBack = `\`acpmux session rewind ${session.name} --undo ${rewind}\` brings back all that was there before.`;
    await completeCheckout(this.services, session);
    const earlier = checkpoints.of(session).at(-1)?.files;
    const saved = await saveFiles(checkout, { earlier, makingWayFor: files }).catch((error) => {
      throw failure("its present files could not be kept", error, "Mend that, and try again.");
    });
    // Only a rewind that the last daemon began has kept the files already.
    const kept = checkpoints.of(session).find(({ beforeRewind }) => beforeRewind === rewind)?.files;
    if (kept && saved.id !== kept.id && saved.id !== files.id)
      throw failure("the daemon stopped in the middle", "its files have changed since", `Try again. ${wayBack}`);
    if (!kept)
      checkpoints.add(
        session,
        { ...checkpoints.describe(session), beforeRewind: rewind, files: saved },
        destination.checkpoint,
      );
    await this.services.store.committer.saved();
    const mend = mendCheckout(this.services, session, saved);
    await restoreFiles(checkout, files, saved, session.record.cwd, mend).catch((error) => {
      throw failure("git could not put the files back", error, `Mend that, and try again. ${wayBack}`);
    });
    const { base, holdsDropped } = destination.checkpoint ?? {};
    updateWorktree(this.services, session, { base, holdsDropped });
    // The files are back, so nothing from here on may fail the rewind.
    await checkout.publishBranch().catch(() => {});
    const gone = await followRewind(this.services, session, checkout.git, files.head).catch(() => []);
    return gone.length > 0 ? [`What ${someOf(gone, 10)} had landed on ${session.name} is no longer in it.`] : [];
  }

  /** Undoing a rewind resumes the conversation that it left, tool calls and all. That then grows, so it serves only once. */
  private putConversationBack(session: Session, destination: Destination, rewind: number, who: Attribution): void {
    const { sessions } = this.services;
    const { checkpoints } = this.parts;
    const { turn, beforeRewind, seq, lastTurn, checkpoint } = destination;
    const { harness } = session.record;
    const files = checkpoint?.files !== undefined;
    if (!files) checkpoints.add(session, { ...checkpoints.describe(session), beforeRewind: rewind });
    const leaving = { harness, native: nativeConversationIn(session.record) };
    checkpoints.keep(
      session,
      checkpoints.of(session).map((each) => ({
        ...each,
        left: each.beforeRewind === rewind ? leaving : each.beforeRewind === beforeRewind ? undefined : each.left,
      })),
    );
    const native = checkpoint?.left?.harness === harness ? checkpoint.left.native : undefined;
    const isImported = sessions
      .all()
      .some((other) => other !== session && other.record.conversation?.id === native?.conversation?.id);
    const event = { kind: "rewound", turn, beforeRewind, toSeq: seq, files, ...who } as const;
    sessions.apply(session, {
      type: "rewound",
      event,
      lastTurn,
      report: checkpoint?.report,
      resume: isImported ? undefined : native,
    });
  }

  /** Returns whether that has narrowed it, as it does a session that the person had lifted. */
  private holdToStarter(session: Session): boolean {
    const { events, holds } = this.services;
    const { level } = session;
    holds.hold(session, { by: "daemon" });
    if (session.level === level) return false;
    const subtree = session.subtree();
    for (const descendant of subtree.slice(1))
      if (holds.hold(descendant, { by: "daemon" }, session)) void this.parts.guard.enforce(descendant);
    events.emit("levels_changed", { sessions: subtree });
    return true;
  }

  /** The other sessions that work in its worktree. */
  private guestsOf(session: Session): Session[] {
    const { worktree } = session;
    return worktree
      ? usersOf(this.services, worktree, session).filter(({ record }) => isWithin(record.cwd, worktree.path))
      : [];
  }

  private assertAtRest(session: Session): void {
    const users = session.worktree ? usersOf(this.services, session.worktree, session) : [];
    const isActive = (each: Session) =>
      each.isAtWork ||
      each.state === "starting" ||
      each.live.waitsForFiles ||
      each.blocker("syncing") ||
      each.blocker("terminal") ||
      each.blocker("shell");
    const landing = [session, ...users].find((each) => each.blocker("landing"));
    const busy = landing ?? [session, ...this.guestsOf(session)].find(isActive);
    if (!busy) return;
    const why = landing
      ? "is being landed. Wait for that"
      : `is at work${busy === session ? "" : " in its worktree"}. Wait for it, or run \`acpmux session stop ${busy.name}\``;
    throw new AcpmuxError(
      "session.busy",
      `${session.name} cannot be rewound while ${busy === session ? "it" : busy.name} ${why}.`,
    );
  }

  private destinationAt(session: Session, to: RewindPoint): Destination {
    const { name } = session;
    const found = this.destinationsOf(session).find((point) => isSamePoint(point, to));
    if (found && !found.unavailable) return found;
    const unknown = to.turn === undefined ? `it has had no rewind ${to.beforeRewind}` : "no such turn has ended";
    const way =
      found?.unavailable === LANDED_SINCE
        ? `\`acpmux undo ${name}\` takes a land back.`
        : `\`acpmux session rewind ${name}\` lists its checkpoints.`;
    throw new AcpmuxError(
      "rewind.no_checkpoint",
      `${name} cannot go back to ${pointText(to)}: ${found?.unavailable ?? unknown}. ${way}`,
    );
  }

  private destinationsOf(session: Session): Destination[] {
    const { journal } = this.services.store;
    const { journalId, worktree } = session.record;
    const { points, pointAt } = pastOf(journal, session);
    const way = wayTo(pointAt(Number.POSITIVE_INFINITY));
    const checkpoints = new Map(
      this.parts.checkpoints.of(session).map((checkpoint) => {
        const { seq, beforeRewind } = checkpoint;
        return [beforeRewind ? points.find((point) => point.beforeRewind === beforeRewind) : pointAt(seq), checkpoint];
      }),
    );
    const landSeq =
      [...journal.read(journalId, { kinds: ["landed"] })].findLast((event) => event.kind === "landed" && !event.url)
        ?.seq ?? 0;
    const whyNot = (point: Point, checkpoint: Checkpoint | undefined) => {
      if (checkpoint) return checkpoint.problem && `its files were not saved (${checkpoint.problem})`;
      return point.seq < landSeq ? LANDED_SINCE : "its files are not kept";
    };
    return points.map((point) => {
      const checkpoint = checkpoints.get(point);
      return {
        ...point,
        inConversation: way.has(point),
        checkpoint,
        unavailable: worktree && whyNot(point, checkpoint),
      };
    });
  }
}
