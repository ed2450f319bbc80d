import { leadsIntoSettings } from "../../authority/paths.js";
import { outcomeOfReview } from "../../authority/review.js";
import { messageOf } from "../../protocol/errors.js";
import type { Verdict } from "../../protocol/rows.js";
import { log } from "../../system/log.js";
import { withFilesOf } from "../../workspace/commits.js";
import { differenceOf } from "../../workspace/diff.js";
import { copyCommits } from "../../workspace/object-store.js";
import type { Agents } from "../agent/agents.js";
import { checkoutOf } from "../checkouts/making.js";
import type { Reactions, ReviewRequest } from "../events.js";
import type { Uses } from "../services.js";
import type { ReviewTask } from "../session/record.js";
import type { Session } from "../session/session.js";
import type { Turns } from "../turns/turns.js";
import { briefFor, REMINDER, rejectionFor } from "./review-brief.js";
import type { Starts } from "./starts.js";
import type { Stops } from "./stops.js";

/** With a harness's settings, these are the files by which a worker could instruct its reviewer. */
const INSTRUCTS_AGENTS = /(^|\/)((AGENTS|CLAUDE|GEMINI)(\.\w+)?\.md|\.cursorrules)$|(^|\/)\.agents\//;

/**
 * Gets a land its second opinion. The reviewer is a child of the worker, and so is no wider and is paid from the same
 * budget, but no session reaches it. It keeps its transcript after the verdict, and loses its checkout.
 */
export class Reviews {
  constructor(
    private readonly services: Uses<"catalog" | "events" | "machine" | "sessions" | "store" | "worktrees">,
    private readonly parts: { agents: Agents; starts: Starts; stops: Stops; turns: Turns },
  ) {}

  readonly reactions: Reactions = {
    review_wanted: ({ session: worker, request }) =>
      void this.begin(worker, request).catch((error) => {
        const why = `its reviewer could not start (${messageOf(error)})`;
        this.services.events.emit("review_ended", { session: worker, key: request.key, why });
      }),
    turn_ended: ({ session }) => this.consider(session),
    prompt_dropped: ({ session }) => this.consider(session),
    own_work_ended: ({ session }) => this.consider(session),
    stopped: ({ session }) => this.consider(session),
  };

  recover(): void {
    for (const session of this.services.sessions.all())
      if (session.record.reviewTask?.outcome && !session.isAtWork) this.dismiss(session);
      else this.consider(session);
  }

  private async begin(worker: Session, request: ReviewRequest): Promise<void> {
    const { catalog, events, sessions, store } = this.services;
    const { key, candidate } = request;
    const earlier = [...worker.children].find(
      ({ record: { reviewTask } }) => reviewTask?.key === key && reviewTask.outcome !== "no verdict",
    );
    if (earlier?.record.reviewTask?.outcome)
      events.emit("review_ended", { session: worker, key, verdict: verdictOf(earlier) });
    if (earlier) return;
    const checkout = checkoutOf(this.services, worker);
    const settings = catalog.ofAllFamilies("settingsFiles");
    const base = await withFilesOf(
      checkout.store,
      { commit: candidate.commit, source: candidate.tip, message: "Put the agents' instructions back for the review" },
      (path) => INSTRUCTS_AGENTS.test(path) || leadsIntoSettings(path, settings),
    );
    await copyCommits(checkout.store, checkout.repository, [base], candidate.tip);
    const { patch } = await differenceOf(checkout.store, candidate.tip, candidate.commit);
    if (!worker.blocker("landing")) throw new Error(`${worker.name} was stopped`);
    const [harness, ...model] = request.reviewer.split("/");
    const reviewer = await this.parts.starts.start(
      { kind: "session", session: worker },
      {
        ...{ harness, model: model.join("/") || undefined, base, retry: true },
        name: sessions.freeName(`${worker.name.slice(0, 40)}-review`),
        title: `Review ${worker.name}`,
        reviewTask: { key, commit: candidate.commit },
        prompt: briefFor(store.journal, worker, request, { patch, isAltered: base !== candidate.commit }),
      },
    );
    if (!worker.blocker("landing")) await this.parts.stops.stop({ kind: "local" }, reviewer);
  }

  private consider(reviewer: Session): void {
    const { reviewTask, report, lastTurn } = reviewer.record;
    if (!reviewTask || reviewTask.outcome || (reviewer.isAtWork && !reviewer.stoppedBy)) return;
    const hasFinished = !reviewer.stoppedBy && lastTurn?.outcome === "completed";
    const outcome = outcomeOfReview(report, hasFinished);
    if (outcome === "no verdict" && hasFinished && !reviewTask.isReminded && report?.status !== "blocked") {
      this.update(reviewer, { ...reviewTask, isReminded: true });
      this.parts.turns.submit({ kind: "daemon" }, reviewer, REMINDER);
      return;
    }
    this.update(reviewer, { ...reviewTask, outcome, summary: report?.summary });
    if (reviewer.parent) this.announce(reviewer, reviewer.parent, reviewTask.key);
    this.dismiss(reviewer);
  }

  private announce(reviewer: Session, worker: Session, key: string): void {
    const { events, sessions } = this.services;
    const verdict = verdictOf(reviewer);
    if (verdict) sessions.apply(worker, { type: "noted", event: { kind: "reviewed", ...verdict } });
    events.emit("review_ended", { session: worker, key, verdict, why: whyNoVerdict(reviewer) });
    const landing = worker.blocker("landing");
    // A ticket's work is sent back only so often, which is for `Tickets` to count.
    if (verdict?.status === "reject" && !worker.stoppedBy && landing && !landing.options.byItself)
      this.parts.turns.submit({ kind: "daemon" }, worker, rejectionFor(verdict));
  }

  private update(reviewer: Session, reviewTask: ReviewTask): void {
    this.services.sessions.apply(reviewer, { type: "review_changed", reviewTask });
  }

  /** The gate closes at once, so that the worker's own worktree is not kept for the reviewer's sake. */
  private dismiss(reviewer: Session): void {
    const { machine, sessions, worktrees } = this.services;
    const { worktree } = reviewer;
    if (!worktree) return;
    worktrees.setReleased(worktree, true);
    sessions.apply(reviewer, { type: "gate_closed", blocker: { reason: "checkout" } });
    const remove = async () => {
      await Promise.all([...reviewer.children].map((child) => this.parts.stops.stop({ kind: "local" }, child)));
      await this.parts.agents.end(reviewer, { why: "its review is over", outcome: "cancelled" });
      await worktrees.remove(worktree, reviewer.environment, { force: true, inBackground: true });
      if (reviewer.level.sandbox) await machine.sandboxes.clearCaches(reviewer.id);
    };
    remove().catch((error) => log("cannot remove a reviewer's checkout", error));
  }
}

function verdictOf({ record: { id, harness, reviewTask } }: Session): Verdict | undefined {
  if (!reviewTask?.outcome || reviewTask.outcome === "no verdict") return undefined;
  return { session: id, harness, status: reviewTask.outcome, commit: reviewTask.commit, summary: reviewTask.summary };
}

function whyNoVerdict({ name, stoppedBy, record: { lastTurn, report } }: Session): string {
  if (stoppedBy) return `${name} was stopped`;
  if (lastTurn?.error) return `${name} failed (${lastTurn.error.message})`;
  return report?.status === "blocked" ? `${name} could not judge it (${report.summary})` : `${name} gave none`;
}
