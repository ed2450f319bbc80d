import { join } from "node:path";
import { assertMayLandTicket } from "../../authority/land.js";
import { hashSecret } from "../../identity/tokens.js";
import { AcpmuxError, someOf } from "../../protocol/errors.js";
import type { Attribution } from "../../protocol/events.js";
import type { Evidence, Landed, Verdict, Weakening } from "../../protocol/rows.js";
import { AGENT_MARKER } from "../../system/environment.js";
import { verdictLine } from "../../transcript/evidence-text.js";
import { type Candidate, SQUASH_REASONS } from "../../workspace/candidate.js";
import { catchUp, showTargetTo, type WorkDone } from "../../workspace/catch-up.js";
import type { Checkout, Worktree } from "../../workspace/checkout.js";
import { pathsOf } from "../../workspace/diff.js";
import { type ProjectFile, readProjectFile } from "../../workspace/project-file.js";
import { PullRequest } from "../../workspace/pull-request.js";
import type { Span } from "../../workspace/reversal.js";
import { type Target, tipOf } from "../../workspace/target.js";
import { weakenedBy } from "../../workspace/weakened.js";
import { YES_OR_NO } from "../requests/request-view.js";
import type { Requests } from "../requests/requests.js";
import type { Uses } from "../services.js";
import { type Landing, type LandOptions, otherTargetOf } from "../session/gate.js";
import type { OwnRequest, Session } from "../session/session.js";
import { reportToLand } from "./account.js";
import { type Cargo, cargoOf, checkoutToLand } from "./cargo.js";
import { checkoutOf, mendCheckout, originAt, updateWorktree } from "./making.js";
import { markFiles } from "./marks.js";
import { landMarker, targetOf } from "./target-of.js";

type LandServices = Uses<"catalog" | "events" | "machine" | "sessions" | "worktrees" | "writable">;

/** Where a target is at one moment, and what it says of checking. */
export interface Ground {
  target: Target;
  tip: string;
  project: ProjectFile;
}

/** One worker's change on its way to a target. The target's queue decides when it is checked, and with which others. */
export class Land {
  private readonly candidates = new Map<string, Promise<Candidate>>();
  private readonly permitted = new Set<string>();
  private verdict: Verdict | undefined;
  /** Where the worker's checkout is expected to be. One that has moved on since is left alone. */
  done: WorkDone | undefined;
  /** What it brings to the target, once that is known. */
  span: Span | undefined;

  private constructor(
    private readonly services: LandServices,
    private readonly requests: Requests,
    readonly worker: Session,
    readonly options: LandOptions,
    private readonly who: Attribution,
    public checkout: Checkout,
    /** The target as it was when the land began. */
    readonly target: Target,
    readonly cargo: Cargo,
    readonly pullRequest: PullRequest | undefined,
  ) {
    this.done = cargo.done;
  }

  static async begin(
    services: LandServices,
    requests: Requests,
    worker: Session,
    { options, who }: { options: LandOptions; who: Attribution },
  ): Promise<Land> {
    const checkout = checkoutToLand(services, worker, options);
    const [target, cargo] = await Promise.all([
      targetOf(services, worker, checkout),
      cargoOf(services, worker, checkout, options),
    ]);
    const pullRequest = options.pr ? await PullRequest.against(target.branch, checkout, services.writable) : undefined;
    const land = new Land(services, requests, worker, options, who, checkout, target, cargo, pullRequest);
    // Before the land joins the queue, so that no other waits for the person on its account.
    if (who.bySession) {
      const ground = await land.ground();
      const candidate = await land.candidateOn(ground.tip, ground);
      if (worker.record.ticket)
        assertMayLandTicket(
          worker,
          await land.weakenedIn(candidate, ground.project),
          land.awaitedReviewer !== undefined,
        );
    }
    return land;
  }

  /** The same for the lands that are confined alike, and so may share a check and a clean checkout. */
  get terms(): string {
    const { worker, checkout, target } = this;
    const { hosts = [], write = [] } = worker.level.sandbox ?? {};
    const confinement = checkout.worktree.clone && [hosts.toSorted(), write.toSorted(), worker.record.on];
    return JSON.stringify([
      checkout.worktree.gitDir,
      target.branch,
      confinement,
      worker.environment.PATH,
      this.options.check ?? true,
    ]);
  }

