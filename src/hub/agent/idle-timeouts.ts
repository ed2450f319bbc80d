import { isResting } from "../../protocol/states.js";
import { clock, type Timer } from "../../system/clock.js";
import type { Core } from "../parts.js";
import type { Session } from "../session/session.js";
import type { Agents } from "./agents.js";

type Timeout = "stalledSeconds" | "idleSeconds";

/** Notices silence. A working agent then shows as stalled, and an idle one is ended until its next prompt. */
export class IdleTimeouts {
  private readonly running = new Map<Session, { timeout: Timeout; timer: Timer }>();

  constructor(
    private readonly core: Core,
    private readonly agents: Agents,
  ) {
    const { events, sessions } = core;
    events.on("rows_committed", ({ sessions: changed }) => {
      for (const session of changed)
        if (this.running.get(session)?.timeout !== timeoutFor(session)) this.restart(session);
    });
    events.on("agent_output", ({ session }) => this.restart(session));
    events.on("agent_update", ({ session, update }) => {
      const change = session.harnessFamily.backgroundChange?.(update);
      if (!change) return;
      const background = Math.max(0, (session.record.agent?.background ?? 0) + change);
      sessions.apply(session, { type: "agent_changed", fields: { background } });
    });
  }

  private restart(session: Session): void {
    const timeout = timeoutFor(session);
    this.running.get(session)?.timer.cancel();
    this.running.delete(session);
    this.setStalled(session, false);
    if (!timeout) return;
    const timer = clock.after(this.core.config.timeoutMs(timeout), () => {
      if (timeoutFor(session) !== timeout) return;
      if (timeout === "stalledSeconds") this.setStalled(session, true);
      else void this.agents.end(session, { why: "it was idle", outcome: "cancelled" });
    });
    this.running.set(session, { timeout, timer });
  }

  private setStalled(session: Session, stalled: boolean): void {
    if (session.stalled === stalled) return;
    session.stalled = stalled;
    this.core.sessions.touch(session);
  }
}

function timeoutFor({ launchedAgent, state, record }: Session): Timeout | undefined {
  if (state === "working") return "stalledSeconds";
  return isResting(state) && launchedAgent && !record.agent?.background ? "idleSeconds" : undefined;
}
