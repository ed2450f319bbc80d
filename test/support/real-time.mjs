// The only way for a test to let real time pass. It is for tests whose subject is time: the pace of a stand-in agent, of
// faults or of a person's hand. A test that needs something to have happened waits for that thing instead.
import { setTimeout } from "node:timers/promises";

export const letPass = (ms) => setTimeout(ms);

/** Calls `act` at that pace until `promise` settles, and settles as it does. */
export function repeatUntil(promise, ms, act) {
  const timer = setInterval(act, ms);
  return promise.finally(() => clearInterval(timer));
}

/** Whether `promise` is still pending after that long, for a test that reports what hung. */
export function outlasts(promise, ms) {
  return Promise.race([promise.then(() => false), setTimeout(ms, true, { ref: false })]);
}
