import { join } from "node:path";
import { hashSecret, newId, newSecret } from "../../identity/tokens.js";
import { JobLost } from "../../machine/far-job.js";
import type { Invocation, Sandbox } from "../../machine/machine.js";
import type { RunnerMachine } from "../../machine/runner-machine.js";
import { messageOf } from "../../protocol/errors.js";
import { inheritable } from "../../system/environment.js";
import type { Environment } from "../../system/home.js";
import type { Checkout } from "../../workspace/checkout.js";
import { gitEnvironment } from "../../workspace/git.js";
import { noteWhatIsMade } from "../../workspace/prepared.js";
import type { Metering } from "../agent/metering.js";
import { settingsFileOf } from "../agent/mode-files.js";
import type { Placement } from "../agent/placement.js";
import type { Sandboxes } from "../agent/sandboxes.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";

export interface CommandResult {
  passed: boolean;
  /** The end of what the command wrote, and how it ended if it failed. */
  output: string;
}

export interface ProjectCommand {
  /** The session that the command is confined as, and whose stop ends it. */
  session: Session;
  step: "setup" | "check";
  command: string;
  cwd: string;
  /** In place of the session's own environment, and of its sandbox's folders. */
  env?: Environment;
  within?: Pick<Sandbox, "paths" | "home" | "cache">;
  /** The sessions whose transcripts tell of the command, and the words for where it ran. */
  told?: Session[];
  place?: string;
  /** The job on a runner that it runs in. */
  job?: RunnerMachine;
}

/** The loss of a job says nothing of the command. */
function failure(error: unknown): CommandResult {
  if (error instanceof JobLost) throw error;
  return { passed: false, output: messageOf(error) };
}

/** Release 0.2.0 marked its setups and checks so, and one may outlive an upgrade. */
const markerOf = ({ id }: Session) => `chore-${id}`;

/** Runs a project's setup and check for a session, inside its sandbox if it has one. */
export class ProjectCommands {
  /** What proves the gateway of each running command to the daemon. */
  private readonly tokens = new Map<string, Session>();
  private isLeaving = false;

  constructor(
    private readonly services: Uses<"catalog" | "config" | "machine" | "sessions" | "worktrees">,
    private readonly sandboxes: Sandboxes,
    private readonly metering: Metering,
    private readonly placement: Placement,
  ) {}

  proven(token: string): Session | undefined {
    return this.tokens.get(hashSecret(token));
  }

  /** Ends the session's command, even one that an earlier daemon began. */
  end(session: Session): Promise<void> {
    for (const [hash, owner] of this.tokens)
      if (owner === session && session.blocker("shell")) this.tokens.delete(hash);
    if (session.blocker("shell")) this.metering.close(session);
    return this.services.machine.end(markerOf(session));
  }

  /** For a daemon that is leaving. A command that it ends has not failed, so the next daemon runs it again. */
  async endAll(): Promise<void> {
    this.isLeaving = true;
    await Promise.all([...this.tokens.values()].map((session) => this.end(session)));
  }

  /** Runs the setup in the session's own worktree. What it makes there is no part of the session's work. */
  async setUp(session: Session, checkout: Checkout, command: string, job?: RunnerMachine): Promise<CommandResult> {
    const { sessions, worktrees } = this.services;
    const run = () => this.run({ session, step: "setup", command, cwd: checkout.worktree.path, job });
    const result = await noteWhatIsMade(checkout.git, checkout.prepared, run).catch(failure);
    if (sessions.has(session)) worktrees.keep(checkout);
    return result;
  }

  /** Gives `work` a job on one of the session's runners, if it has any, and a new one if that is lost. */
  async inOneJob<Result>(
    { session, within, isWanted }: Pick<ProjectCommand, "session" | "within"> & { isWanted(): boolean },
    work: (job?: RunnerMachine) => Promise<Result>,
  ): Promise<Result> {
    const attempt = async () => {
      const job = this.placement.forCommand(session);
      const token = newSecret();
      const own = job && this.sandboxes.of(session, token);
      if (!job || !own) return work();
      this.tokens.set(hashSecret(token), session);
      try {
        const open = () => job.open({ sandbox: { ...own, ...within }, marker: markerOf(session) });
        await this.placement.whileQueued(session, job, open);
        return await work(job);
      } catch (error) {
        return this.isLeaving ? new Promise<never>(() => {}) : Promise.reject(error);
      } finally {
        this.tokens.delete(hashSecret(token));
        await job.close();
      }
    };
    return this.placement.despiteLosses(session, attempt, isWanted);
  }

