/** Merging a target into a checkout, judged by plain git in that checkout. */
import { describe, expect, test } from "vitest";
import { BIN, reasonOf, refusal } from "../support/daemon.js";
import { commit } from "../support/git.js";
import { openWorkshop } from "../support/workshop.js";
import { KINDS, openShaped } from "./support/shaped-workshop.js";

const sync = (shop, sessionId = "api") => shop.person.call("_acpmux/sync", { sessionId });
const changed = async (shop) => (await shop.diff()).files.map(({ path }) => path);
const moveMain = (shop, script) => shop.inProject(`${script}; git add -A; git commit -qm Moved`);
const ENDS = "head -1 src/edit; tail -1 src/edit";

describe.each(Object.keys(KINDS))("in a %s", (kind) => {
  test("uncommitted work stays uncommitted, in a file that the target changed too, and the diff is its own", async () => {
    const shop = await openShaped();
    await shop.start(
      kind,
      "echo c >src/c; git add -A; git commit -qm Own; echo s >src/s; git add src/s; echo u >src/u",
    );
    moveMain(shop, "echo new >src/new");
    expect((await shop.cli(["session", "sync", "api"])).stdout).toMatch(
      /^Merged main \(\w+\) into api's checkout: 1 file/,
    );
    expect(await shop.work("git status --porcelain; cat src/new")).toBe("A  src/s\n?? src/u\nnew");
    expect(await sync(shop)).toMatchObject({ upToDate: true, commit: shop.git("rev-parse", "main") });

    moveMain(shop, "sed -i 1s/.*/theirs/ src/edit");
    await shop.work("sed -i '$s/.*/mine/' src/edit; acpmux session sync");
    expect(await shop.work(`${ENDS}; git diff --name-only HEAD; git merge-base --is-ancestor main HEAD`)).toBe(
      "theirs\nmine\nsrc/edit\nsrc/s\nsrc/u",
    );
    expect(await changed(shop)).toEqual(["src/c", "src/edit", "src/s", "src/u"]);
    expect(await shop.land("api")).toMatchObject({ files: 4 });
    expect(await shop.leftovers()).toEqual([]);
  });

  test("a conflict is left to resolve, shows in the row until it is, and can be aborted with nothing lost", async () => {
    const shop = await openShaped();
    await shop.start(kind, "sed -i 1s/.*/mine/ src/edit; echo u >src/u");
    moveMain(shop, "sed -i 1s/.*/theirs/ src/edit; echo new >src/new");
    expect(await refusal(sync(shop))).toMatchObject({
      reason: "sync.conflict",
      message: expect.stringMatching(/conflicts with main in src\/edit.*committed first/),
    });
    expect((await shop.row("api")).conflicts).toEqual(["main"]);
    expect([await reasonOf(sync(shop)), await reasonOf(shop.land("api"))]).toEqual(["sync.conflict", "land.conflict"]);
    expect(await shop.work("git merge --abort; head -1 src/edit; cat src/u")).toBe("mine\nu");

    expect(await shop.sh("api", "acpmux session sync 2>/dev/null; echo $?; git diff --name-only --diff-filter=U")).toBe(
      "1\nsrc/edit",
    );
    await shop.work("git checkout -q --ours src/edit; git commit -qam Resolved");
    await shop.rowWhen("api", ({ conflicts }) => !conflicts);
    expect(await changed(shop)).toEqual(["src/edit", "src/u"]);
  });

  test("looking at a conflict never writes the worker's index, whose lock would fail the agent's own git", async () => {
    const shop = await openShaped();
    const checkout = await shop.start(kind, "sed -i 1s/.*/mine/ src/edit");
    moveMain(shop, "sed -i 1s/.*/theirs/ src/edit");
    expect(await reasonOf(sync(shop))).toBe("sync.conflict");
    const stateOfIndex = () => shop.run(checkout, "stat -c '%i %y' \"$(git rev-parse --git-path index)\"");
    const before = stateOfIndex();
    // A file with a new time and the same text is what makes git want to refresh the index.
    shop.run(checkout, "touch -d yesterday last.txt");
    await shop.diff();
    expect([await reasonOf(sync(shop)), await reasonOf(shop.land("api"))]).toEqual(["sync.conflict", "land.conflict"]);
    expect(stateOfIndex()).toBe(before);
  });

  test("submodules and a sparse, partial checkout follow", async () => {
    const shop = await openShaped("blobless", ["submodule", "filter", "sha256"]);
    await shop.start(kind, "echo mine >vault/new.rot");
    const moves = "git -C lib checkout -q v2; echo 2 >wanted-version; echo far >far/new; echo theirs >vault/theirs.rot";
    shop.run(shop.folder("origin"), `${moves}; git add -A; git commit -qm Moved`);
    shop.inProject("git fetch -q; git merge -q origin/main; git submodule update -q");
    expect(await sync(shop)).not.toHaveProperty("warnings");
    expect(
      await shop.work("git fetch -q; cat lib/version vault/theirs.rot; test ! -e far; git status --porcelain"),
    ).toBe("2\ntheirs\n?? vault/new.rot");
    expect(await changed(shop)).toEqual(["vault/new.rot"]);
  });
});

