import { AcpmuxError } from "../../protocol/errors.js";
import type { Timer } from "../../system/clock.js";
import { clock } from "../../system/clock.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import type { Agents } from "./agents.js";
import { processesGone } from "./agents.js";
import type { Launcher } from "./launcher.js";
import { byLongestRest, hasRoomHere, isResting, liveHere } from "./room.js";

/** Nothing announces free memory. It is also how long a standstill must last to be taken for one. */
const LOOK_MS = 2000;

/** Bounds how many agents run. Memory is freed by ending the longest-idle ones, and otherwise sessions wait. */
export class Capacity {
  private readonly waiting = new Set<Session>();
  private timer: Timer | undefined;
  private wasAtStandstill = false;
  /** The session that was last let in past the limit, to end a standstill. */
  private extra: Session | undefined;

  constructor(
    private readonly services: Uses<"events" | "sessions" | "settings">,
    private readonly agents: Agents,
    private readonly launcher: Launcher,
  ) {}

  readonly reactions: Reactions = {
    turn_ended: () => this.serve(),
    turn_paused: () => this.serve(),
    agent_ready: () => this.serve(),
    launch_failed: () => this.serve(),
    settings_changed: () => this.serve(),
    agent_gone: ({ session }) => void processesGone(session)?.then(() => this.serve()),
    stopped: ({ session }) => this.leaveLine(session),
    prompt_dropped: ({ session }) => session.record.queue.length === 0 && this.leaveLine(session),
  };

  recover(): void {
    for (const session of this.services.sessions.all()) if (session.blocker("memory")) this.waiting.add(session);
    this.serve();
  }

  /** Launches the session's agent, now or when there is free memory. A failure comes back as an event. */
  launch(session: Session): void {
    const isReplacement = session.agentState.phase === "ending";
    // A session with runners waits for one of those, as a part of its launch.
    if (
      isReplacement ||
      session.record.on ||
      (this.waiting.size === 0 && hasRoomHere(this.services, liveHere(this.services)))
    )
      return void this.launcher.ensure(session).catch(() => {});
    this.waiting.add(session);
    this.services.sessions.apply(session, { type: "gate_closed", blocker: { reason: "memory" } });
    this.serve();
  }

  /** For a caller who waits for the agent. */
  async launched(session: Session): Promise<void> {
    if (session.agentState.phase === "none") this.launch(session);
    if (this.waiting.has(session))
      await this.services.events.next("a start", "gate_opened", () => !this.waiting.has(session));
    if (session.stoppedBy) throw new AcpmuxError("session.stopped", `${session.name} was stopped as it started.`);
    const launched = this.launcher.ensure(session);
    if (!session.record.on) return launched;
    // A job may be queued for hours, and the session is there meanwhile.
    const over = new AbortController();
    const queued = this.services.sessions.until(() => Boolean(session.blocker("runner")), over.signal);
    await Promise.race([launched, queued]).finally(() => over.abort());
  }

  private serve(): void {
    for (const session of this.waiting) {
      const live = liveHere(this.services);
      if (!hasRoomHere(this.services, live)) {
        if (!hasRoomHere(this.services, live, { countStarting: false })) this.endIdle(live);
        this.timer ??= clock.after(LOOK_MS, () => this.look());
        return;
      }
      this.admit(session);
    }
  }

  private endIdle(live: Session[]): void {
    const leaving = live.filter(({ agentState }) => agentState.phase === "ending").length;
    const idle = byLongestRest(live).filter(({ jobs }) => jobs === 0);
    const wanted = this.services.settings.current["sessions.maxLive"] > 0 ? this.waiting.size : 1;
    for (const session of idle.slice(0, Math.max(0, wanted - leaving)))
      void this.agents.end(session, { why: "it was idle, and its memory was needed", outcome: "cancelled" });
  }

  /** Looks for a standstill: every agent has finished but for its jobs, or waits on a session that cannot start. */
  private look(): void {
    const waiting = [...this.waiting];
    const blocks = (session: Session) =>
      waiting.find(
        (other) => other.isWithin(session) || (session.waitingOn?.record.answerable && session.isWithin(other)),
      );
    const live = liveHere(this.services);
    const needed =
      live.every((session) => isResting(session) || blocks(session) || session.live.waitsOnOthers > 0) &&
      (live.map(blocks).findLast(Boolean) ?? waiting[0]);
    if (needed && this.wasAtStandstill) this.endStandstill(needed, live);
    this.wasAtStandstill = Boolean(needed) && !this.wasAtStandstill;
    this.timer = undefined;
    this.serve();
  }

  /** One more agent is let in, which loses nothing. Jobs are ended only if they would keep on pushing past the limit. */
  private endStandstill(needed: Session, live: Session[]): void {
    const [holder] = this.extra?.agent ? byLongestRest(live) : [];
    const why = "it had finished but for its background jobs, and its memory was needed";
    if (holder) return void this.agents.end(holder, { why, outcome: "cancelled" });
    this.extra = needed;
    this.admit(needed);
  }

  private admit(session: Session): void {
    this.leaveLine(session);
    if (session.gate.reason === "open") this.launcher.ensure(session).catch(() => {});
  }

  private leaveLine(session: Session): void {
    if (this.waiting.delete(session)) this.services.sessions.apply(session, { type: "gate_opened", reason: "memory" });
  }
}
