import { assertReaches } from "../../authority/actors.js";
import { assertMayLand } from "../../authority/land.js";
import { assertMayChooseReviewer } from "../../authority/review.js";
import { AcpmuxError, asAcpmuxError, messageOf, someOf } from "../../protocol/errors.js";
import type { Result } from "../../protocol/methods/index.js";
import { isWithin } from "../../protocol/paths.js";
import type { Landed } from "../../protocol/rows.js";
import { within } from "../../system/clock.js";
import { catchUp, type WorkDone } from "../../workspace/catch-up.js";
import { checkoutRootOf } from "../../workspace/repository.js";
import { type Target, tipOf } from "../../workspace/target.js";
import type { Agents } from "../agent/agents.js";
import type { Reactions } from "../events.js";
import type { Requests } from "../requests/requests.js";
import type { Uses } from "../services.js";
import { type Landing, type LandOptions, otherTargetOf } from "../session/gate.js";
import type { Caller, Session } from "../session/session.js";
import { attribution } from "../session/session.js";
import { FROM_THE_DAEMON } from "../turns/prompt-text.js";
import type { Turns } from "../turns/turns.js";
import { checkoutToLand } from "./cargo.js";
import type { Checks } from "./checks.js";
import { earlierGitGone } from "./earlier-git.js";
import { Land, stoppedLand } from "./land.js";
import { type Outcome, recordOutcome } from "./land-outcome.js";
import { LandQueue, notAfter } from "./land-queue.js";
import { assertHasPartIn, targetOfUndo } from "./landed-parts.js";
import { assertFolderExists, checkoutOf, mendCheckout, updateWorktree, usersOf } from "./making.js";
import type { ProjectCommands } from "./project-commands.js";
import { landMarker, targetOf } from "./target-of.js";

export interface LandsParts {
  agents: Agents;
  checks: Checks;
  projectCommands: ProjectCommands;
  requests: Requests;
  turns: Turns;
}

type Passed = NonNullable<Landing["passed"]>;

interface UnderWay {
  result: Promise<Landed>;
  /** Names the queue of its target. */
  queue: string;
  /** Settles when the land has its place in that queue, or has failed before. */
  queued: Promise<unknown>;
  isApproaching: boolean;
  /** How many calls wait for it. A session that has stopped waiting is told by a notice. */
  listeners: number;
}

/** Admits lands, sees each to its end, and records how it went. */
export class Lands {
  private readonly underWay = new Map<Session, UnderWay>();
  private readonly queues = new Map<string, LandQueue>();

  constructor(
    private readonly services: Uses<
      "catalog" | "events" | "machine" | "sessions" | "settings" | "store" | "worktrees" | "writable"
    >,
    private readonly parts: LandsParts,
  ) {}

  readonly reactions: Reactions = {
    stopped: ({ session }) => this.callOff(session),
  };

  recover(): void {
    for (const worker of this.services.sessions.all().filter((session) => session.blocker("landing")))
      this.begin(worker, this.leftoversGone(worker));
  }

  /** Resolves with undefined if the land takes longer than `timeoutMs`. It then goes on. */
  async land(actor: Caller, worker: Session, options: LandOptions, timeoutMs?: number): Promise<Landed | undefined> {
    const land = await this.admit(actor, worker, options);
    land.listeners++;
    return (timeoutMs === undefined ? land.result : within(timeoutMs, land.result)).finally(() => land.listeners--);
  }

  /** Resolves once the land is under way. `land_ended` tells how it went. */
  async start(actor: Caller, worker: Session, options: LandOptions): Promise<void> {
    await this.admit(actor, worker, options);
  }

  /** A repeat changes nothing, since the branch no longer has the work. */
  async undo(actor: Caller, worker: Session, { check }: Pick<LandOptions, "check">): Promise<Landed> {
    assertReaches(actor, worker);
    return (await this.land(actor, worker, { check, undo: { target: targetOfUndo(worker) } })) as Landed;
  }

