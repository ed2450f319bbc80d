/** A backlog goes to one branch with no model in charge. Plain git and the tickets' own notes say what happened. */
import { expect, test } from "vitest";
import { DONE, openBacklog } from "../support/backlog.js";
import { refusal } from "../support/daemon.js";
import { commit, writeFiles } from "../support/git.js";
import { projectFile } from "../support/workshop.js";

test.each([{}, { sandbox: true, policy: undefined }])(
  "tickets land on the team's branch in order, and main stays (%o)",
  async (fields) => {
    const shop = await openBacklog({ unprivileged: Boolean(fields.sandbox) });
    const { ticket } = shop;
    const main = shop.git("rev-parse", "main");
    await shop.feed(
      [ticket("last", `test -e first.txt && touch last.txt; ${DONE}`, "first"), ticket("first"), ticket("other")],
      fields,
    );
    expect(await shop.row("last")).toMatchObject({ ticket: "waiting", live: false, paused: { reason: "after" } });
    expect((await shop.row("last")).worktree).toBeUndefined();
    expect(await shop.ended()).toEqual({ last: "landed", first: "landed", other: "landed" });
    expect([await shop.onTeamBranch(), shop.git("rev-parse", "main")]).toEqual([
      ["first.txt", "last.txt", "other.txt"],
      main,
    ]);
    expect([await shop.events("week", "agent_started"), await shop.pending()]).toEqual([[], []]);
    await shop.land("week");
    expect([shop.file("last.txt"), await shop.leftovers()]).toEqual(["", []]);

    await shop.feed(
      [ticket("first"), ticket("later", `test -e last.txt && touch later.txt; ${DONE}`, "first")],
      fields,
    );
    expect([(await shop.ended()).later, (await shop.onTeamBranch()).includes("later.txt")]).toEqual(["landed", true]);
  },
);

test("the ticket that most others wait on goes first, and a second feed repeats nothing", async () => {
  const shop = await openBacklog();
  const { ticket } = shop;
  const plan = [
    ticket("lone"),
    ticket("base", `${shop.held}; ${DONE}`),
    ticket("mid", undefined, "base"),
    ticket("top", undefined, "mid"),
  ];
  shop.hold();
  await shop.feed(plan, { parallel: 1 });
  await expect.poll(shop.began).toEqual(["base"]);
  const changed = [
    ticket("lone", `touch changed.txt; ${DONE}`),
    ticket("base", "touch never.txt"),
    ...plan.slice(2),
    ticket("new"),
  ];
  expect(await shop.feed(changed)).toMatchObject({ added: ["new"], updated: ["lone"] });
  await shop.person.call("_acpmux/remove", { sessionId: "mid" });
  expect(await shop.feed(changed)).toMatchObject({ added: [], updated: [] });
  shop.release();
  expect(await shop.ended()).toEqual({ lone: "landed", base: "landed", top: "blocked", new: "landed" });
  expect([shop.began(), await shop.onTeamBranch()]).toEqual([
    ["base", "lone", "new"],
    ["changed.txt", "new.txt"],
  ]);
});

test("a dry run on a team marks what the feed then does", async () => {
  const shop = await openBacklog();
  const { ticket } = shop;
  const later = (name, after = "a") => ticket(name, undefined, after);
  shop.hold();
  await shop.feed([
    ticket("a", shop.held),
    later("edited"),
    later("byhand"),
    later("same", "a, byhand"),
    later("gone"),
  ]);
  await expect.poll(shop.began).toEqual(["a"]);
  await shop.person.call("_acpmux/remove", { sessionId: "gone" });
  const plan = [
    ticket("a"),
    later("edited", "a, new"),
    "## [x] byhand: Done\n",
    later("same", "a, byhand"),
    later("gone"),
    later("new"),
  ];
  const { stdout } = await shop.cli(["backlog", "-", "-n", "week", "--dry-run"], {
    input: plan.join(""),
    cwd: shop.project,
  });
  expect(stdout).toMatch(/\na +left alone.*\nedited +updated.*\nsame +left alone.*\ngone +left alone.*\nnew +added/);
  expect(await shop.feed(plan)).toMatchObject({ added: ["new"], updated: ["edited"] });
  shop.release();
});

test("what fails goes back three times, silence is reminded once, and a prompt revives", async () => {
  const shop = await openBacklog({
    onNotice: { worker: `[ ! -e mendable ] || rm bad.txt mendable; [ -e silent ] || ${DONE}` },
  });
  const { ticket } = shop;
  await shop.feed([
    ticket("mends", `touch bad.txt mendable mends.txt; ${DONE}`),
    ticket("hopeless", `touch bad.txt; ${DONE}`),
    ticket("silent", "touch silent"),
    ticket("honest", "acpmux report --blocked 'No key.'"),
    ticket("waits", undefined, "hopeless"),
  ]);
  expect(await shop.ended()).toEqual({
    mends: "landed",
    hopeless: "blocked",
    silent: "blocked",
    honest: "blocked",
    waits: "waiting",
  });
  const turns = (names) => Promise.all(names.map(async (name) => (await shop.events(name, "turn_started")).length));
  expect(await turns(["mends", "hopeless", "silent", "honest", "week"])).toEqual([2, 4, 2, 1, 0]);
  await shop.sh("hopeless", `mv bad.txt good.txt; ${DONE}`);
  expect(await shop.ended()).toMatchObject({ hopeless: "landed", waits: "landed" });
});