  async run(task: ProjectCommand): Promise<CommandResult> {
    const { session, step, command, place, told = [session] } = task;
    const tell = (status: "started" | "passed" | "failed", output?: string) => {
      const event = { kind: "chore", chore: step, command, place, status, output } as const;
      for (const each of told) this.services.sessions.apply(each, { type: "noted", event });
    };
    tell("started");
    const result = this.isLeaving ? undefined : await this.execute(task).catch(failure);
    if (!result || this.isLeaving) return new Promise(() => {});
    // Several sessions may be of several teams, and one must not read of another's work.
    tell(result.passed ? "passed" : "failed", told.length === 1 ? result.output : undefined);
    return result;
  }

  /** The command by which the person runs something in the session's sandbox, on their own terminal. */
  async forPerson(session: Session, argv: string[], asAgent: boolean): Promise<Invocation> {
    const { catalog, machine } = this.services;
    const token = newSecret();
    const harness = asAgent ? catalog.resolve(session.record.harness, session.environment) : undefined;
    const outer = { ...inheritable(session.environment), ...harness?.env };
    // What the person tries there is no more trusted than an agent, so it gets the meter in place of the key.
    const meter = harness && (await this.metering.plan(session, newId("shell-"), harness, outer));
    const sandbox = this.sandboxes.of(session, token, harness);
    if (sandbox && meter) {
      sandbox.meter = { socket: meter.meter.socket, token: meter.line.token, traffic: meter.traffic };
      this.metering.close(session);
      this.metering.open(session, meter);
    }
    const there = await machine.surroundings(outer, sandbox);
    const writes: Promise<void>[] = [];
    const redirect = meter?.traffic.redirect(meter.urls, {
      env: there.env,
      meta: undefined,
      writeSettings: (settings) => {
        writes.push(machine.writeFile(sandbox?.id, settingsFileOf(session), JSON.stringify(settings)));
        return join(there.files, settingsFileOf(session));
      },
    });
    await Promise.all(writes);
    const { cwd } = session.record;
    const env = { ...there.env, ...redirect?.env, PWD: cwd };
    this.tokens.set(hashSecret(token), session);
    return machine.agentCommand({ argv, cwd, env, sandbox, marker: markerOf(session) });
  }

  private async execute({
    session,
    step,
    command,
    cwd,
    env: given,
    within,
    job,
  }: ProjectCommand): Promise<CommandResult> {
    const { catalog, config, sessions } = this.services;
    const machine = job ?? this.services.machine;
    const token = newSecret();
    const own = this.sandboxes.of(session, token);
    const sandbox = own && { ...own, ...within };
    if (sandbox && !job) await machine.sandboxes.assertWorks(session.environment);
    if (!sessions.has(session)) return { passed: false, output: "Its session was removed." };
    const outer = gitEnvironment(inheritable(given ?? session.environment, catalog.ofAllFamilies("shellMarkers")));
    // The id without a token makes any acpmux in the command less than a local client.
    const env = { ...(await machine.surroundings(outer, sandbox)).env, PWD: cwd, ACPMUX_SESSION_ID: session.id };
    // One pipe keeps the two streams in order.
    const argv = ["/bin/sh", "-c", 'exec /bin/sh -c "$0" 2>&1', command];
    const timeoutMs = config.timeoutMs(`${step}Seconds`);
    this.tokens.set(hashSecret(token), session);
    const { exit, output } = await machine
      .run({ argv, cwd, env, sandbox, marker: markerOf(session) }, timeoutMs)
      .finally(() => this.tokens.delete(hashSecret(token)));
    if (exit?.code === 0) return { passed: true, output };
    const ending = exit
      ? `It ended with ${exit.signal ?? `exit code ${exit.code}`}.`
      : `It did not finish in ${timeoutMs / 1000} s (timeouts.${step}Seconds).`;
    return { passed: false, output: [output, ending].filter(Boolean).join("\n") };
  }
}

/** The last lines of a command's output, for a message. */
export function endOfOutput({ output }: CommandResult): string {
  return output.split("\n").slice(-40).join("\n").slice(-4000);
}
