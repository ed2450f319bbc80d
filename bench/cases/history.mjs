import assert from "node:assert/strict";
import { addHistory } from "../../test/support/history.mjs";
import { Acpmux } from "../contenders.mjs";
import { medians, timed } from "../measure.mjs";
import { atMost } from "../report.mjs";

const EVENTS_EACH = 500;

async function withHistory(sessions) {
  const acpmux = await new Acpmux().launch();
  await acpmux.cli("run", "hello");
  await acpmux.stop();
  addHistory(acpmux.home, {
    sessions,
    eventsOf: () => EVENTS_EACH,
    parentOf: (number) => (number % 10 ? number - (number % 10) : undefined),
  });
  return acpmux;
}

export async function history() {
  const [large, middle, small] = [await withHistory(10_000), await withHistory(1000), await withHistory(100)];
  const starting = (acpmux) => async () => {
    const time = await timed(() => acpmux.spawn());
    await acpmux.stop();
    return time;
  };
  const [slow, quick] = await medians(11, [large, small].map(starting));
  atMost(2, "Daemon start with 10,000 sessions and 5 million events", slow, "100 sessions", quick);

  for (const acpmux of [large, middle, small]) await acpmux.launch();
  let opened = 0;
  const paging = (acpmux, sessions) => () =>
    timed(async () => {
      const { events } = await acpmux.call("_acpmux/events", { sessionId: `old-${(++opened * 7919) % sessions}` });
      assert.equal(events.length, EVENTS_EACH);
    });
  const [far, near] = await medians(101, [paging(large, 10_000), paging(small, 100)]);
  atMost(2, "Opening a session's newest page there", far, "100 sessions", near);

  // The first search indexes the history, which was written behind the daemon's back.
  const tenfold = {
    "Searching them for a rare word": (acpmux) =>
      acpmux.call("_acpmux/search", { query: "session77" }).then(({ hits }) => assert(hits.length)),
    "Searching for words that are everywhere, but never together": (acpmux) =>
      acpmux.call("_acpmux/search", { query: "reply step" }),
    "`acpmux ls` of them": (acpmux) => acpmux.cli("ls"),
  };
  for (const [work, job] of Object.entries(tenfold)) {
    const [many, fewer] = await medians(
      11,
      [large, middle].map((acpmux) => () => timed(() => job(acpmux))),
    );
    atMost(10, work, many, "1,000 sessions", fewer);
  }
}