test("`wait` on a ticket ends when one that it waits for through others is blocked, and names that", async () => {
  const shop = await openBacklog();
  const { ticket } = shop;
  shop.hold();
  await shop.feed([
    ticket("keys", `${shop.held}; acpmux report --blocked 'No key.'`),
    ticket("mid", undefined, "keys"),
    ticket("top", undefined, "mid"),
  ]);
  const waiting = shop.person.call("_acpmux/wait", { sessionIds: ["top"] });
  expect((await shop.person.call("_acpmux/wait", { sessionIds: ["top"], timeoutSeconds: 0.1 })).timedOut).toBe(true);
  shop.release();
  expect((await waiting).timedOut).toBe(false);
  const { code, stderr } = await shop.cli(["wait", "top"]);
  expect([code === 0, stderr]).toEqual([false, expect.stringContaining("stuck behind keys (blocked)")]);
});

test("work that weakens the check needs a reviewer or the person", async () => {
  const files = { "test/a.sh": "true\n" };
  const shop = await openBacklog({ files, onNotice: { judge: "acpmux report --approve Obsolete." } });
  const cheat = (name) => shop.ticket(name, `rm test/a.sh; ${DONE}`);
  await shop.feed([cheat("alone")]);
  await shop.feed([cheat("judged")], { name: "other", review: "judge" });
  await shop.ended("other");
  expect(await shop.ended()).toEqual({ alone: "blocked", judged: "landed" });
  expect((await shop.row("alone")).blockedBecause).toContain("test/a.sh");
  expect(await shop.sh("week", "acpmux land alone")).toContain("needs the person");
  await shop.land("alone");
  expect((await shop.states()).alone).toBe("landed");
});

