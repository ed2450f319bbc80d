import { isResting } from "../protocol/states.js";
import type { Agents } from "./agents.js";
import type { ConfigFile } from "./config.js";
import type { Session } from "./session.js";
import type { Sessions } from "./sessions.js";

type Watch = "stalledSeconds" | "idleSeconds";

/** Notices silence: a working agent then shows as stalled, and an idle one is ended until its next prompt. */
export class Vitals {
  private readonly timers = new Map<Session, { watch: Watch; timer: NodeJS.Timeout }>();

  constructor(
    private readonly agents: Agents,
    private readonly sessions: Sessions,
    private readonly config: ConfigFile,
  ) {
    sessions.on("changed", (changed) => {
      for (const session of changed) this.arm(session);
    });
    agents.on("adopted", () => {
      for (const session of sessions.all()) this.arm(session);
    });
    agents.on("output", (session) => {
      this.timers.get(session)?.timer.refresh();
      this.setStalled(session, false);
    });
    agents.on("update", (session, update) => {
      const change = session.harnessFamily.backgroundChange?.(update);
      const record = session.agent?.record;
      if (!change || !record) return;
      record.background = Math.max(0, (record.background ?? 0) + change);
      sessions.save(session);
    });
  }

  private arm(session: Session): void {
    const watch = watchFor(session);
    const current = this.timers.get(session);
    if (current?.watch === watch) return;
    clearTimeout(current?.timer);
    this.setStalled(session, false);
    if (!watch) return void this.timers.delete(session);
    const timer = setTimeout(() => {
      if (watchFor(session) !== watch) return;
      if (watch === "stalledSeconds") this.setStalled(session, true);
      else void this.agents.end(session, { why: "it was idle", outcome: "cancelled" });
    }, this.config.timeoutMs(watch));
    this.timers.set(session, { watch, timer });
  }

  private setStalled(session: Session, stalled: boolean): void {
    if (session.stalled === stalled) return;
    session.stalled = stalled;
    this.sessions.touch(session);
  }
}

function watchFor({ agent, state }: Session): Watch | undefined {
  if (state === "working") return "stalledSeconds";
  return isResting(state) && agent?.record.ready && !agent.record.background ? "idleSeconds" : undefined;
}
