import type { SessionConfigOption } from "@agentclientprotocol/sdk";
import { assertMaySetOption } from "../../authority/change.js";
import type { AcpAgent } from "../../harness/acp-agent.js";
import { modelIds, optionFor, valuesOf } from "../../harness/offer.js";
import { AcpmuxError, messageOf } from "../../protocol/errors.js";
import { textAt } from "../../protocol/json.js";
import { ownMode, putAtEffort, putOnModel, wantedMode } from "../agent/controls.js";
import type { Launcher } from "../agent/launcher.js";
import type { Reactions } from "../events.js";
import type { Uses } from "../services.js";
import type { SessionChange } from "../session/changes.js";
import { refusalAt } from "../session/gate.js";
import type { Caller, Session } from "../session/session.js";
import type { Levels } from "./levels.js";

/** A session's model and other harness options. An option that is really its mode goes by way of its level. */
export class Options {
  constructor(
    private readonly services: Uses<"sessions">,
    private readonly launcher: Launcher,
    private readonly levels: Levels,
  ) {}

  readonly reactions: Reactions = {
    agent_ready: ({ session }) => this.learn(session, false),
    mode_reported: ({ session }) => this.learn(session, true),
    turn_ended: ({ session, result }) => result.outcome === "completed" && this.learnFromCommand(session),
  };

  list(session: Session): SessionConfigOption[] {
    const offer = this.services.sessions.offerOf(session);
    const modeOption = optionFor(offer, "mode");
    const mode = wantedMode(session);
    return offer.configOptions.map((option) =>
      option === modeOption && option.type === "select" && mode ? { ...option, currentValue: mode } : option,
    );
  }

  async setModel(session: Session, model: string): Promise<void> {
    if (cannotAsk(session)) assertOffered(session, "model", model, modelIds(this.services.sessions.offerOf(session)));
    else await putOnModel(session, await this.agentOf(session), model);
    this.keep(session, { type: "model_set", model });
  }

  async setEffort(session: Session, effort: string): Promise<void> {
    const offered = valuesOf(optionFor(this.services.sessions.offerOf(session), "thought_level"));
    if (cannotAsk(session)) assertOffered(session, "effort", effort, offered);
    else await putAtEffort(session, await this.agentOf(session), effort);
    this.keep(session, { type: "settings_learned", fields: { effort } });
  }

  async set(actor: Caller, session: Session, id: string, value: string | boolean): Promise<void> {
    const offer = this.services.sessions.offerOf(session);
    const option = offer.configOptions.find((offered) => offered.id === id);
    const { toggleOption } = session.harnessFamily;
    if (!option) {
      const known = offer.configOptions.map((offered) => offered.id).join(", ") || "none";
      throw new AcpmuxError("request.invalid", `${session.name} has no option "${id}". Its options are: ${known}.`);
    }
    if (option === optionFor(offer, "model")) return this.setModel(session, String(value));
    if (option === optionFor(offer, "thought_level")) return this.setEffort(session, String(value));
    if (option === optionFor(offer, "mode") || id === toggleOption?.id) {
      const mode = id === toggleOption?.id && value === toggleOption.off ? session.level.mode : value;
      return this.levels.setMode(actor, session, ownMode(session, String(mode)));
    }
    assertMaySetOption(actor, option);
    const agent = await this.agentOf(session);
    await agent.setOption(id, value).catch((error) => {
      throw new AcpmuxError(
        "request.invalid",
        `${session.record.harness} refused that ${id} (${messageOf(error)}). Choose another.`,
      );
    });
    this.keep(session, { type: "option_set", id, value });
  }

  /** What the agent says that it runs on. A change that it reports later is someone's choice, and outlasts the agent. */
  private learn(session: Session, mayBeChosen: boolean): void {
    const offer = this.services.sessions.offerOf(session);
    const [model, effort] = (["model", "thought_level"] as const).map((category) =>
      textAt(optionFor(offer, category), "currentValue"),
    );
    const { reported: before = {} } = session.record;
    if (model === before.model && effort === before.effort) return;
    const chosen = {
      ...(model !== before.model && model && { model }),
      ...(effort !== before.effort && model === before.model && { effort }),
    };
    this.keep(session, {
      type: "settings_learned",
      fields: { reported: { model, effort }, ...(mayBeChosen && session.record.reported && chosen) },
    });
  }

  /** Claude obeys `/effort high` without reporting the change. */
  private learnFromCommand(session: Session): void {
    const { command } = session.record.lastTurn ?? {};
    const [, name, value = ""] = /^\/(effort|model) +(\S+)$/.exec(command ?? "") ?? [];
    const offered = valuesOf(
      optionFor(this.services.sessions.offerOf(session), name === "model" ? "model" : "thought_level"),
    );
    if (name && offered.includes(value)) this.keep(session, { type: "settings_learned", fields: { [name]: value } });
  }

  private keep(session: Session, change: SessionChange): void {
    this.services.sessions.apply(session, change);
    this.services.sessions.keepOffer(session);
  }

  /** Only the harness knows whether a value is good, so a session without an agent is given one to ask. */
  private async agentOf(session: Session): Promise<AcpAgent> {
    if (session.gate.reason === "open") await this.launcher.ensure(session);
    const { agent, gate } = session;
    if (agent) return agent;
    const refusal = gate.reason !== "open" && refusalAt(gate, session);
    throw refusal || new AcpmuxError("session.stopped", `${session.name} is not running. Send it a prompt first.`);
  }
}

/** A session that is stopped or paused gets no agent just to be asked about a value. */
function cannotAsk({ agent, gate }: Session): boolean {
  return !agent && gate.reason !== "open";
}

function assertOffered({ name }: Session, what: "model" | "effort", value: string, offered: string[]): void {
  if (offered.includes(value)) return;
  const way = offered.length > 0 ? `Choose from ${offered.slice(0, 20).join(", ")}, or send` : "Send";
  throw new AcpmuxError(
    "session.stopped",
    `${name} is not running, and its harness has not offered the ${what} "${value}". ${way} it a prompt first.`,
  );
}
