import { dirname } from "node:path";
import { lineage } from "../../authority/standing.js";
import { AcpmuxError, asAcpmuxError } from "../../protocol/errors.js";
import { projectOf } from "../../workspace/repository.js";
import type { Agents } from "../agent/agents.js";
import type { Sandboxes } from "../agent/sandboxes.js";
import type { Reactions } from "../events.js";
import { YES_OR_NO } from "../requests/request-view.js";
import type { Requests } from "../requests/requests.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import { failedWith } from "../turns/outcomes.js";
import type { Turns } from "../turns/turns.js";
import type { Leftovers } from "./leftovers.js";
import { checkoutOf, makeCheckout, moveInto, originAt } from "./making.js";
import type { CommandResult, ProjectCommands } from "./project-commands.js";
import { endOfOutput } from "./project-commands.js";

/** Gets a worktree ready for its session's prompts: a fresh one after a land, and then the project's setup. */
export class Setups {
  private readonly underWay = new Set<Session>();
  /** The first setup that a team runs in a sandbox. The others wait for it, and then find its packages in their cache. */
  private readonly firstOfTeam = new WeakMap<Session, Promise<unknown>>();

  constructor(
    private readonly services: Uses<"catalog" | "machine" | "runners" | "sessions" | "worktrees">,
    private readonly parts: {
      agents: Agents;
      leftovers: Leftovers;
      projectCommands: ProjectCommands;
      requests: Requests;
      sandboxes: Sandboxes;
      turns: Turns;
    },
  ) {}

  readonly reactions: Reactions = {
    prompt_queued: ({ session }) => this.consider(session),
    gate_opened: ({ session }) => this.consider(session),
  };

  recover(): void {
    for (const session of this.services.sessions.all()) this.consider(session);
  }

  consider(session: Session): void {
    const isDue = session.blocker("setup") || (session.blocker("checkout") && session.record.queue.length > 0);
    const mustWait = session.hasNotBegun || session.stoppedBy || session.blocker("landing") || session.blocker("trust");
    if (!isDue || mustWait || this.underWay.has(session) || !this.services.sessions.has(session)) return;
    this.underWay.add(session);
    const prepare = () => (session.blocker("checkout") ? this.renew(session) : this.setUp(session));
    void this.parts.agents
      .despiteFaults(prepare, () => !session.stoppedBy)
      .catch((error) => this.fail(session, asAcpmuxError(error)))
      .then(() => {
        this.underWay.delete(session);
        this.consider(session);
      });
  }

  /** Only the first failure keeps a prompt from running, since the agent may be about to mend what broke it. */
  async inNewJob(session: Session): Promise<void> {
    const { runners, sessions } = this.services;
    const owner = lineage<Session>(session).find(({ worktree }) => worktree);
    const { command, isNew } = owner?.record.jobSetup ?? {};
    if (!owner || !command) return;
    const job = runners.machineOf(session.record.agent?.id);
    const result = await this.parts.projectCommands.setUp(session, checkoutOf(this.services, owner), command, job);
    sessions.apply(owner, { type: "job_setup_set", jobSetup: { command } });
    if (isNew && !result.passed) throw setupFailed(session, command, result);
  }

  /** The next prompt gets a fresh worktree, with the setup run again. One that someone has worked in stays. */
  async startOver(session: Session): Promise<void> {
    const { sessions, worktrees } = this.services;
    if (!session.worktree || session.agent || (await worktrees.remove(session.worktree, session.environment))) return;
    sessions.apply(session, { type: "gate_closed", blocker: { reason: "checkout" } });
  }

  /** For a backlog's root, which needs its branch though it has no prompt. Resolves once it has one. */
  async renewNow(session: Session): Promise<void> {
    if (!session.blocker("checkout") || this.underWay.has(session)) return;
    this.underWay.add(session);
    await this.renew(session).finally(() => this.underWay.delete(session));
    this.consider(session);
  }

