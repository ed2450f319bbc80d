/** How a turn ended, from what its agent answered or from why the agent is gone. */

import type { AgentResponse } from "../../harness/acp-link.js";
import { AcpmuxError } from "../../protocol/errors.js";
import { textAt } from "../../protocol/json.js";
import type { TurnResult } from "../../protocol/rows.js";
import { signInFailure } from "../agent/failures.js";
import type { Ending } from "../session/agent-state.js";
import type { Session } from "../session/session.js";

export type TurnOutcome = Omit<TurnResult, "promptId">;

export const CANCELLED: TurnOutcome = { outcome: "cancelled", stopReason: "cancelled" };

export function failedWith({ reason, message }: AcpmuxError): TurnOutcome {
  return { outcome: "failed", error: { reason, message } };
}

export function outcomeOfAnswer(session: Session, response: AgentResponse): TurnOutcome {
  if (!response.error) {
    const stopReason = textAt(response.result, "stopReason") ?? "end_turn";
    return stopReason === "cancelled" ? CANCELLED : { outcome: "completed", stopReason };
  }
  if (session.record.turn?.cancelling) return CANCELLED;
  return failedWith(
    signInFailure(session, response.error) ??
      new AcpmuxError("turn.failed", `${session.name}'s turn failed: ${response.error.message.slice(0, 2000)}`),
  );
}

export function outcomeOfEnding({ name, record }: Session, { why, outcome }: Ending): TurnOutcome {
  if (outcome === "cancelled" || (record.turn?.cancelling && outcome === "failed")) {
    return { ...CANCELLED, error: { reason: "turn.cancelled", message: `${name}'s turn was cancelled: ${why}.` } };
  }
  const what = outcome === "failed" ? "failed" : "has an unknown outcome and was not repeated";
  return {
    outcome,
    error: { reason: "turn.failed", message: `${name}'s turn ${what}: ${why}. Its next prompt resumes it.` },
  };
}
