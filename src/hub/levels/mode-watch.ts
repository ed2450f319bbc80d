import { harnessChange } from "../../authority/change.js";
import type { AcpAgent } from "../../harness/acp-agent.js";
import { relaunchNeed, wantedMode } from "../agent/controls.js";
import type { ModeGuard } from "../agent/mode-guard.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";
import type { Levels } from "./levels.js";

const MAX_PUT_BACKS = 3;

/** Watches for a harness that changes its own mode. A narrower one is followed, and a wider one is put back. */
export class ModeWatch {
  /** How often each agent has widened itself since its last turn ended. */
  private readonly putBacks = new WeakMap<AcpAgent, number>();

  constructor(
    private readonly services: Uses<"sessions">,
    private readonly guard: ModeGuard,
    private readonly levels: Levels,
  ) {}

  readonly reactions: Reactions = {
    mode_reported: ({ session }) => this.review(session),
    mode_cued: ({ session, mode }) => this.followCue(session, mode),
    turn_ended: ({ session: { agent } }) => agent && this.putBacks.delete(agent),
  };

  private review(session: Session): void {
    const { agentState, level, harnessFamily } = session;
    if (agentState.phase !== "ready" || relaunchNeed(session, agentState.agent)) return;
    const { agent } = agentState;
    const { toggleOption } = harnessFamily;
    const toggled = toggleOption && agent.optionValue(toggleOption.id);
    const reported = agent.reportedMode;
    if (reported !== undefined && reported !== wantedMode(session)) {
      const change = harnessChange(session, reported);
      if (change) this.levels.followHarness(session, change);
      else this.putBack(session, agent, reported);
    } else if (typeof toggled === "string" && toggled !== (level.toggle ?? toggleOption?.off)) {
      const toggle = toggled === toggleOption?.off ? null : toggled;
      this.levels.followHarness(session, { level: { ...level, toggle }, widens: false, narrows: false, lifts: false });
    }
  }

  private followCue(session: Session, mode: string): void {
    if (mode === wantedMode(session)) return;
    // Going to a toggle is safe even if the model made it up, as the mode is then set for real.
    const change =
      session.modes.toggles.includes(mode) && session.agentState.phase === "ready" && harnessChange(session, mode);
    if (change) this.levels.followHarness(session, change);
    else void this.guard.enforce(session);
  }

  private putBack(session: Session, agent: AcpAgent, reported: string): void {
    const why = `its harness went to ${reported} by itself`;
    this.services.sessions.apply(session, {
      type: "level_set",
      level: session.level,
      kind: "put_back",
      why,
      who: { by: "daemon" },
    });
    const count = (this.putBacks.get(agent) ?? 0) + 1;
    this.putBacks.set(agent, count);
    if (count > MAX_PUT_BACKS) void this.guard.end(session, `it kept going to mode ${reported} by itself`);
    else void this.guard.enforce(session);
  }
}