  /** Merges a commit of the session's target into its own branch, if that passes the check. It is judged as its own sync. */
  takeIn(session: Session, commit: string): Promise<Landed> {
    const options = { intake: { target: checkoutOf(this.services, session).worktree.branch, commit }, byItself: true };
    this.assertIdle(session);
    return this.close(session, { reason: "landing", options, who: attribution({ kind: "session", session }) }).result;
  }

  /** All join their queues at once, so that they can be checked together. Each lands only if the one before it has. */
  async landAll(actor: Caller, workers: (() => Session)[], options: LandOptions): Promise<Result<"_acpmux/land_all">> {
    const [results, landed]: [Promise<Landed>[], Landed[]] = [[], []];
    let after: string | undefined;
    try {
      for (const find of workers) {
        const worker = find();
        const land = await this.admit(actor, worker, { ...options, after });
        land.listeners++;
        results.push(land.result);
        after = worker.id;
      }
    } catch (error) {
      results.push(Promise.reject(error));
    }
    for (const outcome of await Promise.allSettled(results)) {
      if (outcome.status === "fulfilled") landed.push(outcome.value);
      else
        return {
          landed,
          failure: { reason: asAcpmuxError(outcome.reason).reason, message: messageOf(outcome.reason) },
        };
    }
    return { landed };
  }

  private async admit(
    actor: Caller,
    worker: Session,
    options: LandOptions,
  ): Promise<Pick<UnderWay, "result" | "listeners">> {
    assertReaches(actor, worker);
    while (worker.blocker("landing")?.options.intake && this.underWay.has(worker)) await this.over(worker);
    const { landed } = worker.record;
    if (options.draft && !options.pr)
      throw new AcpmuxError("request.invalid", "Only a pull request can be a draft. Add --pr.");
    const isNew = !this.underWay.has(worker);
    // A repeat, as after a lost connection.
    if (landed && !landed.undone && !options.undo && worker.blocker("checkout") && isNew)
      return { result: Promise.resolve(landed as Landed), listeners: 0 };
    if (!options.undo) await assertFolderExists(this.services, worker);
    const target =
      isNew &&
      actor.kind === "session" &&
      (await targetOf(this.services, worker, checkoutToLand(this.services, worker, options)));
    const targetIsCallers = !target || (actor.kind === "session" && isCallers(actor.session, target));
    const targetIsTeams = worker.worktree?.target === worker.parent?.worktree?.branch;
    assertMayLand(
      {
        ...{ actor, worker, targetIsCallers, skipsCheck: options.check === false, pushes: options.pr ?? false },
        byItself: options.byItself ? { targetIsTeams } : undefined,
      },
      this.services.settings.current,
    );
    const running = this.underWay.get(worker);
    assertMayChooseReviewer(actor, worker, options.review, worker.record.review, this.services.settings.current);
    if (running) assertIsSameLand(worker, options);
    if (running) return running;
    checkoutToLand(this.services, worker, options);
    for (const id of options.without ?? []) assertHasPartIn(this.services.sessions.get(id), worker);
    if (options.review) this.services.catalog.resolve(options.review.split("/", 1)[0] ?? "", worker.environment);
    this.assertIdle(worker);
    // The review outlasts this land, so that no later one by a session goes without.
    if (options.review)
      this.services.sessions.apply(worker, { type: "checkout_changed", fields: { review: options.review } });
    return this.close(worker, { reason: "landing", options, who: attribution(actor) });
  }

  private close(worker: Session, blocker: Landing): UnderWay {
    this.services.sessions.apply(worker, { type: "gate_closed", blocker });
    return this.begin(worker, this.services.store.committer.saved());
  }

  /** Resolves once no land of that session is under way. */
  async over(worker: Session): Promise<void> {
    await this.underWay.get(worker)?.result.catch(() => {});
  }

  private assertIdle(worker: Session): void {
    if (worker.blocker("syncing"))
      throw new AcpmuxError("land.busy", `${worker.name} is being synced. Land when that has ended.`);
    const path = worker.record.worktree?.path ?? "";
    const busy =
      this.services.sessions.all().find((session) => isWithin(session.record.cwd, path) && session.isAtWork) ??
      (worker.state === "starting" && worker);
    if (!busy) return;
    const way = busy.waitingOn
      ? "It waits on a request: `acpmux pending` shows it."
      : "Wait for its turn to end, or cancel it.";
    throw new AcpmuxError("land.busy", `${busy.name} is still at work in that checkout. ${way}`);
  }

