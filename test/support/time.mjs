// Loaded into a daemon with `--import`. Its clock then runs as usual, but also jumps when the test says so.
let offset = 0;
const timers = new Set();
const now = () => Date.now() + offset;

function arm(timer) {
  clearTimeout(timer.timeout);
  timer.timeout = setTimeout(() => fire(timer), timer.due - now());
}

function fire(timer) {
  clearTimeout(timer.timeout);
  timers.delete(timer);
  timer.callback();
}

globalThis[Symbol.for("acpmux.time")] = {
  now,
  schedule(ms, callback) {
    const timer = { due: now() + ms, callback };
    timers.add(timer);
    arm(timer);
    return () => {
      clearTimeout(timer.timeout);
      timers.delete(timer);
    };
  },
};

/** Awake, each timer fires at its own moment. Asleep, all that are due fire when the sleep is over. */
process.on("message", async ({ ms, asleep }) => {
  const end = now() + ms;
  if (asleep) offset += ms;
  for (;;) {
    const [next] = [...timers].filter(({ due }) => due <= end).sort((first, second) => first.due - second.due);
    if (!next) break;
    offset += Math.max(0, next.due - now());
    fire(next);
    await new Promise(setImmediate);
  }
  offset += Math.max(0, end - now());
  for (const timer of timers) arm(timer);
  process.send("passed");
});
