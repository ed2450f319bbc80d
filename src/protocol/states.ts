import type { SessionState } from "./rows.js";

/** Whether a session in that state will go on by itself. */
export function isBusy(state: SessionState): boolean {
  return state === "starting" || state === "queued" || state === "working";
}

/** Whether it has work that is not over, and so something to cancel. */
export function isOccupied(state: SessionState): boolean {
  return isBusy(state) || state === "input";
}

/** Whether it only waits for its next prompt. */
export function isResting(state: SessionState): boolean {
  return state === "idle" || state === "failed";
}
