import { join } from "node:path";
import { hashSecret } from "../../identity/tokens.js";
import { AcpmuxError, someOf } from "../../protocol/errors.js";
import { LIMITS } from "../../protocol/limits.js";
import type { Landed } from "../../protocol/rows.js";
import { AGENT_MARKER } from "../../system/environment.js";
import type { Lanes } from "../../system/lanes.js";
import type { Checkout } from "../../workspace/checkout.js";
import { pathsOf } from "../../workspace/diff.js";
import type { Candidate, Target } from "../../workspace/landing.js";
import { assertTargetClean, bringUpToDate, candidateFor, moveTarget, noteSquash } from "../../workspace/landing.js";
import { readProjectFile } from "../../workspace/project-file.js";
import { openPullRequest } from "../../workspace/pull-request.js";
import { worktreesOf } from "../../workspace/repository.js";
import type { Agents } from "../agent/agents.js";
import { YES_OR_NO } from "../requests/request-view.js";
import type { Requests } from "../requests/requests.js";
import type { Uses } from "../services.js";
import type { Blocker } from "../session/gate.js";
import type { OwnRequest, Session } from "../session/session.js";
import { checkoutOf, originAt, usersOf } from "./making.js";
import type { ProjectCommands } from "./project-commands.js";
import { endOfOutput } from "./project-commands.js";
import type { Reviews } from "./reviews.js";

export interface LandParts {
  agents: Agents;
  projectCommands: ProjectCommands;
  requests: Requests;
  reviews: Reviews;
}

/** Marks the git processes of a land, so that the next daemon can wait for them. */
export const landMarker = ({ id }: Session) => `land-${id}`;

/** The branch that a checkout lands on, with the checkout that has that branch, if there is one. */
export async function targetOf(
  services: Uses<"machine" | "worktrees">,
  worker: Session,
  checkout: Checkout,
): Promise<Target> {
  const branch = await checkout.target();
  if (!branch)
    throw new AcpmuxError(
      "land.no_target",
      `${worker.name} began on no branch, so there is none to land on. Commit its work in ${checkout.worktree.path}, and merge ${checkout.worktree.branch} by hand.`,
    );
  const variables = { [AGENT_MARKER]: landMarker(worker) };
  const { gitDir } = checkout.worktree;
  const own = services.worktrees.all().find((each) => each.clone && each.gitDir === gitDir && each.branch === branch);
  const clone = own && services.worktrees.open(own, worker.environment, variables);
  if (clone) return { branch, git: clone.git, clone };
  const folder = (await worktreesOf(checkout.repository)).find((each) => each.branch === branch && !each.isGone)?.path;
  return {
    branch,
    git: folder === undefined ? undefined : services.machine.git(folder, worker.environment).with(variables),
  };
}

/** One land, from the worker's files to the target's new commit. Every step can be taken again after a crash. */
export class Land {
  private readonly checkout: Checkout;
  private readonly permitted = new Set<string>();

  constructor(
    private readonly services: Uses<"machine" | "sessions" | "store" | "worktrees" | "writable">,
    private readonly parts: LandParts,
    private readonly worker: Session,
    private readonly blocker: Blocker & { reason: "landing" },
  ) {
    this.checkout = checkoutOf(services, worker, { [AGENT_MARKER]: landMarker(worker) });
  }

  /** `lanes` has one for each target, so that each land is checked on top of the last. */
  async run(lanes: Lanes): Promise<Landed> {
    const target = await targetOf(this.services, this.worker, this.checkout);
    // Before it joins the queue, so that no other land waits for the person on its account.
    if (this.blocker.who.bySession && !this.blocker.passed) await this.prepare(target);
    const landed = await lanes.run(`${this.checkout.worktree.gitDir} ${target.branch}`, () =>
      this.checkAndMove(target),
    );
    return { ...landed, kept: await this.tidyUp() };
  }

  private async checkAndMove(target: Target): Promise<Landed> {
    const { checkout, blocker } = this;
    let { passed } = blocker;
    for (let round = 0; round < LIMITS.landRounds; round++, passed = undefined) {
      passed ??= await this.check(target);
      const { candidate, check } = passed;
      const runsCode = this.parts.reviews.marked(candidate.files).flatMap((file) => (file.runsCode ? file.path : []));
      const landed = {
        commit: candidate.commit,
        target: target.branch,
        files: candidate.files.length,
        check,
        runsCode: runsCode.length > 0 ? runsCode.slice(0, 50) : undefined,
      };
      if (candidate.commit === candidate.tip) return landed;
      this.assertWanted();
      if (blocker.options.pr)
        return {
          ...landed,
          url: await openPullRequest(
            checkout,
            target.branch,
            candidate.commit,
            this.services.writable,
            this.worker.record.landed?.url,
          ),
        };
      if (!(await moveTarget(target, checkout.repository, candidate))) continue;
      // The target has moved, so nothing after this may fail the land.
      if (blocker.options.squash) await noteSquash(checkout, candidate).catch(() => {});
      return landed;
    }
    throw new AcpmuxError(
      "land.failed",
      `${target.branch} kept moving while the check ran. Nothing was landed. Land again when it is still.`,
    );
  }

