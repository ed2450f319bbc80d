import { isResting } from "../../protocol/states.js";
import { clock, type Timer } from "../../system/clock.js";
import { isProgress } from "../../transcript/updates.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import { pauseOf } from "../session/gate.js";
import type { Session } from "../session/session.js";
import type { Agents } from "./agents.js";

type Timeout = "stalledSeconds" | "idleSeconds";

/** Notices silence. A working agent then shows as stalled, and an idle one is ended until its next prompt. */
export class IdleTimeouts {
  private readonly running = new Map<Session, { timeout: Timeout; timer: Timer }>();

  constructor(
    private readonly services: Uses<"config" | "events" | "sessions">,
    private readonly agents: Agents,
  ) {}

  readonly reactions: Reactions = {
    rows_committed: ({ sessions }) => {
      for (const session of sessions)
        if (this.running.get(session)?.timeout !== timeoutFor(session)) this.restart(session);
    },
    agent_output: ({ session }) => this.restart(session),
    agent_signal: ({ session, signal }) => {
      if (signal.type === "retrying" || signal.type === "tokens") this.setRetrying(session, signal.type === "retrying");
    },
    agent_update: ({ session, update }) => isProgress(update) && this.setRetrying(session, false),
    turn_ended: ({ session }) => this.setRetrying(session, false),
    turn_paused: ({ session }) => this.setRetrying(session, false),
  };

  private restart(session: Session): void {
    const timeout = timeoutFor(session);
    this.running.get(session)?.timer.cancel();
    this.running.delete(session);
    this.setStalled(session, false);
    if (!timeout) return;
    const timer = clock.after(this.services.config.timeoutMs(timeout), () => {
      if (timeoutFor(session) !== timeout) return;
      if (timeout === "stalledSeconds") this.setStalled(session, true);
      else void this.agents.end(session, { why: "it was idle", outcome: "cancelled" });
    });
    this.running.set(session, { timeout, timer });
  }

  private setRetrying(session: Session, retrying: boolean): void {
    this.services.sessions.setLive(session, { retrying });
  }

  private setStalled(session: Session, stalled: boolean): void {
    if (stalled && !session.live.stalled) this.services.events.emit("trouble", { session, kind: "stalled" });
    this.services.sessions.setLive(session, { stalled });
  }
}

function timeoutFor({ launchedAgent, state, record, live, jobs }: Session): Timeout | undefined {
  const isLanding = record.blockers.some(({ reason }) => reason === "landing");
  if (state === "working") return live.retrying || isLanding ? undefined : "stalledSeconds";
  const isPaused = !record.turn && record.blockers.some(pauseOf);
  return (isResting(state) || isPaused) && launchedAgent && jobs === 0 ? "idleSeconds" : undefined;
}