  /** The person may check another branch out at any time. A session may land only where it was allowed to. */
  async targetNow(): Promise<Target> {
    const target = await targetOf(this.services, this.worker, this.checkout);
    if (!this.who.bySession || target.git?.folder === this.target.git?.folder) return target;
    throw new AcpmuxError(
      "land.failed",
      `${target.branch} is no longer checked out in ${this.target.git?.folder}, so nothing was landed.`,
    );
  }

  /** The setup and the check are the target's, so that no worker can land by changing them. */
  async ground(): Promise<Ground> {
    const { checkout, options } = this;
    const target = await this.targetNow();
    const tip = await (this.pullRequest?.fetchBase() ?? tipOf(target, checkout.repository));
    const folder =
      target.git && !originAt(this.services, target.git.folder, {}).git.shell.isConfined
        ? target.git.folder
        : undefined;
    // A pull request is checked as the person's own branch says, whether or not they have pushed that yet.
    const local = this.pullRequest ? await tipOf(target, checkout.repository) : tip;
    return {
      target,
      tip,
      project: options.check === false ? {} : await readProjectFile(checkout.repository, local, folder),
    };
  }

  /** `below` is the target's tip, or the candidate of a land that is ahead of this one in the same batch. */
  async candidateOn(below: string, { target, project }: Ground): Promise<Candidate> {
    const { name } = this.worker;
    const known =
      this.candidates.get(below) ??
      this.cargo.change.candidateOn(below, this.pullRequest?.baseName ?? target.branch, this.options.squash ?? false);
    this.candidates.set(below, known);
    const candidate = await known;
    if (candidate.commit === below) return candidate;
    const changed = pathsOf(candidate.files);
    const note = `It would change ${someOf(changed, 10)} on ${target.branch}. \`acpmux diff ${name}\` shows how.`;
    const paths = changed.map((path) => join(target.git?.folder ?? "/", path));
    const verb = this.options.undo ? "undo" : this.options.intake ? "session sync" : "land";
    const title = `${this.options.undo ? "Undo" : this.options.intake ? "Sync" : "Land"} ${name}`;
    await this.permit({ title, command: `acpmux ${verb} ${name}`, note, paths });
    const commands = project.check ? { "Set up": project.setup, Check: project.check } : {};
    for (const [step, command] of Object.entries(commands))
      if (command)
        await this.permit({
          title: `${step} ${name}'s work`,
          command,
          note: `It runs on ${name}'s work, before that is landed.`,
        });
    return candidate;
  }

  /** The HARNESS[/MODEL] whose approval it still lacks. */
  get awaitedReviewer(): string | undefined {
    const { backlog, conversation, review: own } = this.worker.record;
    // A backlog's root that has run no model holds only work that has been reviewed.
    const { review = backlog && !conversation?.prompted ? undefined : own } = this.options;
    return (!this.verdict && this.carriesWork && review) || undefined;
  }

  /** False for an undo and an intake, which have no report, proof or review. */
  get carriesWork(): boolean {
    return otherTargetOf(this.options) === undefined;
  }

  /** Resolves once the work is approved. The verdict stands if the target moves, since the work is then the same. */
  async beReviewed(reviewer: string, ground: Ground): Promise<void> {
    const { events } = this.services;
    const { worker } = this;
    const candidate = await this.candidateOn(ground.tip, ground);
    const weakened = await this.weakenedIn(candidate, ground.project);
    if (!worker.blocker("landing")) throw stoppedLand(worker);
    const key = `${reviewer} ${this.cargo.key}`;
    const ended = events.next("a land", "review_ended", (event) => event.session === worker && event.key === key);
    this.note({ isInReview: true });
    events.emit("review_wanted", {
      session: worker,
      request: { key, reviewer, candidate, weakened, check: ground.project.check },
    });
    const { verdict, why } = await ended;
    this.note({ isInReview: undefined });
    if (verdict?.status !== "approve") throw notApproved(worker, verdict, why);
    this.verdict = verdict;
  }

