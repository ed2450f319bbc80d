import { sees } from "../../authority/sandbox.js";
import { AcpmuxError } from "../../protocol/errors.js";
import { LIMITS } from "../../protocol/limits.js";
import type { Evidence, Landed } from "../../protocol/rows.js";
import { sleep } from "../../system/clock.js";
import type { Candidate } from "../../workspace/candidate.js";
import { pathsOf } from "../../workspace/diff.js";
import { copyCommits } from "../../workspace/object-store.js";
import { assertNotInTheWay, moveTarget, uncommittedAt } from "../../workspace/target.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import { namingDependents } from "./cargo.js";
import type { Checks, Failure } from "./checks.js";
import { type Ground, type Land, stoppedLand } from "./land.js";
import { completeTarget, mendTarget } from "./making.js";
import type { ProjectCommands } from "./project-commands.js";
import { propose } from "./propose.js";
import { type Stack, type Stacked, Trials } from "./trials.js";

interface Waiting {
  land: Land;
  /** The land that must succeed first. */
  after?: Waiting;
  outcome?: "landed" | "failed";
  /** A review takes minutes, so the others go ahead meanwhile. */
  isInReview?: boolean;
  /** How often its check has passed and the target had moved meanwhile. */
  misses: number;
  resolve(landed: Landed): void;
  reject(error: unknown): void;
}

type Batch = Stack<Stacked & { waiting: Waiting }>;

/** Lands that arrive together take their snapshots together, and the first is worth holding back for the others. */
const GATHER_STEP_MS = 50;
const GATHER_PATIENCE_MS = 3000;

/**
 * The lands of one target. All that wait are checked together. If that fails, the first half is tried, and so on, until
 * one land is left that fails on top of all that have passed.
 */
export class LandQueue {
  private waiting: Waiting[] = [];
  /** What is left of a batch that failed. The failure is among these. */
  private suspects: Waiting[] = [];
  private checking: Waiting[] = [];
  private isMoving = false;
  private isRunning = false;
  /** The ending of a check that was called off. It would also end the next check, if that began too soon. */
  private ending: Promise<unknown> | undefined;
  private readonly trials: Trials;
  private readonly members = new WeakMap<Session, Waiting>();

  constructor(
    private readonly services: Uses<"sessions" | "store" | "worktrees">,
    private readonly parts: { checks: Checks; projectCommands: ProjectCommands },
    /** How many lands of this target are still taking their snapshots. */
    private readonly approaching: () => number,
  ) {
    this.trials = new Trials(parts.checks, () => this.isCalledOff());
  }

  add(land: Land, after?: Session): Promise<Landed> {
    return new Promise((resolve, reject) => {
      const waiting = { land, after: after && this.members.get(after), misses: 0, resolve, reject };
      this.members.set(land.worker, waiting);
      this.waiting.push(waiting);
      if (after && waiting.after?.outcome === "failed") this.fail(waiting, notAfter(land.worker, after));
      if (!this.isRunning) void this.run();
    });
  }

  /** A land whose target is moving already goes through. A check that includes it is ended, and the others are checked again. */
  callOff(worker: Session): void {
    const waiting = this.members.get(worker);
    if (!waiting || (this.isMoving && this.checking.includes(waiting))) return;
    this.fail(waiting, stoppedLand(worker));
    if (!this.checking.includes(waiting)) return;
    const endings = this.checking.map(({ land }) => this.parts.projectCommands.end(land.worker));
    this.ending = Promise.allSettled([this.ending, ...endings]);
  }

  private async run(): Promise<void> {
    this.isRunning = true;
    while (this.due().length > 0) {
      if (this.suspects.length === 0) await this.gather();
      const [first] = this.due();
      if (first) await this.round(first).catch((error) => this.failRound(first, error));
      [this.checking, this.isMoving] = [[], false];
      await this.ending;
    }
    if (this.waiting.length === 0) this.trials.forget();
    this.isRunning = false;
  }

  private due(): Waiting[] {
    const isHeld = ({ isInReview, after }: Waiting): boolean => isInReview || (after !== undefined && isHeld(after));
    return this.waiting.filter((waiting) => !isHeld(waiting));
  }

  private async gather(): Promise<void> {
    for (let waited = 0; this.approaching() > 0 && waited < GATHER_PATIENCE_MS; waited += GATHER_STEP_MS) {
      const before = this.waiting.length;
      await sleep(GATHER_STEP_MS);
      if (this.waiting.length > before) waited = 0;
    }
  }

