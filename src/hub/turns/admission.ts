import type { AcpAgent } from "../../harness/acp-agent.js";
import type { AcpmuxError } from "../../protocol/errors.js";
import { lacksGrantedPath, readsPastRules, relaunchNeed } from "../agent/controls.js";
import { refusalAt } from "../session/gate.js";
import type { Session } from "../session/session.js";

/** The next step for a session on the way to its next turn. */
export type Admission =
  /** Something is under way, and its end leads here again. */
  | { step: "wait" }
  /** The session has nothing that could run now, so it needs no slot. */
  | { step: "rest" }
  | { step: "refuse"; error: AcpmuxError }
  | { step: "launch" }
  /** The agent cannot be in the session's mode, and must make way for one that can. */
  | { step: "relaunch" }
  | { step: "begin"; agent: AcpAgent; promptId: string };

/** The one function that admits a turn. `takeSlot` is called only when nothing but a slot and an agent is missing. */
export function admit(session: Session, takeSlot: () => boolean, lacksMeter: boolean): Admission {
  const { record, gate, agentState } = session;
  const [promptId] = record.queue;
  if (record.turn || record.agent?.steering?.length) return { step: "wait" };
  if (promptId === undefined) return { step: "rest" };
  if (gate.reason !== "open") {
    const error = refusalAt(gate, session);
    return error ? { step: "refuse", error } : { step: "rest" };
  }
  if (record.held?.includes(promptId)) return { step: "rest" };
  if (!takeSlot()) return { step: "wait" };
  switch (agentState.phase) {
    case "none":
    case "ending":
      return { step: "launch" };
    case "launching":
    case "switching":
      return { step: "wait" };
    case "ready":
      if (session.live.waitsForFiles) return { step: "wait" };
      return relaunchNeed(session, agentState.agent) ||
        readsPastRules(session) ||
        lacksGrantedPath(session) ||
        lacksMeter
        ? { step: "relaunch" }
        : { step: "begin", agent: agentState.agent, promptId };
  }
}