  /** At the same path, since harnesses file a conversation under its folder. */
  private async renew(session: Session): Promise<void> {
    await this.parts.leftovers.halfMadeGone();
    const { machine, sessions, worktrees } = this.services;
    const { environment, record } = session;
    if (!record.worktree) return;
    const source =
      (await machine.resolve(record.worktree.source, "/"))?.kind === "folder"
        ? record.worktree.source
        : projectOf(dirname(record.worktree.gitDir));
    const origin = originAt(this.services, source, environment);
    await origin.clone?.publishBranch();
    const repository = worktrees.repositoryOf(record.worktree, environment);
    const tip = record.worktree.target && (await repository.commitOf(`refs/heads/${record.worktree.target}`));
    const worktree = {
      ...record.worktree,
      holdsDropped: undefined,
      unwritten: undefined,
      unwrittenFrom: undefined,
      base: tip || (await repository.commitOf("HEAD")),
      target: tip ? record.worktree.target : await repository.currentBranch(),
    };
    if (session.blocker("checkout")?.needsHome) await this.makeHome(session);
    const made = await makeCheckout(this.services, origin, { worktree, cwd: record.cwd });
    if (!sessions.has(session)) return void (await worktrees.remove(worktree, environment, { force: true }));
    moveInto(this.services, session, made);
    sessions.apply(session, { type: "gate_opened", reason: "checkout" });
  }

  private async makeHome(session: Session): Promise<void> {
    const { catalog, machine, sessions } = this.services;
    const sandbox = this.parts.sandboxes.of(session, "", catalog.resolve(session.record.harness, session.environment));
    if (sandbox) await machine.sandboxes.renew(sandbox);
    if (!sessions.has(session)) await machine.sandboxes.remove(session.id);
  }

  private async setUp(session: Session): Promise<void> {
    const { projectCommands, requests } = this.parts;
    const command = session.blocker("setup")?.command ?? "";
    const note = "It is the setup in the project's .acpmux.json. If you deny it, the session starts without it.";
    const outcome = await requests.permit(session, {
      topic: "setup",
      kind: "permission",
      title: "Set up its worktree",
      command,
      note,
      options: YES_OR_NO,
    });
    if (outcome === "cancelled") return;
    await projectCommands.end(session);
    const isAllowed = outcome === "allowed";
    // On a runner, what a setup makes lasts only as long as its job.
    if (session.record.on)
      this.services.sessions.apply(session, {
        type: "job_setup_set",
        jobSetup: isAllowed ? { command, isNew: true } : undefined,
      });
    const result = isAllowed && !session.record.on ? await this.run(session, command) : undefined;
    if (session.stoppedBy) return;
    if (result?.passed === false) throw setupFailed(session, command, result);
    const skipped = { kind: "chore", chore: "setup", command, status: "skipped" } as const;
    this.services.sessions.apply(session, {
      type: "gate_opened",
      reason: "setup",
      event: isAllowed ? undefined : skipped,
    });
  }

  private async run(session: Session, command: string): Promise<CommandResult | undefined> {
    const run = () => this.parts.projectCommands.setUp(session, checkoutOf(this.services, session), command);
    if (!session.level.sandbox) return run();
    const first = this.firstOfTeam.get(session.root);
    if (first) return first.then(() => (session.stoppedBy ? undefined : run()));
    const own = run();
    this.firstOfTeam.set(
      session.root,
      own.catch(() => {}),
    );
    return own;
  }

  private fail(session: Session, error: AcpmuxError): void {
    this.parts.turns.dropQueue(session, failedWith(error));
    this.services.sessions.apply(session, { type: "gate_opened", reason: "setup" });
  }
}

function setupFailed({ name }: Session, command: string, result: CommandResult): AcpmuxError {
  return new AcpmuxError(
    "setup.failed",
    `${name}'s setup failed, so its prompt was not run. Mend the worktree, or send the prompt again to go on without it.\n$ ${command}\n${endOfOutput(result)}`,
  );
}