test("what no snapshot holds is never overwritten, and commits that the target dropped do not come back", async () => {
  const shop = await openShaped();
  await shop.start("worktree", "echo mine >notes.log; echo staged >>src/edit; git add -u; echo later >>src/edit");
  moveMain(shop, "echo theirs >notes.log; git add -f notes.log; sed -i 1s/.*/theirs/ src/edit");
  expect((await refusal(sync(shop))).message).toContain("git ignores (notes.log)");
  expect(await shop.work("cat notes.log; rm notes.log")).toBe("mine");
  expect((await refusal(sync(shop))).message).toContain("staged one version of src/edit");
  await shop.work("git commit -qam Own");
  shop.inProject("git reset -q --hard HEAD~2");
  moveMain(shop, "echo new >src/new");
  await sync(shop);
  expect(await changed(shop)).toEqual(["src/edit"]);
  await shop.land("api");
  expect([shop.file("last.txt"), shop.git("log", "--format=%s")]).toEqual([
    undefined,
    expect.not.stringMatching(/Last/),
  ]);
});

test("nobody syncs under a turn or a land, and a session's sync is judged as its own command", async () => {
  const shop = await openShaped();
  await shop.start("worktree", "echo a >a");
  moveMain(shop, "echo new >src/new");
  await shop.person.call("_acpmux/send", { sessionId: "api", prompt: "exec sleep 1000" });
  expect(await reasonOf(sync(shop))).toBe("session.busy");
  await shop.person.call("_acpmux/stop", { sessionId: "api" });
  let during = "";
  await shop.landWhile(
    () => {
      during = shop.attempt(shop.project, `"${process.execPath}" "${BIN}" session sync api`).stderr;
    },
    { keep: true },
  );
  expect(during).toContain("api is being landed");

  await shop.worker("asks");
  await shop.person.call("_acpmux/set_policy", { sessionId: "asks", policy: "ask" });
  moveMain(shop, "echo secret >src/secret");
  expect(await shop.sh("asks", "acpmux session sync api")).toContain("is not a sub-session of asks");
  const said = shop.sh("asks", "acpmux session sync; ls src/secret");
  const request = await shop.promptOf("asks");
  expect(request.command).toBe("acpmux session sync asks");
  await shop.respond(shop.person, request, { optionId: "reject" });
  expect(await said).toMatch(/was denied.*\n.*No such file/);
  await shop.person.call("_acpmux/set_rules", { sessionId: "api", rules: { autoDeny: ["edit:src/secret"] } });
  expect(await shop.sh("api", "acpmux session sync; ls src/secret")).toMatch(/was denied.*\n.*No such file/);
});

describe("a row", () => {
  const open = () => openWorkshop({ files: { a: "a\n" } });

  test("follows a plain commit on its target: in a watch, at the next read, and over a restart", async () => {
    const shop = await open();
    await shop.worker("api", "echo mine >a");
    await shop.rowWhen("api", ({ changes }) => changes.files);
    const watcher = await shop.connect();
    const told = new Promise((resolve) =>
      watcher.watch({}, ({ sessions }) => sessions[0]?.conflicts && resolve(sessions[0].conflicts)),
    );
    shop.git("pack-refs", "--all");
    commit(shop.project, { a: "theirs\n" });
    expect(await told).toEqual(["main"]);
    expect(await reasonOf(shop.land("api"))).toBe("land.conflict");
    commit(shop.project, { a: "a\n" });
    const mended = await shop.row("api");
    expect([mended.conflicts, mended.landFailure]).toEqual([undefined, undefined]);
    await shop.kill();
    commit(shop.project, { a: "theirs again\n" });
    await shop.launch();
    expect((await shop.cli(["ls"])).stdout).toContain("conflicts with main");
  });

  test.each(["--no-ff", "--squash"])(
    "does not count work that was merged with %s, until there is more",
    async (how) => {
      const shop = await open();
      const { worktree } = await shop.worker("api", "echo mine >a; git commit -qam Own");
      await shop.rowWhen("api", ({ changes }) => changes.files);
      shop.git("merge", "--no-commit", how, worktree.branch);
      commit(shop.project, {});
      expect((await shop.row("api")).changes.files).toBe(0);
      commit(shop.project, { a: "changed again\n" });
      const { changes, conflicts } = await shop.row("api");
      expect([changes.files, conflicts]).toEqual([0, undefined]);
      await shop.sh("api", "echo more >b");
      await shop.rowWhen("api", ({ changes }) => changes.files);
    },
  );
});
