/** How a turn ended, from what its agent answered or from why the agent is gone. */

import type { TurnReport } from "../../harness/observer.js";
import type { AcpmuxError } from "../../protocol/errors.js";
import type { FailureKind, TurnResult } from "../../protocol/rows.js";
import { signInFailure } from "../agent/failures.js";
import type { Ending } from "../session/agent-state.js";
import type { Session } from "../session/session.js";

export type TurnOutcome = Omit<TurnResult, "promptId">;

export const CANCELLED: TurnOutcome = { outcome: "cancelled", stopReason: "cancelled" };

const WAY_OUT: Partial<Record<FailureKind, string>> = {
  rate_limit: "Send again later.",
  overloaded: "Send again later.",
  network: "Send again once the provider can be reached.",
  quota: "Send again once it has reset or been topped up.",
  context_full: "Send it /compact, or start a new session.",
};

export function failedWith({ reason, message }: AcpmuxError): TurnOutcome {
  return {
    outcome: "failed",
    error: { reason, message, kind: reason === "harness.auth_required" ? "sign_in" : "other" },
  };
}

export function outcomeOfAnswer(session: Session, { stopReason, failure }: TurnReport): TurnOutcome {
  if (!failure) return stopReason === "cancelled" ? CANCELLED : { outcome: "completed", stopReason };
  if (session.record.turn?.cancelling) return CANCELLED;
  const { kind, resetsAt } = failure;
  if (kind === "sign_in") return failedWith(signInFailure(session, failure.message));
  const said = WAY_OUT[kind] ? `${failure.message.replace(/\.$/, "")}. ${WAY_OUT[kind]}` : failure.message;
  return {
    outcome: "failed",
    error: { reason: "turn.failed", message: `${session.name}'s turn failed: ${said}`, kind, resetsAt },
  };
}

export function outcomeOfEnding({ name, record }: Session, { why, outcome }: Ending): TurnOutcome {
  if (outcome === "cancelled" || (record.turn?.cancelling && outcome === "failed")) {
    return { ...CANCELLED, error: { reason: "turn.cancelled", message: `${name}'s turn was cancelled: ${why}.` } };
  }
  const what = outcome === "failed" ? "failed" : "has an unknown outcome and was not repeated";
  return {
    outcome,
    error: {
      reason: "turn.failed",
      message: `${name}'s turn ${what}: ${why}. Its next prompt resumes it.`,
      kind: "crashed",
    },
  };
}
