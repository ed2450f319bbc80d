/** A backlog grows while its daemon is killed. The tickets' own notes and plain git say what happened. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { DONE, openBacklog } from "../support/backlog.js";
import { commit } from "../support/git.js";
import { letPass, outlasts } from "../support/real-time.mjs";

const KILLS = Number(process.env.CHAOS_BACKLOG_KILLS ?? 5);
const seed = Number(process.env.CHAOS_SEED ?? 1);
/** Sandboxes take twice as long, so the short form leaves them out. */
const PLACES = process.env.CHAOS_BACKLOG_KILLS ? ["worktrees", "sandboxes"] : ["worktrees"];
const TICKETS_A_FEED = 2;
const PATIENCE_MS = 120_000;
const REPORT = `until ${DONE}; do sleep 0.2; done`;

const rowShows = (holds) => (shop) => shop.when(({ sessions }) => sessions.some(holds));

/** A land has its checkout to remove and its outcome to record after this, and no row shows it. */
async function branchMovesInLand(shop) {
  await rowShows((row) => row.ticket === "checking")(shop);
  const ref = join(shop.project, ".git/refs/heads", (await shop.row("week")).worktree.branch);
  const tip = () => readFileSync(ref, "utf8");
  await expect.poll(tip, { interval: 5, timeout: PATIENCE_MS }).not.toBe(tip());
}

/** A kill comes at most `withinMs` after its moment has `begun`. */
const MOMENTS = [
  { name: "feed", withinMs: 40, begun: async () => {} },
  { name: "checkout", withinMs: 100, begun: rowShows((row) => row.ticket === "working" && !row.worktree) },
  { name: "land", withinMs: 700, begun: rowShows((row) => row.ticket === "checking") },
  { name: "intake", withinMs: 500, begun: rowShows((row) => row.activity === "taking in its target") },
  { name: "end of a land", withinMs: 200, begun: branchMovesInLand },
];

const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { seed, numRuns, unbiased: true });

/** Each ticket waits for up to two of the five before it, and every third fails its check once. */
function seededPlan() {
  return sample(fc.uniqueArray(fc.integer({ min: 1, max: 5 }), { maxLength: 2 }), KILLS * TICKETS_A_FEED).map(
    (distances, index) => ({
      name: `t${index}`,
      round: Math.floor(index / TICKETS_A_FEED),
      after: distances.filter((distance) => distance <= index).map((distance) => `t${index - distance}`),
      failsOnce: (index + seed) % 3 === 0,
    }),
  );
}

test.each(PLACES)(
  `a backlog in %s has no ticket lost, run twice or begun early over ${KILLS} kills of the daemon`,
  { timeout: 240_000 + KILLS * 15_000 },
  async (place) => {
    const shop = await openBacklog({
      check: "sleep 0.1; ! ls *.bad",
      onNotice: { worker: `cat *.bad >> "$(cat notes-folder)/returned"; rm -f *.bad; ${REPORT}` },
    });
    const notes = shop.folder("notes");
    const noted = (file) => (existsSync(join(notes, file)) ? readFileSync(join(notes, file), "utf8").match(/.+/g) : []);
    const level = place === "sandboxes" ? { sandbox: { write: [notes] }, policy: undefined } : {};
    const plan = seededPlan();
    const textOf = ({ name, round, after, failsOnce }) =>
      shop.ticket(
        name,
        [
          `echo ${name} >> ${notes}/began`,
          ...[...after.map((each) => `${each}.txt`), `main${round}.md`].map(
            (file) => `test -e ${file} || echo ${name} without ${file} >> ${notes}/early`,
          ),
          `echo ${name} >> ${name}.txt`,
          ...(failsOnce ? [`echo ${name} > ${name}.bad`] : []),
          REPORT,
        ].join("; "),
        after.join(", "),
      );
    // Newest first, so that a feed that is cut short leaves tickets that wait for some that do not exist yet.
    const feed = (upTo) =>
      shop.feed(
        plan
          .filter(({ round }) => round <= upTo)
          .map(textOf)
          .reverse(),
        { parallel: 3, ...level },
      );

    const missed = [];
    let main = commit(shop.project, { "notes-folder": notes });
    for (const [round, percent] of sample(fc.nat(100), KILLS).entries()) {
      const { name, withinMs, begun } = MOMENTS[round % MOMENTS.length];
      main = commit(shop.project, { [`main${round}.md`]: "" });
      const moment = begun(shop);
      const fed = feed(round).catch((error) => error);
      if (await outlasts(moment, PATIENCE_MS)) missed.push(`${name} in round ${round}`);
      await letPass((withinMs * percent) / 100);
      await shop.kill();
      await fed;
      await shop.launch();
      if (missed.length > 0) break;
      await feed(round);
    }
    const isHung = await outlasts(shop.ended(), PATIENCE_MS + KILLS * 5000);

    const rows = (await shop.person.call("_acpmux/sessions", {})).sessions;
    const { branch } = (await shop.row("week")).worktree;
    const names = plan.map(({ name }) => name);
    expect({
      isHung,
      missed,
      unlanded: rows
        .filter(({ ticket }) => ticket && ticket !== "landed")
        .map(({ name, ticket, paused, blockedBecause }) => ({ name, ticket, paused, blockedBecause })),
      sessions: rows.map(({ name }) => name).sort(),
      began: noted("began").sort(),
      early: noted("early"),
      returned: noted("returned").sort(),
      warnings: (await shop.events("week", "warning")).filter(({ text }) => text.includes("not taken in")),
      main: shop.git("rev-parse", "main"),
    }).toEqual({
      isHung: false,
      missed: [],
      unlanded: [],
      sessions: [...names, "week"].sort(),
      began: names.toSorted(),
      early: [],
      returned: plan.flatMap(({ name, failsOnce }) => (failsOnce ? name : [])).sort(),
      warnings: [],
      main,
    });
    expect(await feed(KILLS)).toMatchObject({ added: [], updated: [] });
    expect(shop.git("merge-base", "main", branch)).toBe(main);

    await shop.land("week");
    expect(shop.git("grep", "", "main", "--", "*.txt", "*.bad").split("\n").sort()).toEqual(
      names.map((name) => `main:${name}.txt:${name}`).sort(),
    );
    expect([shop.git("status", "--porcelain"), await shop.leftovers()]).toEqual(["", []]);
  },
);
