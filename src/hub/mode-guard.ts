import { EventEmitter } from "node:events";
import { type Change, harnessChange } from "../authority/change.js";
import { type AcpmuxError, asAcpmuxError } from "../protocol/errors.js";
import type { Agent } from "./agent.js";
import { type AgentControls, relaunchNeed, wantedMode } from "./agent-controls.js";
import type { Agents } from "./agents.js";
import type { Session } from "./session.js";
import type { Sessions } from "./sessions.js";

const MAX_PUT_BACKS = 3;

interface GuardEvents {
  /** The harness went to a mode that is no wider, and the session's level is to follow. */
  moved: [session: Session, change: Change];
  /** The agent is in its mode again, so a turn may begin. */
  settled: [session: Session];
}

/** Keeps each running agent in the mode that its session's level names. One that cannot be kept there is ended. */
export class ModeGuard extends EventEmitter<GuardEvents> {
  constructor(
    private readonly agents: Agents,
    private readonly controls: AgentControls,
    private readonly sessions: Sessions,
  ) {
    super();
    agents.on("modeReported", (session) => this.review(session));
    agents.on("modeCued", (session, mode) => this.followCue(session, mode));
    agents.on("adopted", () => {
      for (const session of sessions.all()) if (session.agent?.record.inMode === false) void this.enforce(session);
    });
  }

  /** With `mayRefuse`, for a widening, an agent that refuses is left running. Resolves with the refusal, if any. */
  enforce(session: Session, { mayRefuse = false } = {}): Promise<AcpmuxError | undefined> {
    const { agent } = session;
    // One that is still starting is put in its mode by the hold.
    if (!agent?.record.ready) return Promise.resolve(undefined);
    if (session.record.stranded || relaunchNeed(session, agent) === "now") {
      return this.end(session, "it had to be restarted to run at its narrower level").then(() => undefined);
    }
    agent.record.inMode = false;
    this.sessions.save(session);
    const attempt = (agent.settling ?? Promise.resolve()).then(() => this.tell(session, agent, mayRefuse));
    const settling = attempt.then(() => {
      if (agent.settling !== settling) return;
      agent.settling = undefined;
      agent.record.inMode = true;
      this.sessions.save(session);
      // It may have moved again between its response and now.
      if (session.agent === agent && !mayRefuse) this.review(session);
      this.emit("settled", session);
    });
    agent.settling = settling;
    return settling.then(() => attempt);
  }

  private async tell(session: Session, agent: Agent, mayRefuse: boolean): Promise<AcpmuxError | undefined> {
    if (session.agent !== agent || relaunchNeed(session, agent)) return undefined;
    try {
      await this.controls.setMode(session, agent);
      return undefined;
    } catch (error) {
      if (session.agent !== agent) return undefined;
      if (!mayRefuse) await this.end(session, `it would not go to mode ${wantedMode(session)}`);
      return asAcpmuxError(error);
    }
  }

  /** Compares the mode that the agent reports with the one that it should be in. */
  private review(session: Session): void {
    const { agent, level, harnessFamily } = session;
    if (!agent?.record.ready || agent.settling || relaunchNeed(session, agent)) return;
    const { toggleOption } = harnessFamily;
    const toggled = toggleOption && agent.optionValue(toggleOption.id);
    const reported = agent.reportedMode;
    if (reported !== undefined && reported !== wantedMode(session)) {
      const change = harnessChange(session, reported);
      if (change) this.emit("moved", session, change);
      else this.putBack(session, agent, reported);
    } else if (typeof toggled === "string" && toggled !== (level.toggle ?? toggleOption?.off)) {
      const toggle = toggled === toggleOption?.off ? null : toggled;
      this.emit("moved", session, { level: { ...level, toggle }, widens: false, narrows: false, lifts: false });
    }
  }

  private followCue(session: Session, mode: string): void {
    if (!session.agent?.record.ready || mode === wantedMode(session)) return;
    // Going to a toggle is safe even if the model made it up, as the mode is then set for real.
    const change = session.modes.toggles.includes(mode) && !session.agent.settling && harnessChange(session, mode);
    if (change) this.emit("moved", session, change);
    else void this.enforce(session);
  }

  private putBack(session: Session, agent: Agent, reported: string): void {
    const { policy } = session.level;
    const why = `its harness went to ${reported} by itself`;
    this.sessions.log(session, {
      kind: "level_changed",
      change: "put_back",
      policy,
      mode: wantedMode(session),
      why,
      by: "daemon",
    });
    if (++agent.putBacks > MAX_PUT_BACKS) void this.end(session, `it kept going to mode ${reported} by itself`);
    else void this.enforce(session);
  }

  private end(session: Session, because: string): Promise<void> {
    return this.agents.end(session, { why: `the agent was ended: ${because}`, outcome: "cancelled" });
  }
}
