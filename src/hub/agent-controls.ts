import { modeIds, modelIds, type Offer, optionFor } from "../harness/offer.js";
import { AcpmuxError, messageOf } from "../protocol/errors.js";
import type { JsonObject } from "../protocol/json.js";
import type { Agent } from "./agent.js";
import type { ConfigFile } from "./config.js";
import type { Session } from "./session.js";
import type { Sessions } from "./sessions.js";

/** The harness's own name for the mode that the session's level calls for. */
export function wantedMode({ level, harnessFamily }: Session): string | null {
  const mode = harnessFamily.toggleOption ? level.mode : (level.toggle ?? level.mode);
  return mode === null ? null : (harnessFamily.harnessMode?.(mode) ?? mode);
}

/** Our name for a mode that the harness names. */
export function ownMode({ modes, harnessFamily }: Session, id: string): string {
  return (
    Object.values(modes)
      .flat()
      .find((mode) => harnessFamily.harnessMode?.(mode) === id) ?? id
  );
}

export function offeredModes(session: Session, offer: Offer): string[] {
  return modeIds(offer).map((id) => ownMode(session, id));
}

/** Those in its family's table, and any more that its harness offers. */
export function knownModes(session: Session, offer: Offer): string[] {
  return [...new Set([...Object.values(session.modes).flat(), ...offeredModes(session, offer)])];
}

export function relaunchNeed(session: Session, agent: Agent): "now" | "later" | undefined {
  return session.harnessFamily.relaunch?.(agent.record.launchedFor, session.level, modeIds(agent.offer));
}

/** Sets a running agent's mode, model and options, by whichever of ACP's ways it offers. */
export class AgentControls {
  constructor(
    private readonly sessions: Sessions,
    private readonly config: ConfigFile,
  ) {}

  /** Throws unless the agent accepts the mode and says nothing to the contrary. */
  async setMode(session: Session, agent: Agent): Promise<void> {
    const mode = wantedMode(session);
    if (mode === null) return;
    const { toggleOption } = session.harnessFamily;
    const toggle = session.level.toggle ?? toggleOption?.off;
    try {
      await this.tellMode(session, agent, mode);
      const current = toggleOption && agent.optionValue(toggleOption.id);
      if (toggleOption && toggle && current !== undefined && current !== toggle) {
        await this.setOption(session, agent, toggleOption.id, toggle);
      }
    } catch (error) {
      const offered = modeIds(agent.offer).join(", ") || "no modes";
      throw new AcpmuxError(
        "mode.refused",
        `${session.record.harness} would not enter mode ${mode} (${messageOf(error)}), so it does not run. It offers ` +
          `${offered}; choose one with --mode, or correct families.${session.family}.modes in config.json.`,
      );
    }
  }

  async setModel(session: Session, agent: Agent, model: string): Promise<void> {
    const option = optionFor(agent.offer, "model");
    try {
      if (option) await this.setOption(session, agent, option.id, model);
      else await this.call(session, agent, "session/set_model", { modelId: model });
    } catch (error) {
      const offered = modelIds(agent.offer).slice(0, 20).join(", ");
      const way = offered ? `Choose from ${offered}.` : "It lists no models, so leave the model out.";
      throw new AcpmuxError(
        "model.unknown",
        `${session.record.harness} refused model "${model}" (${messageOf(error)}). ${way}`,
      );
    }
  }

  async setOption(session: Session, agent: Agent, configId: string, value: string | boolean): Promise<void> {
    const typed = typeof value === "boolean" ? { type: "boolean", value } : { value };
    await this.call(session, agent, "session/set_config_option", { configId, ...typed });
    this.sessions.saveOffer(session, agent.offer);
  }

  private async tellMode(session: Session, agent: Agent, mode: string): Promise<void> {
    const offered = modeIds(agent.offer);
    const alreadyThere = agent.reportedMode === mode;
    if (alreadyThere && offered.length <= 1) return;
    // An agent with no modes is in the one that its family's table gives it, if that lists no other.
    if (offered.length === 0 && Object.values(session.modes).flat().join() === mode) return;
    const option = optionFor(agent.offer, "mode");
    agent.reportedMode = undefined;
    // The option is preferred, because its response says what mode the agent is really in.
    if (option) await this.setOption(session, agent, option.id, mode);
    else await this.call(session, agent, "session/set_mode", { modeId: mode });
    agent.reportedMode ??= mode;
    if (agent.reportedMode !== mode) throw new Error(`it stayed in ${agent.reportedMode}`);
  }

  private call(session: Session, agent: Agent, method: string, params: JsonObject): Promise<unknown> {
    const sessionId = session.record.conversation?.id;
    const timeout = this.config.timeoutMs("modeSeconds");
    return agent.link.call(method, { sessionId, ...params }, timeout, (result) => agent.takeOptions(result));
  }
}
