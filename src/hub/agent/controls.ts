/** Sets a running agent's mode and model, and translates between our names for modes and its harness's. */

import type { AcpAgent } from "../../harness/acp-agent.js";
import { UnconfirmedMode } from "../../harness/acp-agent.js";
import { modeIds, modelIds, type Offer, optionFor, valuesOf } from "../../harness/offer.js";
import { AcpmuxError, messageOf } from "../../protocol/errors.js";
import type { Session } from "../session/session.js";

/** The harness's own name for the mode that the session's level calls for. */
export function wantedMode({ level, harnessFamily }: Session): string | null {
  const mode = harnessFamily.toggleOption ? level.mode : (level.toggle ?? level.mode);
  return mode === null ? null : (harnessFamily.harnessMode?.(mode) ?? mode);
}

/** Our name for a mode that the harness names. */
export function ownMode({ modes, harnessFamily }: Session, id: string): string {
  const listed = Object.values(modes).flat();
  return listed.find((mode) => harnessFamily.harnessMode?.(mode) === id) ?? id;
}

export function offeredModes(session: Session, offer: Offer): string[] {
  return modeIds(offer).map((id) => ownMode(session, id));
}

/** The modes in the family's table, and any more that the harness offers. */
export function knownModes(session: Session, offer: Offer): string[] {
  return [...new Set([...Object.values(session.modes).flat(), ...offeredModes(session, offer)])];
}

export function relaunchNeed(session: Session, agent: AcpAgent): "now" | "later" | undefined {
  const { harnessFamily, record, level } = session;
  if (writesPastGrants(session)) return "now";
  return harnessFamily.relaunch?.(record.agent?.launchedFor ?? null, level, modeIds(agent.offer));
}

/** Whether a rule on reads has come since its agent was launched. */
export function readsPastRules(session: Session): boolean {
  return session.mustAskForReads && !session.record.agent?.asksForReads;
}

/** A sandbox's mounts are fixed when it starts. */
export function writesPastGrants({ record, level }: Session): boolean {
  return record.agent?.writes?.some((path) => !level.sandbox?.write.includes(path)) ?? false;
}

export function lacksGrantedPath({ record, level }: Session): boolean {
  return level.sandbox?.write.some((path) => !record.agent?.writes?.includes(path)) ?? false;
}

export class ModeUnknown extends AcpmuxError {
  constructor({ record }: Session, mode: string) {
    super(
      "mode.refused",
      `${record.harness} neither offers mode ${mode} nor confirmed it, so it is not known to ask and does not run. If you ` +
        `know that it always asks, list that one mode alone under families.${record.family}.modes in config.json.`,
    );
  }
}

/** Throws unless the agent accepts the session's mode and says nothing to the contrary. */
export async function putInMode(session: Session, agent: AcpAgent): Promise<void> {
  const mode = wantedMode(session);
  if (mode === null) return;
  const { toggleOption } = session.harnessFamily;
  const toggle = session.level.toggle ?? toggleOption?.off;
  try {
    if (!hasNoOtherMode(session, agent, mode)) await agent.setMode(mode);
    const current = toggleOption && agent.optionValue(toggleOption.id);
    if (toggleOption && toggle && current !== undefined && current !== toggle)
      await agent.setOption(toggleOption.id, toggle);
  } catch (error) {
    if (error instanceof UnconfirmedMode) throw new ModeUnknown(session, mode);
    const offered = modeIds(agent.offer).join(", ") || "no modes";
    throw new AcpmuxError(
      "mode.refused",
      `${session.record.harness} would not enter mode ${mode} (${messageOf(error)}), so it does not run. It offers ` +
        `${offered}; choose one with --mode, or correct families.${session.family}.modes in config.json.`,
    );
  }
}

function hasNoOtherMode(session: Session, agent: AcpAgent, mode: string): boolean {
  const offered = modeIds(agent.offer);
  if (agent.reportedMode === mode && offered.length <= 1) return true;
  // An agent that offers no modes is taken to be in the one that its family's table lists, if that lists no other.
  return offered.length === 0 && Object.values(session.modes).flat().join() === mode;
}

export async function putOnModel(session: Session, agent: AcpAgent, model: string): Promise<void> {
  try {
    await agent.setModel(model);
  } catch (error) {
    const offered = modelIds(agent.offer).slice(0, 20).join(", ");
    const way = offered ? `Choose from ${offered}.` : "It lists no models, so leave the model out.";
    throw new AcpmuxError(
      "model.unknown",
      `${session.record.harness} refused model "${model}" (${messageOf(error)}). ${way}`,
    );
  }
}

export async function putAtEffort(session: Session, agent: AcpAgent, effort: string): Promise<void> {
  const option = optionFor(agent.offer, "thought_level");
  const offered = valuesOf(option);
  if (option && offered.includes(effort)) return agent.setOption(option.id, effort);
  const way =
    offered.length > 0
      ? `Choose from ${offered.join(", ")}.`
      : "It offers none for this model, so leave the effort out.";
  throw new AcpmuxError("request.invalid", `${session.record.harness} has no effort "${effort}". ${way}`);
}
