import type { AcpAgent } from "../../harness/acp-agent.js";
import { type AcpmuxError, asAcpmuxError } from "../../protocol/errors.js";
import type { Uses } from "../services.js";
import type { AgentState } from "../session/agent-state.js";
import type { Session } from "../session/session.js";
import type { Agents } from "./agents.js";
import { putInMode, relaunchNeed, wantedMode } from "./controls.js";

/** Puts a running agent in the mode that its session's level names. One that will not go there is ended. */
export class ModeGuard {
  constructor(
    private readonly services: Uses<"events" | "sessions" | "store">,
    private readonly agents: Agents,
  ) {}

  recover(): void {
    for (const session of this.services.sessions.all())
      if (session.record.agent?.inMode === false) void this.enforce(session);
  }

  /** With `mayRefuse`, for a widening, an agent that refuses is left running. Resolves with the refusal, if any. */
  async enforce(session: Session, { mayRefuse = false } = {}): Promise<AcpmuxError | undefined> {
    const { sessions, events } = this.services;
    const { agentState, launchedAgent: agent } = session;
    // The launcher puts one that is still starting in its mode.
    if (!agent) return undefined;
    if (session.blocker("barred") || relaunchNeed(session, agent) === "now") {
      await this.end(session, "it had to be restarted to run at its narrower level");
      return undefined;
    }
    const earlier = agentState.phase === "switching" ? agentState.settled : Promise.resolve();
    const attempt = earlier.then(() => this.tell(session, agent, mayRefuse));
    const settled = attempt.then(() => {
      if (session.agentState !== switching) return;
      sessions.apply(session, { type: "mode_confirmed" });
      sessions.keepOffer(session);
      sessions.setAgentState(session, { phase: "ready", agent });
      // The agent may have changed its mode again between its response and now.
      if (!mayRefuse) events.emit("mode_reported", { session });
      events.emit("agent_ready", { session });
    });
    const switching: AgentState = { phase: "switching", agent, settled };
    sessions.apply(session, { type: "mode_requested" });
    sessions.setAgentState(session, switching);
    // Nothing reaches an agent before it is saved, and one that is being narrowed must not run on until then.
    if (!mayRefuse) {
      const endUnlessTold = () =>
        session.agentState === switching ? this.end(session, "it could not be told its narrower mode") : undefined;
      if (this.agents.isHindered) void endUnlessTold();
      else this.services.store.committer.committed().catch(endUnlessTold);
    }
    await settled;
    return attempt;
  }

  end(session: Session, because: string): Promise<void> {
    return this.agents.end(session, { why: `the agent was ended: ${because}`, outcome: "cancelled" });
  }

  private async tell(session: Session, agent: AcpAgent, mayRefuse: boolean): Promise<AcpmuxError | undefined> {
    if (session.agent !== agent || relaunchNeed(session, agent)) return undefined;
    try {
      await putInMode(session, agent);
      return undefined;
    } catch (error) {
      if (session.agent !== agent) return undefined;
      if (!mayRefuse) await this.end(session, `it would not go to mode ${wantedMode(session)}`);
      return asAcpmuxError(error);
    }
  }
}
