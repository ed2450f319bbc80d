import { hashSecret, newSecret } from "../../identity/tokens.js";
import { messageOf } from "../../protocol/errors.js";
import { inheritable } from "../../system/environment.js";
import type { Checkout } from "../../workspace/checkout.js";
import { gitEnvironment } from "../../workspace/git.js";
import { noteWhatIsMade } from "../../workspace/prepared.js";
import type { Sandboxes } from "../agent/sandboxes.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";

export interface CommandResult {
  passed: boolean;
  /** The end of what the command wrote, and how it ended if it failed. */
  output: string;
}

/** Release 0.2.0 marked its setups and checks so, and one may outlive an upgrade. */
const markerOf = ({ id }: Session) => `chore-${id}`;

/** Runs a project's setup and check for a session, inside its sandbox if it has one. */
export class ProjectCommands {
  /** What proves the gateway of each running command to the daemon. */
  private readonly tokens = new Map<string, Session>();

  constructor(
    private readonly services: Uses<"catalog" | "config" | "machine" | "sessions" | "worktrees">,
    private readonly sandboxes: Sandboxes,
  ) {}

  proven(token: string): Session | undefined {
    return this.tokens.get(hashSecret(token));
  }

  /** Ends the session's command, even one that an earlier daemon began. */
  end(session: Session): Promise<void> {
    return this.services.machine.end(markerOf(session));
  }

  async endAll(): Promise<void> {
    await Promise.all([...this.tokens.values()].map((session) => this.end(session)));
  }

  async run(session: Session, checkout: Checkout, step: "setup" | "check", command: string): Promise<CommandResult> {
    const { sessions, worktrees } = this.services;
    const event = { kind: "chore", chore: step, command } as const;
    sessions.apply(session, { type: "noted", event: { ...event, status: "started" } });
    const result = await noteWhatIsMade(checkout.git, checkout.prepared, () =>
      this.execute(session, checkout.worktree.path, step, command),
    ).catch((error) => ({ passed: false, output: messageOf(error) }));
    if (sessions.has(session)) worktrees.keep(checkout);
    const status = result.passed ? "passed" : "failed";
    sessions.apply(session, { type: "noted", event: { ...event, status, output: result.output } });
    return result;
  }

  private async execute(
    session: Session,
    cwd: string,
    step: "setup" | "check",
    command: string,
  ): Promise<CommandResult> {
    const { catalog, config, machine, sessions } = this.services;
    const token = newSecret();
    const sandbox = this.sandboxes.of(session, token);
    if (sandbox) await machine.sandboxes.assertWorks(session.environment);
    if (!sessions.has(session)) return { passed: false, output: "Its session was removed." };
    const outer = gitEnvironment(inheritable(session.environment, catalog.ofAllFamilies("shellMarkers")));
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