  private begin(worker: Session, ready: Promise<void>): UnderWay {
    const blocker = worker.blocker("landing");
    if (!blocker) throw new Error(`${worker.name} is not landing`);
    const { worktree } = worker.record;
    const queue = `${worktree?.gitDir} ${otherTargetOf(blocker.options) ?? worktree?.target}`;
    const queued = ready
      .then(() => this.enqueue(worker, blocker, queue))
      .finally(() => {
        land.isApproaching = false;
      });
    const result = queued
      .then(({ moved }) => moved)
      .then(async (moved) => ({ ...moved, landed: await this.tidyUp(worker, blocker, moved) }))
      .then(
        (outcome) => {
          this.finish(worker, blocker, outcome);
          return outcome.landed;
        },
        (cause) => {
          const error =
            cause instanceof AcpmuxError
              ? cause
              : new AcpmuxError("land.failed", `${worker.name} was not landed: ${messageOf(cause)}.`);
          this.finish(worker, blocker, error);
          throw error;
        },
      );
    result.catch(() => {});
    const land: UnderWay = { result, queue, queued, isApproaching: true, listeners: 0 };
    this.underWay.set(worker, land);
    return land;
  }

  /** The promise that it resolves with settles when the target has moved. */
  private async enqueue(worker: Session, blocker: Landing, key: string): Promise<{ moved: Promise<Passed> }> {
    const { sessions } = this.services;
    if (
      blocker.passed &&
      !blocker.options.pr &&
      (await this.hasLanded(worker, blocker.options, blocker.passed.landed.commit))
    )
      return { moved: Promise.resolve(blocker.passed) };
    const earlier = blocker.options.after === undefined ? undefined : sessions.withId(blocker.options.after);
    const ahead = earlier && this.underWay.get(earlier);
    const land = await Land.begin(this.services, this.parts.requests, worker, blocker);
    await (ahead?.queue === key ? ahead.queued : ahead?.result)?.catch(() => {});
    if (earlier?.record.landFailure && !this.underWay.has(earlier)) throw notAfter(worker, earlier);
    if (!worker.blocker("landing")) throw stoppedLand(worker);
    const moved = this.queueOf(key).add(land, ahead?.queue === key ? earlier : undefined);
    return { moved: moved.then((landed) => ({ landed, done: land.done, span: land.span })) };
  }

  /** For a land whose check had passed when the last daemon died. */
  private async hasLanded(worker: Session, options: LandOptions, commit: string): Promise<boolean> {
    // A land takes the worktree away only after the target has moved. An undo can begin without one.
    if (!worker.worktree && !otherTargetOf(options)) return true;
    const checkout = checkoutToLand(this.services, worker, options);
    const tip = await tipOf(await targetOf(this.services, worker, checkout), checkout.repository);
    return checkout.repository.contains(tip, commit);
  }

  private queueOf(key: string): LandQueue {
    const approaching = () =>
      [...this.underWay.values()].filter((land) => land.queue === key && land.isApproaching).length;
    const queue = this.queues.get(key) ?? new LandQueue(this.services, this.parts, approaching);
    this.queues.set(key, queue);
    return queue;
  }

