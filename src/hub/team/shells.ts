import { AcpmuxError } from "../../protocol/errors.js";
import type { Result } from "../../protocol/methods/index.js";
import { clock } from "../../system/clock.js";
import { log } from "../../system/log.js";
import type { ProjectCommands } from "../checkouts/project-commands.js";
import type { Uses } from "../services.js";
import type { Caller, Session } from "../session/session.js";
import type { StartRequest } from "./start-draft.js";
import type { Starts } from "./starts.js";
import type { Stops } from "./stops.js";

const LOOK_MS = 2000;

/** A sandbox for the person to look around in. It is made as any session's is, but its agent is never started. */
export class Shells {
  constructor(
    private readonly services: Uses<"machine" | "sessions">,
    private readonly parts: { projectCommands: ProjectCommands; starts: Starts; stops: Stops },
  ) {}

  recover(): void {
    for (const session of this.services.sessions.all()) this.removeWhenLeft(session);
  }

  /** `pid` is the command's. The session goes when that process does. */
  async open(actor: Caller, request: StartRequest, pid: number): Promise<Session> {
    const name = this.services.sessions.freeName("sandbox");
    const session = await this.parts.starts.start(actor, {
      ...request,
      name,
      sandbox: request.sandbox || true,
      shellOf: pid,
    });
    this.removeWhenLeft(session);
    return session;
  }

  /** What the caller must run in order to run `argv` inside, with an agent's variables or only with a check's. */
  async command(session: Session, argv: string[], asAgent: boolean): Promise<Result<"_acpmux/sandbox/command">> {
    if (!session.blocker("shell"))
      throw new AcpmuxError(
        "request.invalid",
        `${session.name} is an agent's session. \`acpmux sandbox\` opens one for you.`,
      );
    return this.parts.projectCommands.forPerson(session, argv, asAgent);
  }

  /** For a command that was killed before it could remove the session. */
  private removeWhenLeft(session: Session): void {
    const pid = session.blocker("shell")?.pid;
    if (!pid) return;
    clock.after(LOOK_MS, async () => {
      if (!this.services.sessions.has(session)) return;
      if ((await this.services.machine.processes(`shell-${session.id}`, [pid])).length > 0)
        return this.removeWhenLeft(session);
      await this.parts.stops
        .remove({ kind: "local" }, session)
        .catch((error) => log(`cannot remove ${session.name}`, error));
    });
  }
}