  private async check(target: Target): Promise<{ candidate: Candidate; check: string | null }> {
    const { services, worker, checkout, blocker } = this;
    const { candidate, check } = await this.prepare(target);
    if (candidate.commit === candidate.tip) return { candidate, check: null };
    if (!blocker.options.pr) await assertTargetClean(target, candidate);
    await bringUpToDate(checkout, candidate);
    this.assertWanted();
    const result = check && (await this.parts.projectCommands.run(worker, checkout, "check", check));
    this.assertWanted();
    if (result && !result.passed) {
      throw new AcpmuxError(
        "land.check_failed",
        `The check failed on ${worker.name}'s work merged with ${target.branch}. Nothing was landed. That merge is in its checkout, to fix there.\n$ ${check}\n${endOfOutput(result)}`,
      );
    }
    const rewritten = result
      ? await checkout.git.list("diff", "--name-only", "-z", "--ignore-submodules=all", "HEAD")
      : [];
    if (rewritten.length > 0) {
      throw new AcpmuxError(
        "land.check_failed",
        `The check changed ${someOf(rewritten, 10)}, so it did not pass on what would land. Nothing was landed. Land again to take those changes along.`,
      );
    }
    services.sessions.apply(worker, { type: "gate_closed", blocker: { ...blocker, passed: { candidate, check } } });
    await services.store.committer.saved();
    return { candidate, check };
  }

  /** The check is the target's, so that no worker can land by changing it. */
  private async prepare(target: Target): Promise<{ candidate: Candidate; check: string | null }> {
    const { options } = this.blocker;
    const candidate = await candidateFor(this.checkout, target, this.worker.name, options.squash ?? false);
    const folder =
      target.git && !originAt(this.services, target.git.folder, {}).git.shell.isConfined
        ? target.git.folder
        : undefined;
    const check =
      options.check === false
        ? null
        : (await readProjectFile(this.checkout.repository, candidate.tip, folder)).check || null;
    if (candidate.commit === candidate.tip) return { candidate, check };
    const paths = pathsOf(candidate.files).map((path) => join(target.git?.folder ?? "/", path));
    const note = `It would change ${someOf(pathsOf(candidate.files), 10)} on ${target.branch}. \`acpmux diff ${this.worker.name}\` shows how.`;
    await this.permit({ title: `Land ${this.worker.name}`, command: `acpmux land ${this.worker.name}`, note, paths });
    if (check)
      await this.permit({
        title: `Check ${this.worker.name}'s work`,
        command: check,
        note: `It runs on ${this.worker.name}'s work, before that is landed.`,
      });
    return { candidate, check };
  }

  /** What a session has acpmux run is judged as that session's own command. */
  private async permit(asked: Pick<OwnRequest, "title" | "command" | "note" | "paths">): Promise<void> {
    const { bySession } = this.blocker.who;
    const topic = `${landMarker(this.worker)} ${hashSecret(JSON.stringify([asked.command, asked.paths]))}`;
    if (!bySession || this.permitted.has(topic)) return;
    this.assertWanted();
    const caller = this.services.sessions.get(bySession.session);
    const outcome = await this.parts.requests.permit(caller, {
      ...asked,
      topic,
      kind: "permission",
      options: YES_OR_NO,
    });
    if (outcome !== "allowed")
      throw new AcpmuxError(
        "land.denied",
        `\`${asked.command}\` was ${outcome}, so nothing was landed. Tell the user, who can run \`acpmux land ${this.worker.name}\`.`,
      );
    this.permitted.add(topic);
  }

  private assertWanted(): void {
    if (!this.worker.blocker("landing"))
      throw new AcpmuxError("session.stopped", `${this.worker.name} was stopped, so nothing was landed.`);
  }

  /** Resolves with why the worktree stays, if it was meant to go. */
  private async tidyUp(): Promise<string | undefined> {
    const { services, worker, blocker, checkout } = this;
    if (blocker.options.keep || blocker.options.pr || worker.record.queue.length > 0) return undefined;
    const users = usersOf(services, checkout.worktree, worker);
    if (users.length > 0) return `Kept ${checkout.worktree.path} for ${someOf(users.map(({ name }) => name))}.`;
    await this.parts.agents.end(worker, { why: "its work was landed", outcome: "cancelled" });
    const kept = await services.worktrees.remove(checkout.worktree, worker.environment);
    if (!kept) services.sessions.apply(worker, { type: "gate_closed", blocker: { reason: "checkout" } });
    return kept;
  }
}
