import type { SessionConfigOption } from "@agentclientprotocol/sdk";
import { assertMaySetOption } from "../authority/change.js";
import { optionFor } from "../harness/offer.js";
import { AcpmuxError, messageOf } from "../protocol/errors.js";
import type { Agent } from "./agent.js";
import { type AgentControls, ownMode, wantedMode } from "./agent-controls.js";
import type { Launcher } from "./launcher.js";
import type { Levels } from "./levels.js";
import type { Session } from "./session.js";
import type { Caller, Sessions } from "./sessions.js";

/** A session's model and other harness options. An option that is really its mode goes by way of its level. */
export class Options {
  constructor(
    private readonly sessions: Sessions,
    private readonly controls: AgentControls,
    private readonly launcher: Launcher,
    private readonly levels: Levels,
  ) {}

  list(session: Session): SessionConfigOption[] {
    const offer = this.sessions.offerOf(session);
    const modeOption = optionFor(offer, "mode");
    const mode = wantedMode(session);
    return offer.configOptions.map((option) =>
      option === modeOption && option.type === "select" && mode ? { ...option, currentValue: mode } : option,
    );
  }

  async setModel(session: Session, model: string): Promise<void> {
    await this.controls.setModel(session, await this.agentOf(session), model);
    session.record.model = model;
    this.sessions.save(session);
  }

  async set(actor: Caller, session: Session, id: string, value: string | boolean, opener: boolean): Promise<void> {
    const offer = this.sessions.offerOf(session);
    const option = offer.configOptions.find((offered) => offered.id === id);
    const { toggleOption } = session.harnessFamily;
    if (!option) {
      const known = offer.configOptions.map((offered) => offered.id).join(", ") || "none";
      throw new AcpmuxError("request.invalid", `${session.name} has no option "${id}". Its options are: ${known}.`);
    }
    if (option === optionFor(offer, "model")) return this.setModel(session, String(value));
    if (option === optionFor(offer, "mode") || id === toggleOption?.id) {
      const mode = id === toggleOption?.id && value === toggleOption.off ? session.level.mode : value;
      return this.levels.setMode(actor, session, ownMode(session, String(mode)), { opener });
    }
    assertMaySetOption(actor, option);
    await this.controls.setOption(session, await this.agentOf(session), id, value).catch((error) => {
      throw new AcpmuxError(
        "request.invalid",
        `${session.record.harness} refused that ${id} (${messageOf(error)}). Choose another.`,
      );
    });
    session.record.options[id] = value;
    this.sessions.save(session);
  }

  /** Only the harness knows whether a value is good, so a sleeping session is woken to ask it. */
  private async agentOf(session: Session): Promise<Agent> {
    const { stoppedBy, awaitsTrust } = session.record;
    if (!stoppedBy && !awaitsTrust) await this.launcher.ensure(session);
    if (session.agent) return session.agent;
    throw new AcpmuxError("session.stopped", `${session.name} is not running. Send it a prompt first.`);
  }
}
