/** What a lead does with its workers' branches: fetching them, starting a reviewer on one, and discarding one. */
import { expect, test } from "vitest";
import { reasonOf } from "../support/daemon.js";
import { commit } from "../support/git.js";
import { startRig } from "../support/rig.js";
import { toolsOf } from "../support/tools.js";
import { openWorkshop } from "../support/workshop.js";

const SANDBOX = { sandbox: true };
const FETCHED = "git fetch -q; git for-each-ref --format='%(refname:lstrip=3)' refs/remotes";

test("a sandboxed team fetches its own branches and its target, reviews one, and discards another", async () => {
  const shop = await openWorkshop({ unprivileged: true });
  const other = await shop.worker("other", "echo o >o; git add -A; git commit -qm o", SANDBOX);
  const lead = await shop.worker("lead", "acpmux new -n kid --worktree; acpmux new -n loser --worktree", SANDBOX);
  const [kid, loser] = [(await shop.row("kid")).worktree.branch, (await shop.row("loser")).worktree.branch];
  await shop.sh("kid", "echo 'echo ran' >run; git add -A; git commit -qm Run; echo later >later");
  await shop.sh("loser", "echo l >l; git add -A; git commit -qm l; echo m >m");
  commit(shop.project, { now: "now\n" });
  shop.git("branch", "private");
  expect((await shop.sh("lead", FETCHED)).split("\n")).toEqual([kid, lead.worktree.branch, loser, "main"]);
  const tryIt = `git worktree add -q --detach /tmp/try team/${kid}; sh /tmp/try/run; git show team/main:now`;
  expect(await shop.sh("lead", tryIt)).toBe("ran\nnow");
  expect(await shop.sh("lead", "git push team HEAD")).toContain("only fetched");
  expect(await shop.sh("lead", `acpmux new --base ${other.worktree.branch}`)).toContain("there is no commit or branch");
  expect(await shop.sh("lead", "acpmux session rm other --force")).toContain('no session "other"');

  await shop.sh("lead", `acpmux new -n reviewer --worktree --base ${kid}`);
  expect((await shop.events("reviewer", "warning")).at(-1).text).toContain(`not yet committed on ${kid}: later`);
  expect(await shop.sh("reviewer", "sh run; git fetch -q; git show team/main:now; echo t >test")).toBe("ran\nnow");
  expect((await shop.person.call("_acpmux/diff", { sessionId: "reviewer" })).files).toMatchObject([{ path: "test" }]);
  expect(await shop.sh("lead", "acpmux session rm kid --force")).toContain("in use by reviewer");
  expect(await shop.sh("reviewer", "acpmux session rm loser --force")).toContain("not a sub-session of reviewer");
  expect(await shop.sh("lead", "acpmux land reviewer")).toContain(`on ${kid}`);

  expect(await shop.sh("lead", "acpmux session rm loser --force")).toBe("Removed loser.");
  expect((await shop.leftovers()).filter((each) => each.includes("loser"))).toEqual([]);
  expect(await shop.sh("lead", FETCHED)).not.toContain("loser");

  expect(await shop.sh("lead", "acpmux session sync; acpmux session sync kid; acpmux land kid")).toContain("3 files");
  await shop.land("lead");
  expect(["run", "test", "later", "l"].map((path) => shop.file(path))).toEqual([
    "echo ran\n",
    "t\n",
    "later\n",
    undefined,
  ]);
});

test("a worktree that the person has locked is not a lead's to delete", async () => {
  const shop = await openWorkshop();
  await shop.worker("lead", "acpmux run -n kid --worktree 'echo a >a'");
  const { path } = (await shop.row("kid")).worktree;
  shop.git("worktree", "lock", path);
  expect(await shop.sh("lead", `acpmux session rm kid --force; cat ${path}/a`)).toMatch(/locked worktree.*\na$/s);
});

test("stop_session discards what is the team's own, with the person's leave if it must, and the cost stays", async () => {
  const rig = await startRig();
  const lead = await (await rig.start("lead", { prompt: "hold" })).prompted();
  const { call } = await toolsOf(lead);
  const discard = (sessionId) => call("stop_session", { sessionId, discard: true });
  await (await rig.child(lead, "loser")).spend(600);
  const discarding = discard("loser");
  const request = await rig.promptOf("lead");
  expect(request.command).toBe("acpmux session rm loser --force");
  await rig.respond(rig.person, request, { optionId: "allow" });
  expect(await discarding).toMatchObject({ state: "stopped", kept: [] });
  expect([await rig.names(), (await rig.row("lead")).treeUsage.totalTokens]).toEqual([["lead"], 600]);

  const host = await rig.child(lead, "host");
  const { taskId } = await rig.as(host).call("_acpmux/subsession/suggest", { title: "More", prompt: "hold" });
  await rig.person.call("_acpmux/task_accept", { taskId });
  expect((await discard("host")).error.reason).toBe("subsessions.person_started");
  await rig.child(lead, "kept");
  await rig.person.call("_acpmux/stop", { sessionId: "kept" });
  expect((await discard("kept")).error.reason).toBe("permission.person_required");
  expect(await reasonOf(rig.as(lead).call("_acpmux/remove", { sessionId: "lead" }))).toBe("subsessions.not_family");
  expect((await rig.names()).length).toBe(4);
});