test("a rejection goes back though the ticket has a newer sub-session, and no verdict does not", async () => {
  const shop = await openBacklog({
    onNotice: { worker: `acpmux run true; ${DONE}`, judge: "acpmux report --reject No.", mute: "true" },
  });
  await shop.feed([shop.ticket("rejected")], { review: "judge" });
  await shop.feed([shop.ticket("unjudged")], { name: "other", review: "mute" });
  await Promise.all([shop.ended(), shop.ended("other")]);
  expect((await shop.row("rejected")).blockedBecause).toContain("It was sent back 3 times");
  expect((await shop.row("unjudged")).blockedBecause).toMatch(/^unjudged's work has no verdict/);
});

test("the team takes in a target that has moved, unless that fails the check", async () => {
  const shop = await openBacklog();
  const { ticket } = shop;
  await shop.feed([ticket("a")]);
  await shop.ended();
  commit(shop.project, { "mine.txt": "" });
  await shop.feed([ticket("b", `test -e mine.txt && touch b.txt; ${DONE}`)]);
  await shop.ended();
  commit(shop.project, { "bad.txt": "" });
  await shop.feed([ticket("c")]);
  expect([await shop.ended(), await shop.onTeamBranch()]).toEqual([
    { a: "landed", b: "landed", c: "landed" },
    ["a.txt", "b.txt", "c.txt", "mine.txt"],
  ]);
  expect((await shop.cli(["digest"])).stdout).toContain("main was not taken in");
});

test("a merge that is open in the root's checkout is named as what blocks a ticket", async () => {
  const shop = await openBacklog();
  await shop.feed([shop.ticket("a", `echo team > a.txt; ${DONE}`)]);
  await shop.ended();
  commit(shop.project, { "a.txt": "mine\n" });
  expect((await shop.cli(["session", "sync", "week"])).stderr).toContain("The merge is left");
  await shop.feed([shop.ticket("b")]);
  expect((await shop.ended()).b).toBe("blocked");
  const { path } = (await shop.row("week")).worktree;
  expect((await shop.row("b")).blockedBecause).toContain(
    `in the middle of a merge, so nothing was landed. In ${path},`,
  );
  shop.git("-C", path, "merge", "--abort");
  await shop.land("b");
  expect([(await shop.states()).b, await shop.onTeamBranch()]).toEqual(["landed", ["a.txt", "b.txt"]]);
});

test("a killed daemon and a stop lose no ticket", async () => {
  const shop = await openBacklog({ onNotice: { worker: `touch a.txt; ${DONE}` } });
  const plan = [shop.ticket("a", `${shop.held}; touch a.txt; ${DONE}`), shop.ticket("b", undefined, "a")];
  shop.hold();
  await shop.feed(plan);
  await expect.poll(shop.began).toEqual(["a"]);
  await shop.kill();
  await shop.launch();
  await shop.person.call("_acpmux/stop", { sessionId: "week" });
  expect([await shop.ended(), (await refusal(shop.feed(plan))).reason]).toEqual([
    { a: "blocked", b: "blocked" },
    "session.stopped",
  ]);
  shop.release();
  await shop.feed(plan, { resume: true });
  expect([await shop.ended(), shop.began()]).toEqual([{ a: "landed", b: "landed" }, ["a", "b"]]);
});

test("a lead is woken only for what is blocked and at the end, and nothing lands by itself on the person's branch", async () => {
  const shop = await openBacklog({ onNotice: { worker: 'echo "$1"' } });
  const start = (name, more, script) => `acpmux new -d -n ${name} --land ${more} '${script}'`;
  await shop.worker("inplace", "true", { policy: "approve-all" });
  expect(await shop.sh("inplace", start("no", "", "true"))).toContain("never on the person's branch");
  const script = [start("a", "", `touch a.txt; ${DONE}`), start("b", "--after a", `touch b.txt; ${DONE}`)].join("; ");
  await shop.worker("lead", script, { harness: "worker", worktree: true, policy: "approve-all" });
  expect(await shop.ended("lead")).toEqual({ a: "landed", b: "landed" });
  await expect.poll(async () => (await shop.events("lead", "turn_result")).length).toBe(2);
  expect((await shop.person.call("_acpmux/last", { sessionId: "lead" })).text).toContain(
    "landed, and no other ticket can go on",
  );
  expect(await shop.onTeamBranch("lead")).toEqual(["a.txt", "b.txt"]);
});

test("a plan that cannot be ordered starts nothing", async () => {
  const shop = await openBacklog();
  const input = shop.ticket("a", "true", "b") + shop.ticket("b", "true", "a");
  const { code, stderr } = await shop.cli(["backlog", "-"], { input, cwd: shop.project });
  expect([code === 0, /line \d+/.test(stderr), await shop.names()]).toEqual([false, true, []]);
});

test("a later feed drops what is ticked, names what it cannot change, and refuses to seem narrower", async () => {
  const shop = await openBacklog();
  const { ticket } = shop;
  shop.hold();
  await shop.feed([
    ticket("a", `${shop.held}; ${DONE}`),
    ticket("byhand", undefined, "a"),
    ticket("next", undefined, "byhand"),
    ticket("gone", undefined, "a"),
  ]);
  await expect.poll(shop.began).toContain("a");
  const later = [ticket("a", "true"), "## [x] byhand: Done\n", ticket("next", undefined, "byhand")];
  expect((await refusal(shop.feed(later, { policy: "ask" }))).message).toContain("runs under approve-all");
  expect((await shop.feed(later)).warnings).toEqual([
    expect.stringContaining("still to run: gone"),
    expect.stringContaining("not run: a"),
  ]);
  shop.release();
  expect(await shop.ended()).toEqual({ a: "landed", next: "landed", gone: "landed" });
});

test("`resume` runs a failed setup again, and `wait` says that nothing had landed", async () => {
  const shop = await openBacklog({ files: projectFile({ setup: 'test -e "$HOME/online"' }) });
  const plan = [shop.ticket("a"), shop.ticket("b", undefined, "a")];
  await shop.feed(plan);
  const waited = await shop.cli(["wait", "week"]);
  expect([waited.code === 0, waited.stderr]).toEqual([false, expect.stringContaining("0 of 2 landed, 1 blocked")]);
  writeFiles(shop.env.HOME, { online: "" });
  await shop.feed(plan, { resume: true });
  expect([await shop.ended(), (await shop.events("a", "chore")).at(-1).status]).toEqual([
    { a: "landed", b: "landed" },
    "passed",
  ]);
});

test("a ticket has landed though the daemon is killed once its worktree has gone", async () => {
  const shop = await openBacklog({ unprivileged: true });
  // The land ends by deleting the sandbox's caches, and the kill is to come meanwhile.
  const fillCache = "(mkdir -p ~/.cache && cd ~/.cache && seq 20000 | xargs touch)";
  const plan = [shop.ticket("a", `${fillCache}; touch a.txt; ${DONE}`), shop.ticket("b", undefined, "a")];
  await shop.feed(plan, { sandbox: true, policy: undefined });
  await shop.rowWhen("a", (row) => /checking|landed/.test(row.ticket) && !row.worktree);
  await shop.kill();
  await shop.launch();
  expect([await shop.ended(), await shop.onTeamBranch()]).toEqual([{ a: "landed", b: "landed" }, ["a.txt", "b.txt"]]);
});
