import { totalmem } from "node:os";
import { AcpmuxError } from "../../protocol/errors.js";
import type { Timer } from "../../system/clock.js";
import { clock } from "../../system/clock.js";
import { freeMemory } from "../../system/memory.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import type { Agents } from "./agents.js";
import { processesGone } from "./agents.js";
import type { Launcher } from "./launcher.js";

/** About what a real agent takes, and what is left for the rest of the machine. */
const AGENT_MIB = 400;
const SPARE_MIB = 300;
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
    if (isReplacement || (this.waiting.size === 0 && this.canStartAnother(this.live())))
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
    await this.launcher.ensure(session);
  }

  private live(): Session[] {
    return this.services.sessions.all().filter(({ agentState }) => agentState.phase !== "none");
  }

  /** An agent that is still starting has not taken its memory yet. */
  private canStartAnother(live: Session[], { countStarting = true } = {}): boolean {
    const limit = this.services.settings.current["sessions.maxLive"];
    if (limit > 0) return live.length < limit;
    const starting = countStarting ? live.filter(({ agentState }) => agentState.phase === "launching").length : 0;
    const free = freeMemory() ?? totalmem() / 2 ** 20 - (live.length - starting) * AGENT_MIB;
    return live.length === 0 || free - SPARE_MIB >= (starting + 1) * AGENT_MIB;
  }

  private serve(): void {
    for (const session of this.waiting) {
      const live = this.live();
      if (!this.canStartAnother(live)) {
        if (!this.canStartAnother(live, { countStarting: false })) this.endIdle(live);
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
    const live = this.live();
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

/** Whether the agent has nothing to do for now. Prompts that wait behind a closed gate do not need it yet. */
function isResting(session: Session): boolean {
  const { agentState, record, gate, requests } = session;
  const isHeldBack = gate.reason !== "open" && !record.turn && !record.agent?.worksUnprompted;
  const isAsking = [...requests.values()].some((request) => request.record.origin);
  return agentState.phase === "ready" && !isAsking && (!session.isAtWork || isHeldBack);
}

/** The resting sessions, beginning with the one that has rested longest. */
function byLongestRest(sessions: Session[]): Session[] {
  return sessions.filter(isResting).sort((first, second) => first.record.updatedAt - second.record.updatedAt);
}
