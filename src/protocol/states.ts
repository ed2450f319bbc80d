import type { SessionState, TurnResult } from "./rows.js";

/** Whether a session in that state will go on by itself. */
export function isBusy(state: SessionState): boolean {
  return state === "starting" || state === "queued" || state === "working";
}

/** Whether a session has work that is not over, and so something to cancel. */
export function isOccupied(state: SessionState): boolean {
  return isBusy(state) || state === "input";
}

/** Whether a session only waits for its next prompt. */
export function isResting(state: SessionState): boolean {
  return state === "idle" || state === "failed";
}

export function hasFailed({ outcome }: Pick<TurnResult, "outcome">): boolean {
  return outcome === "failed" || outcome === "outcome_unknown";
}

const EARLY_STOPS = new Map([
  ["refusal", "refused"],
  ["max_tokens", "cut off"],
  ["max_turn_requests", "cut off"],
] as const);

/** How a turn that completed fell short of its work, if it did. */
export function shortfallOf(
  result: Pick<TurnResult, "stopReason"> | null | undefined,
): "refused" | "cut off" | undefined {
  return [...EARLY_STOPS].find(([stopReason]) => stopReason === result?.stopReason)?.[1];
}