  /** What went wrong with a batch may be the doing of any of its lands, so each is then tried by itself. */
  private failRound(first: Waiting, error: unknown): void {
    if (this.checking.length > 1) this.suspects = this.checking.filter(({ outcome }) => !outcome);
    else this.fail(first, error);
  }

  private async round(first: Waiting): Promise<void> {
    const ground = await first.land.ground();
    const batch = await this.stack(first, ground);
    if (!batch) return;
    this.checking = batch.map(({ waiting }) => waiting);
    const failure = await this.trials.ofStack(batch, ground);
    if (this.isCalledOff()) return;
    if (!failure) return this.pass(batch, ground, ground.project.check ? "clean" : null);
    const failsAlone = await this.trials.ofTarget(batch, ground);
    if (this.isCalledOff()) return;
    // A target that fails by itself fails every batch, so halving them would only cost checks.
    if (batch.length > 1) this.suspects = this.checking.slice(0, failsAlone ? 1 : undefined);
    else if (failsAlone && !ground.project.setup && first.land.isAllOfCheckout)
      await this.checkInWorktree(batch, ground, failsAlone);
    else await this.reject(batch[0], ground, failure, failsAlone);
  }

  private isCalledOff(): boolean {
    return this.checking.some(({ outcome }) => outcome);
  }

  /** A land that cannot go on top of those before it waits for a later round, where it is the first and is told why. */
  private async stack(first: Waiting, ground: Ground): Promise<Batch | undefined> {
    const { target, tip, project } = ground;
    await first.land.showTarget(ground);
    const candidate = await first.land.candidateOn(tip, ground);
    if (candidate.commit === tip) return void (await this.landNothing(first, candidate));
    const batch: Batch = [{ waiting: first, land: first.land, candidate }];
    if (first.land.pullRequest) return batch;
    await completeTarget(this.services, target);
    const uncommitted = await uncommittedAt(target);
    await assertNotInTheWay(target, uncommitted, pathsOf(candidate.files));
    const most = Math.min(
      project.batch ?? Number.POSITIVE_INFINITY,
      this.suspects.length / 2 || Number.POSITIVE_INFINITY,
    );
    for (const waiting of (this.suspects.length > 0 ? this.suspects : this.due()).filter((each) => each !== first)) {
      const top = batch.at(-1)?.candidate ?? candidate;
      // What comes after a change to the project's file is checked as that file says.
      if (batch.length + 1 > most || pathsOf(top.files).includes(".acpmux.json")) break;
      const isDue =
        !waiting.after || waiting.after.outcome === "landed" || batch.some((each) => each.waiting === waiting.after);
      if (!isDue || waiting.land.terms !== first.land.terms || waiting.land.pullRequest) continue;
      const next = await waiting.land.candidateOn(top.commit, ground).catch(() => undefined);
      if (next && !pathsOf(next.files).some((path) => uncommitted.has(path)))
        batch.push({ waiting, land: waiting.land, candidate: next });
    }
    return batch;
  }

  /** With no setup, a clean checkout may lack what every check needs, and which only the worker's own has. */
  private async checkInWorktree(batch: Batch, ground: Ground, ofTarget: Failure): Promise<void> {
    const [{ land, candidate }] = batch;
    if (land.pullRequest && candidate.merged !== land.done?.work)
      throw new AcpmuxError(
        "land.check_failed",
        `${land.pullRequest.baseName} fails the check in a clean checkout, and ${land.worker.name}'s own is behind it. Name a setup in .acpmux.json, or use --no-check.`,
      );
    await land.leaveMergeWithWorker(candidate);
    const failure = await this.parts.checks.inWorktree(land.worker, land.checkout, ground.project.check ?? "");
    if (this.isCalledOff()) return;
    await (failure ? this.reject(batch[0], ground, failure, ofTarget) : this.pass(batch, ground, "worktree"));
  }

  private async reject(
    { waiting, land, candidate }: Batch[0],
    { target }: Ground,
    { step, text }: Failure,
    ofTarget: Failure | undefined,
  ): Promise<void> {
    const branch = land.pullRequest?.baseName ?? target.branch;
    this.parts.checks.cool(land.terms);
    const isLeft =
      !land.pullRequest &&
      (await land.leaveMergeWithWorker(candidate).then(
        () => true,
        () => false,
      ));
    const said = [
      land.options.undo
        ? `The ${step} failed on ${branch} without ${land.worker.name}'s work. Nothing was undone.`
        : `The ${step} failed on ${land.worker.name}'s work merged with ${branch}. Nothing was landed.`,
      step === "setup" && "The check did not run.",
      ofTarget &&
        `${branch} fails ${ofTarget.step === step ? "it" : `the ${ofTarget.step}`} by itself too, in a clean checkout.`,
      isLeft && "That merge is in its checkout, to fix there.",
    ];
    this.fail(waiting, new AcpmuxError("land.check_failed", `${said.filter(Boolean).join(" ")}\n${text}`));
  }