  /** What the row will say if the target moves to `commit`. */
  async resultOf(
    candidate: Candidate,
    commit: string,
    project: ProjectFile,
    seen: Omit<Evidence, "weakened" | "review">,
  ): Promise<Landed> {
    const { files, squashedFor } = candidate;
    const [marked, weakened] = await Promise.all([
      markFiles(this.services, this.worker, this.checkout, files),
      this.weakenedIn(candidate, project),
    ]);
    this.span = { from: candidate.tip, to: candidate.commit };
    const runsCode = marked.flatMap((file) => (file.runsCode ? file.path : []));
    return {
      ...{ commit, target: this.target.branch, files: files.length, check: project.check || null },
      evidence: { ...seen, weakened, review: this.verdict },
      report: this.carriesWork ? reportToLand(this.worker) : undefined,
      without: this.cargo.without,
      dependents: this.cargo.dependents,
      runsCode: runsCode.length > 0 ? runsCode : undefined,
      squashedBecause: squashedFor && !this.options.squash ? SQUASH_REASONS[squashedFor] : undefined,
    };
  }

  /** Saved before the target moves, so that the next daemon can tell whether it did. */
  notePassed(landed: Landed): void {
    this.note({ passed: { landed, done: this.done, span: this.span } });
  }

  /** Lets the worker see the target, which it may want to merge. */
  showTarget({ target, tip }: Ground): Promise<void> | undefined {
    return this.pullRequest || !this.carriesWork ? undefined : showTargetTo(this.checkout, target.branch, tip);
  }

  /** Whether what would land is all that the worker's checkout holds, and so can be mended or checked there. */
  get isAllOfCheckout(): boolean {
    return this.carriesWork && !this.cargo.without;
  }

  /** Puts the merged work in the worker's checkout. */
  async leaveMergeWithWorker({ tip, merged, squashedFor }: Candidate): Promise<void> {
    if (!this.done || !this.isAllOfCheckout) throw new Error("this land is not what the checkout holds");
    await catchUp(this.checkout, this.done, merged, mendCheckout(this.services, this.worker));
    this.done = { head: merged, work: merged };
    this.update({ base: tip, holdsDropped: squashedFor === "dropped" || undefined });
  }

  update(fields: Partial<Worktree>): void {
    updateWorktree(this.services, this.worker, fields);
    if (this.worker.worktree)
      this.checkout = checkoutOf(this.services, this.worker, { [AGENT_MARKER]: landMarker(this.worker) });
  }

  private note(fields: Pick<Landing, "passed" | "isInReview">): void {
    const blocker = this.worker.blocker("landing");
    if (blocker) this.services.sessions.apply(this.worker, { type: "gate_closed", blocker: { ...blocker, ...fields } });
  }

  /** An undo takes the tests of its work back too, and that is no weakening. */
  private async weakenedIn({ tip, commit, files }: Candidate, project: ProjectFile): Promise<Weakening[]> {
    return this.carriesWork ? weakenedBy(this.checkout.store, { from: tip, to: commit, files }, project) : [];
  }

  /** What a session has acpmux run is judged as that session's own command. */
  private async permit(asked: Pick<OwnRequest, "title" | "command" | "note" | "paths">): Promise<void> {
    const { bySession } = this.who;
    const topic = `${landMarker(this.worker)} ${hashSecret(JSON.stringify([asked.command, asked.paths]))}`;
    if (!bySession || this.permitted.has(topic)) return;
    if (!this.worker.blocker("landing")) throw stoppedLand(this.worker);
    const caller = this.services.sessions.get(bySession.session);
    const outcome = await this.requests.permit(caller, { ...asked, topic, kind: "permission", options: YES_OR_NO });
    if (outcome !== "allowed")
      throw new AcpmuxError(
        "land.denied",
        `\`${asked.command}\` was ${outcome}, so nothing was landed. Tell the user, who can run \`acpmux land ${this.worker.name}\`.`,
      );
    this.permitted.add(topic);
  }
}

function notApproved({ name }: Session, verdict: Verdict | undefined, why = ""): AcpmuxError {
  const message = verdict
    ? `${verdictLine(verdict)}, so nothing was landed. The findings go to ${name}, whose work must change first.\n${verdict.summary}`
    : `${name}'s work has no verdict, so nothing was landed: ${why}. Land again for a new review.`;
  return Object.assign(new AcpmuxError("land.rejected", message), { verdict });
}

/** `land.rejected` is also the reason where the reviewer gave no verdict, which the worker cannot mend. */
export function isRejection(error: AcpmuxError): boolean {
  return "verdict" in error && error.verdict !== undefined;
}

export function stoppedLand({ name }: Session): AcpmuxError {
  return new AcpmuxError("session.stopped", `${name} was stopped, so nothing was landed.`);
}
