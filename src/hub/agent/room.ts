/** Whether this machine has the memory for another agent. */

import { totalmem } from "node:os";
import { freeMemory } from "../../system/memory.js";
import type { Uses } from "../services.js";
import type { Session } from "../session/session.js";

/** About what a real agent takes, and what is left for the rest of the machine. */
const AGENT_MIB = 400;
const SPARE_MIB = 300;

export function liveHere({ sessions }: Uses<"sessions">): Session[] {
  return sessions
    .all()
    .filter((each) => each.agentState.phase !== "none" && !each.record.runner && !each.blocker("runner"));
}

/** An agent that is still starting has not taken its memory yet. */
export function hasRoomHere({ settings }: Uses<"settings">, live: Session[], { countStarting = true } = {}): boolean {
  const limit = settings.current["sessions.maxLive"];
  if (limit > 0) return live.length < limit;
  const starting = countStarting ? live.filter(({ agentState }) => agentState.phase === "launching").length : 0;
  const free = freeMemory() ?? totalmem() / 2 ** 20 - (live.length - starting) * AGENT_MIB;
  return live.length === 0 || free - SPARE_MIB >= (starting + 1) * AGENT_MIB;
}

/** Whether the agent has nothing to do for now. Prompts that wait behind a closed gate do not need it yet. */
export function isResting(session: Session): boolean {
  const { agentState, record, gate, requests } = session;
  const isHeldBack = gate.reason !== "open" && !record.turn && !record.agent?.worksUnprompted;
  const isAsking = [...requests.values()].some((request) => request.record.origin);
  return agentState.phase === "ready" && !isAsking && (!session.isAtWork || isHeldBack);
}

/** The resting sessions, beginning with the one that has rested longest. */
export function byLongestRest(sessions: Session[]): Session[] {
  return sessions.filter(isResting).sort((first, second) => first.record.updatedAt - second.record.updatedAt);
}