  /** Work is reviewed only once it has passed, and no part of a batch lands before all of it is approved. */
  private async pass(batch: Batch, ground: Ground, checkedIn: Evidence["checkedIn"]): Promise<void> {
    const unreviewed = batch.filter(({ land }) => land.awaitedReviewer);
    if (unreviewed.length === 0) return this.move(batch, ground, checkedIn);
    for (const { waiting, land } of unreviewed) {
      waiting.isInReview = true;
      this.suspects = this.suspects.filter((each) => each !== waiting);
      void land
        .beReviewed(land.awaitedReviewer ?? "", ground)
        .catch((error) => this.fail(waiting, error))
        .then(() => {
          waiting.isInReview = false;
          if (!this.isRunning) void this.run();
        });
    }
  }

  private async move(batch: Batch, ground: Ground, checkedIn: Evidence["checkedIn"]): Promise<void> {
    const { tip, project } = ground;
    const [{ land: first }] = batch;
    const { commit } = (batch.at(-1) ?? batch[0]).candidate;
    const results: Landed[] = [];
    for (const { land, candidate } of batch) {
      const checkedWith = checkedIn ? companionsOf(land.worker, batch) : [];
      const isProved = project.prove && checkedIn === "clean" && land.carriesWork;
      const failsWithout = isProved ? await this.trials.failsWithout(land, ground) : undefined;
      results.push(await land.resultOf(candidate, commit, project, { checkedIn, checkedWith, failsWithout }));
    }
    const { store, repository } = first.checkout;
    await copyCommits(store, repository, [commit], tip);
    for (const [index, landed] of results.entries()) batch[index]?.land.notePassed(landed);
    await this.services.store.committer.saved();
    const target = await first.targetNow();
    if (this.isCalledOff()) return;
    this.isMoving = true;
    const url = first.pullRequest && results[0] && (await propose(this.services, first, first.pullRequest, results[0]));
    const hasMoved =
      url !== undefined || (await moveTarget(target, repository, tip, commit, mendTarget(this.services, target)));
    for (const [index, { waiting }] of batch.entries()) {
      const landed = results[index];
      if (hasMoved && landed) this.succeed(waiting, { ...landed, url });
      else if (++waiting.misses >= LIMITS.landRounds) this.fail(waiting, keptMoving(target.branch));
    }
  }

  private async landNothing(waiting: Waiting, candidate: Candidate): Promise<void> {
    this.succeed(
      waiting,
      await waiting.land.resultOf(candidate, candidate.tip, {}, { checkedIn: null, checkedWith: [] }),
    );
  }

  private succeed(waiting: Waiting, landed: Landed): void {
    this.leave(waiting, "landed");
    waiting.resolve(landed);
  }

  private fail(waiting: Waiting, error: unknown): void {
    if (waiting.outcome) return;
    this.leave(waiting, "failed");
    this.suspects = [];
    waiting.reject(namingDependents(error, waiting.land.cargo.dependents));
    for (const next of this.waiting.filter(({ after }) => after === waiting))
      this.fail(next, notAfter(next.land.worker, waiting.land.worker));
  }

  private leave(waiting: Waiting, outcome: Waiting["outcome"]): void {
    waiting.outcome = outcome;
    this.waiting = this.waiting.filter((each) => each !== waiting);
    this.suspects = this.suspects.filter((each) => each !== waiting);
  }
}

/** A sandbox reads its own row, and learns no name of another team from it. */
function companionsOf(worker: Session, batch: Batch): string[] {
  const others = batch.map(({ land }) => land.worker).filter((each) => each !== worker);
  return others.map((other) => (sees({ kind: "session", session: worker }, other) ? other.name : "(another team)"));
}

export function notAfter(worker: Session, earlier: Session): AcpmuxError {
  return new AcpmuxError(
    "land.failed",
    `${worker.name} was not landed, because ${earlier.name} was to land before it and did not.`,
  );
}

function keptMoving(branch: string): AcpmuxError {
  return new AcpmuxError(
    "land.failed",
    `${branch} kept moving while the check ran. Nothing was landed. Land again when it is still.`,
  );
}
