import { once } from "node:events";
import { stripVTControlCharacters } from "node:util";
import { hashSecret, newSecret } from "../../identity/tokens.js";
import { messageOf } from "../../protocol/errors.js";
import { LIMITS } from "../../protocol/limits.js";
import { within } from "../../system/clock.js";
import { AGENT_MARKER, inheritable } from "../../system/environment.js";
import { killProcessesOf } from "../../system/processes.js";
import type { Invocation } from "../../system/run.js";
import { launch } from "../../system/run.js";
import type { Checkout } from "../../workspace/checkout.js";
import { gitEnvironment } from "../../workspace/git.js";
import { noteWhatIsMade } from "../../workspace/prepared.js";
import type { Sandboxes } from "../agent/sandboxes.js";
import type { Services } from "../services.js";
import type { Session } from "../session/session.js";

export interface CommandResult {
  passed: boolean;
  /** The end of what it wrote, and how it ended if it failed. */
  output: string;
}

const markerOf = ({ id }: Session) => `chore-${id}`;

/** Runs a project's own commands in a session's worktree, inside its sandbox if it has one. */
export class ProjectCommands {
  /** What proves each running chore's gateway to the daemon. */
  private readonly tokens = new Map<string, Session>();

  constructor(
    private readonly services: Services,
    private readonly sandboxes: Sandboxes,
  ) {}

  proven(token: string): Session | undefined {
    return this.tokens.get(hashSecret(token));
  }

  /** Ends its chore, even one that an earlier daemon began. */
  end(session: Session): Promise<void> {
    return killProcessesOf(markerOf(session));
  }

  async run(session: Session, checkout: Checkout, chore: "setup" | "check", command: string): Promise<CommandResult> {
    const { sessions, worktrees } = this.services;
    sessions.apply(session, { type: "noted", event: { kind: "chore", chore, command, status: "started" } });
    const result = await noteWhatIsMade(checkout.git, checkout.prepared, () =>
      this.execute(session, checkout, chore, command),
    ).catch((error) => ({ passed: false, output: messageOf(error) }));
    if (sessions.has(session)) worktrees.keep(checkout);
    sessions.apply(session, {
      type: "noted",
      event: { kind: "chore", chore, command, status: result.passed ? "passed" : "failed", output: result.output },
    });
    return result;
  }

  private async execute(
    session: Session,
    { worktree }: Checkout,
    chore: "setup" | "check",
    command: string,
  ): Promise<CommandResult> {
    if (session.level.sandbox) await this.services.bubblewrap.assertWorks(session.environment);
    if (!this.services.sessions.has(session)) return { passed: false, output: "Its session was removed." };
    const token = newSecret();
    this.tokens.set(hashSecret(token), session);
    const child = launch(this.invocation(session, worktree.path, command, token));
    child.stdin.end();
    let output = "";
    const take = (text: string) => {
      output = (output + text).slice(-LIMITS.commandOutputChars);
    };
    for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", take);
    const timeoutMs = this.services.config.timeoutMs(`${chore}Seconds`);
    const closed = once(child, "close").catch((error) => take(messageOf(error)));
    const exit = await within(
      timeoutMs,
      once(child, "exit").catch(() => [null]),
    );
    // Whatever it left running would hold its output open, and change the files behind the land's back.
    await killProcessesOf(markerOf(session), exit || !child.pid ? [] : [child.pid]);
    await within(1000, closed);
    this.tokens.delete(hashSecret(token));
    const ending = exit
      ? `It ended with ${exit[1] ?? `exit code ${exit[0]}`}.`
      : `It did not finish in ${timeoutMs / 1000} s (timeouts.${chore}Seconds).`;
    const passed = exit?.[0] === 0;
    return {
      passed,
      output: [stripVTControlCharacters(output).trim(), passed ? "" : ending].filter(Boolean).join("\n"),
    };
  }

  private invocation(session: Session, cwd: string, command: string, token: string): Invocation {
    const outer = gitEnvironment(inheritable(session.environment, this.services.catalog.ofAllFamilies("shellMarkers")));
    // One pipe keeps the two streams in order. The id without a token makes any acpmux in it less than a local client.
    const argv = ["/bin/sh", "-c", 'exec /bin/sh -c "$0" 2>&1', command];
    const own = { PWD: cwd, ACPMUX_SESSION_ID: session.id, [AGENT_MARKER]: markerOf(session) };
    if (!session.level.sandbox) return { argv, cwd, env: { ...outer, ...own } };
    const env = { ...this.sandboxes.environmentFor(session, outer), ...own };
    return this.sandboxes.enclose(session, { argv, cwd, env, token, marker: markerOf(session) });
  }
}

/** The last lines of a chore's output, for a message. */
export function endOfOutput({ output }: CommandResult): string {
  return output.split("\n").slice(-40).join("\n").slice(-4000);
}
