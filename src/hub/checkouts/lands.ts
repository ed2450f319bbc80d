import { assertReaches } from "../../authority/actors.js";
import { assertMayLand } from "../../authority/land.js";
import { AcpmuxError, messageOf } from "../../protocol/errors.js";
import type { Attribution } from "../../protocol/events.js";
import { isWithin } from "../../protocol/paths.js";
import type { Landed } from "../../protocol/rows.js";
import { sleep, within } from "../../system/clock.js";
import { Lanes } from "../../system/lanes.js";
import type { Target } from "../../workspace/landing.js";
import { checkoutRootOf } from "../../workspace/repository.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { LandOptions } from "../session/gate.js";
import type { Caller, Session } from "../session/session.js";
import { attribution } from "../session/session.js";
import { FROM_THE_DAEMON } from "../turns/prompt-text.js";
import type { Turns } from "../turns/turns.js";
import type { LandParts } from "./land.js";
import { Land, landMarker, targetOf } from "./land.js";
import { checkoutOf } from "./making.js";

interface UnderWay {
  result: Promise<Landed>;
  /** How many calls wait for it. A session that has stopped waiting is told by a notice. */
  listeners: number;
}

/** Admits lands, sees each to its end, and records how it went. */
export class Lands {
  private readonly underWay = new Map<Session, UnderWay>();
  private readonly lanes = new Lanes();

  constructor(
    private readonly services: Uses<
      "events" | "machine" | "sessions" | "settings" | "store" | "worktrees" | "writable"
    >,
    private readonly parts: LandParts & { turns: Turns },
  ) {}

  readonly reactions: Reactions = {
    stopped: ({ session }) => this.callOff(session),
  };

  recover(): void {
    for (const worker of this.services.sessions.all().filter((session) => session.blocker("landing")))
      this.begin(worker, this.leftoversGone(worker));
  }

  /** Resolves with undefined if it takes longer than `timeoutMs`. It then goes on. */
  async land(actor: Caller, worker: Session, options: LandOptions, timeoutMs?: number): Promise<Landed | undefined> {
    const { landed } = worker.record;
    assertReaches(actor, worker);
    // A repeat, as after a lost connection.
    if (landed && worker.blocker("checkout") && !this.underWay.has(worker)) return landed as Landed;
    const target = this.underWay.has(worker)
      ? undefined
      : await targetOf(this.services, worker, checkoutOf(this.services, worker));
    const targetIsCallers = !target || (actor.kind === "session" && isCallers(actor.session, target));
    assertMayLand(
      { actor, worker, targetIsCallers, skipsCheck: options.check === false, pushes: options.pr ?? false },
      this.services.settings.current,
    );
    if (!this.underWay.has(worker)) {
      this.assertIdle(worker);
      this.services.sessions.apply(worker, {
        type: "gate_closed",
        blocker: { reason: "landing", options, who: attribution(actor) },
      });
    }
    const land = this.underWay.get(worker) ?? this.begin(worker, this.services.store.committer.saved());
    land.listeners++;
    return (timeoutMs === undefined ? land.result : within(timeoutMs, land.result)).finally(() => land.listeners--);
  }

  /** Resolves once no land of that session is under way. */
  async over(worker: Session): Promise<void> {
    await this.underWay.get(worker)?.result.catch(() => {});
  }

  private assertIdle(worker: Session): void {
    const path = worker.worktree?.path ?? "";
    const busy =
      this.services.sessions.all().find((session) => isWithin(session.record.cwd, path) && session.isAtWork) ??
      (worker.state === "starting" && worker);
    if (busy)
      throw new AcpmuxError(
        "land.busy",
        `${busy.name} is still at work in that checkout. Wait for its turn to end, or cancel it.`,
      );
  }

  private begin(worker: Session, ready: Promise<void>): UnderWay {
    const blocker = worker.blocker("landing");
    if (!blocker) throw new Error(`${worker.name} is not landing`);
    const result = ready
      .then(() => new Land(this.services, this.parts, worker, blocker).run(this.lanes))
      .then(
        (landed) => {
          this.finish(worker, blocker.who, landed);
          return landed;
        },
        (cause) => {
          const error =
            cause instanceof AcpmuxError
              ? cause
              : new AcpmuxError("land.failed", `${worker.name} was not landed: ${messageOf(cause)}.`);
          this.finish(worker, blocker.who, error);
          throw error;
        },
      );
    result.catch(() => {});
    const land = { result, listeners: 0 };
    this.underWay.set(worker, land);
    return land;
  }

  private finish(worker: Session, who: Attribution, outcome: Landed | AcpmuxError): void {
    const { sessions, events } = this.services;
    const { worktree, landed: earlier } = worker.record;
    const unheard = this.underWay.get(worker)?.listeners === 0;
    this.underWay.delete(worker);
    if (outcome instanceof AcpmuxError) {
      const landFailure = { reason: outcome.reason, message: outcome.message };
      sessions.apply(worker, {
        type: "checkout_changed",
        fields: { landFailure },
        event: { kind: "land_failed", ...landFailure, ...who },
      });
    } else {
      const fields = {
        landed: outcome.files === 0 && earlier ? earlier : outcome,
        landFailure: undefined,
        conflicts: undefined,
      };
      sessions.apply(worker, { type: "checkout_changed", fields, event: { kind: "landed", ...outcome, ...who } });
    }
    sessions.apply(worker, { type: "gate_opened", reason: "landing" });
    if (worktree)
      events.emit("branch_moved", {
        gitDir: worktree.gitDir,
        branch: "target" in outcome ? outcome.target : worktree.branch,
      });
    const caller = who.bySession && sessions.withId(who.bySession.session);
    if (!caller || !unheard || caller.stoppedBy) return;
    const news = outcome instanceof AcpmuxError ? `failed (${outcome.reason}). get_session says why` : "succeeded";
    this.parts.turns.submit({ kind: "daemon" }, caller, `${FROM_THE_DAEMON} Your land of ${worker.id} ${news}.`);
  }

  /** A land that has not moved its target yet ends with its worker's stop. */
  private callOff(worker: Session): void {
    const caller = worker.blocker("landing")?.who.bySession;
    if (!worker.blocker("landing")) return;
    this.services.sessions.apply(worker, { type: "gate_opened", reason: "landing" });
    const asker = caller && this.services.sessions.withId(caller.session);
    if (asker)
      this.parts.requests.withdraw(
        asker,
        ({ own }) => own?.topic.startsWith(landMarker(worker)) ?? false,
        "that session was stopped",
      );
  }

  /** The last daemon's check is ended. Its git is left to finish, since a killed one leaves a lock behind. */
  private async leftoversGone(worker: Session): Promise<void> {
    await this.parts.projectCommands.end(worker);
    for (let tries = 0; tries < 600 && (await this.services.machine.processes(landMarker(worker))).length > 0; tries++)
      await sleep(100);
  }
}

/** A sandbox that works in place cannot write `.git`, so no land does that for it. */
function isCallers(caller: Session, { git, clone }: Target): boolean {
  if (!git || (caller.level.sandbox && !clone)) return false;
  const checkoutIn = ({ record }: Session) => record.sandboxPaths?.root ?? checkoutRootOf(record.cwd);
  return caller
    .subtree((child) => !child.personStarted)
    .some((session) => checkoutIn(session) === git.folder && (session === caller || session.worktree));
}
