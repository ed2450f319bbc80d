/** Where time comes from. A test puts its own under `Symbol.for("acpmux.time")` before the daemon loads. */
export interface TimeSource {
  now(): number;
  /** Returns the function that cancels it. */
  schedule(ms: number, callback: () => void): () => void;
}

export interface Timer {
  cancel(): void;
}

const SYSTEM_TIME: TimeSource = {
  now: () => Date.now(),
  schedule(ms, callback) {
    const timeout = setTimeout(callback, ms);
    return () => clearTimeout(timeout);
  },
};
const source = (globalThis as Record<symbol, TimeSource | undefined>)[Symbol.for("acpmux.time")] ?? SYSTEM_TIME;

const SHORTEST_STEP_MS = 1000;
const STEPS = 10;
const LOOK_AT_DATE_MS = 60_000;

/** The daemon's one clock. */
export const clock = {
  now: (): number => source.now(),

  /**
   * Calls back once the machine has been awake for `ms`. Some systems count sleep towards a timer, which would end
   * every agent when a laptop is opened. So the wait is made in steps, and a sleep of any length costs only one.
   */
  after(ms: number, callback: () => void): Timer {
    let left = ms;
    return repeatUntil(callback, () => {
      const step = Math.min(left, Math.max(ms / STEPS, SHORTEST_STEP_MS));
      left -= step;
      return { step, isLast: left < 1 };
    });
  },

  /** Calls back at a time of day, whether or not the machine slept on the way there. */
  at(time: number, callback: () => void): Timer {
    return repeatUntil(callback, () => {
      const left = Math.max(0, time - source.now());
      return { step: Math.min(left, LOOK_AT_DATE_MS), isLast: left <= LOOK_AT_DATE_MS };
    });
  },
};

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => clock.after(ms, resolve));
}

/** The work's result, or undefined if that takes longer than `ms`. The work goes on. */
export function within<Result>(ms: number, work: Promise<Result>): Promise<Result | undefined> {
  return new Promise((resolve, reject) => {
    const timer = clock.after(ms, () => resolve(undefined));
    work.then(resolve, reject).finally(() => timer.cancel());
  });
}

function repeatUntil(callback: () => void, next: () => { step: number; isLast: boolean }): Timer {
  let cancel: () => void;
  const wait = () => {
    const { step, isLast } = next();
    cancel = source.schedule(step, isLast ? callback : wait);
  };
  wait();
  return { cancel: () => cancel() };
}