  /** The target has moved, so nothing here may fail the land. A checkout that cannot follow is kept, and says why. */
  private async tidyUp(worker: Session, { options }: Landing, { landed, done }: Passed): Promise<Landed> {
    const { services } = this;
    if (otherTargetOf(options) || !worker.worktree) return landed;
    const checkout = checkoutToLand(services, worker, options);
    const follow = async (work: WorkDone) => {
      await catchUp(checkout, work, options.pr ? work.work : landed.commit, mendCheckout(services, worker));
      if (!options.pr) updateWorktree(services, worker, { base: landed.commit, holdsDropped: undefined });
    };
    // With nothing landed, the worker's commits may be ones that the target has dropped, and they stay.
    if (done && (landed.files > 0 || landed.check !== null)) await follow(done).catch(() => {});
    const { worktree } = worker;
    if (options.keep || options.pr || worker.record.queue.length > 0 || !worktree) return landed;
    const users = usersOf(services, worktree, worker);
    if (users.length > 0)
      return { ...landed, kept: `Kept ${worktree.path} for ${someOf(users.map(({ name }) => name))}.` };
    await this.parts.agents.end(worker, { why: "its work was landed", outcome: "cancelled" });
    const kept = await services.worktrees.remove(worktree, worker.environment, { inBackground: true });
    if (!kept) services.sessions.apply(worker, { type: "gate_closed", blocker: { reason: "checkout" } });
    if (!kept && worker.level.sandbox) await services.machine.sandboxes.clearCaches(worker.id).catch(() => {});
    return { ...landed, kept };
  }

  private finish(worker: Session, landing: Landing, outcome: Outcome): void {
    const { sessions, events } = this.services;
    const { worktree } = worker.record;
    const { who, options } = landing;
    const unheard = this.underWay.get(worker)?.listeners === 0;
    this.underWay.delete(worker);
    recordOutcome(this.services, worker, landing, outcome);
    sessions.apply(worker, { type: "gate_opened", reason: "landing" });
    const branch = outcome instanceof AcpmuxError || outcome.landed.url ? undefined : outcome.landed.target;
    if (worktree)
      events.emit("land_ended", {
        session: worker,
        options,
        error: outcome instanceof AcpmuxError ? outcome : undefined,
        moved: branch ? { gitDir: worktree.gitDir, branch } : undefined,
      });
    const caller = who.bySession && sessions.withId(who.bySession.session);
    if (!caller || !unheard || options.byItself || caller.stoppedBy) return;
    const news = outcome instanceof AcpmuxError ? `failed (${outcome.reason}). get_session says why` : "succeeded";
    this.parts.turns.submit({ kind: "daemon" }, caller, `${FROM_THE_DAEMON} Your land of ${worker.id} ${news}.`);
  }

  /** A land that has not moved its target yet ends with its worker's stop. */
  private callOff(worker: Session): void {
    const caller = worker.blocker("landing")?.who.bySession;
    if (!worker.blocker("landing")) return;
    this.services.sessions.apply(worker, { type: "gate_opened", reason: "landing" });
    this.queues.get(this.underWay.get(worker)?.queue ?? "")?.callOff(worker);
    const asker = caller && this.services.sessions.withId(caller.session);
    if (asker)
      this.parts.requests.withdraw(
        asker,
        ({ own }) => own?.topic.startsWith(landMarker(worker)) ?? false,
        "that session was stopped",
      );
  }

  /** The last daemon's check is ended, and its git is waited for. */
  private async leftoversGone(worker: Session): Promise<void> {
    await this.parts.projectCommands.end(worker);
    await earlierGitGone(this.services, landMarker(worker));
  }
}

/** A second call joins the land that is under way, unless it asks for something that this land will not do. */
function assertIsSameLand(worker: Session, asked: LandOptions): void {
  const running = worker.blocker("landing")?.options ?? {};
  const isOther =
    (asked.expect && asked.expect !== running.expect) ||
    (asked.review && asked.review !== (running.review ?? worker.record.review)) ||
    otherTargetOf(asked) !== otherTargetOf(running) ||
    String(asked.without ?? "") !== String(running.without ?? "");
  if (isOther)
    throw new AcpmuxError(
      "land.busy",
      `${worker.name} is being ${running.undo ? "undone" : "landed"} already, perhaps with other work than you expect. Wait for that.`,
    );
}

/** A sandbox that works in place cannot write `.git`, so no land does that for it. */
function isCallers(caller: Session, { git, clone }: Target): boolean {
  if (!git || (caller.level.sandbox && !clone)) return false;
  const checkoutIn = ({ record }: Session) => record.sandboxPaths?.root ?? checkoutRootOf(record.cwd);
  return caller
    .subtree((child) => !child.personStarted)
    .some((session) => checkoutIn(session) === git.folder && (session === caller || session.worktree));
}
