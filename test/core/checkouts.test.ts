import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { reasonOf } from "../support/daemon.js";
import { commit, initRepository, writeFiles } from "../support/git.js";
import { openWorkshop, projectFile } from "../support/workshop.js";

const remove = (shop, sessionId, force?) => shop.person.call("_acpmux/remove", { sessionId, force });

describe("a new worktree", () => {
  test("has its included files, its submodules and its setup before the first prompt, and none of that keeps it", async () => {
    const files = {
      ".gitignore": ".env\n.other\nbuilt/\n",
      ".worktreeinclude": "\ufeff.env\r\n",
      ...projectFile({ setup: "mkdir built; echo x > built/a; echo y > lock; echo installed" }),
    };
    const shop = await openWorkshop({ files });
    shop.git(
      "submodule",
      "add",
      "-q",
      initRepository(shop.folder("library"), { "lib.txt": "library\n" }),
      "vendor/library",
    );
    commit(shop.project, { ".env": "KEY=1\n", ".other": "no\n" });
    const ran = await shop.cli([
      "run",
      "-n",
      "api",
      "--worktree",
      "--policy",
      "approve-all",
      "cat .env built/a vendor/library/lib.txt; ls .other",
    ]);
    expect(ran.stdout).toMatch(/^KEY=1\nx\nlibrary\nls: .*No such file/);
    expect(ran.stderr).toMatch(/Setup passed.*\n\s+installed/);
    expect((await shop.person.call("_acpmux/diff", { sessionId: "api" })).files).toEqual([]);
    expect((await remove(shop, "api")).kept).toEqual([]);
    expect(await shop.leftovers()).toEqual([]);
  });

  test("asks before a setup that the session could not run, over a restart too, and goes on without a denied one", async () => {
    const shop = await openWorkshop({ files: projectFile({ setup: "touch ready" }) });
    for (const name of ["allowed", "denied"])
      await shop.person.call("_acpmux/start", { name, cwd: shop.project, worktree: true, prompt: "ls" });
    const asked = await shop.promptOf("allowed");
    expect(asked).toMatchObject({ kind: "permission", command: "touch ready" });
    await shop.kill();
    await shop.launch();
    expect(await shop.pending()).toHaveLength(2);
    await shop.respond(shop.person, asked, { optionId: "allow" });
    await shop.respond(shop.person, await shop.promptOf("denied"));
    expect(await shop.sh("allowed", "ls")).toBe("ready");
    expect(await shop.sh("denied", "ls; echo none")).toBe("none");
  });

  test.each([
    ["echo no network; exit 3", /no network\nIt ended with exit code 3/],
    ["sleep 300", /did not finish in 0.3 s/],
  ])("fails the first prompt when its setup is `%s`", async (setup, message) => {
    const shop = await openWorkshop({ files: projectFile({ setup }), config: { timeouts: { setupSeconds: 0.3 } } });
    const ran = await shop.cli(["run", "-n", "api", "--worktree", "--policy", "approve-all", "--json", "echo ran"]);
    expect(JSON.parse(ran.stderr).error).toMatchObject({
      reason: "setup.failed",
      message: expect.stringMatching(message),
    });
    expect(await shop.sh("api", "echo ran")).toBe("ran");
  });

  test("begins at --base and lands there, beside a branch named acpmux", async () => {
    const shop = await openWorkshop();
    shop.git("branch", "acpmux");
    shop.git("branch", "release");
    commit(shop.project, { "later.txt": "later\n" });
    expect((await shop.cli(["run", "-n", "fix", "--base", "release", "ls; echo fix > fix.txt"])).stdout).toBe(
      "README.md\n",
    );
    expect(await shop.land("fix")).toMatchObject({ target: "release", files: 1 });
    expect([shop.git("show", "release:fix.txt"), shop.file("fix.txt")]).toEqual(["fix", undefined]);
  });

  test("runs git's filters from the starter's PATH, and leaves nothing when one fails", async () => {
    const shop = await openWorkshop({ files: { "big.bin": "pointer\n", ".gitattributes": "*.bin filter=big\n" } });
    shop.git("config", "filter.big.smudge", "fetch-big");
    shop.git("config", "filter.big.clean", "cat");
    shop.git("config", "filter.big.required", "true");
    const failed = await shop.cli(["new", "--worktree"]);
    expect(failed.stderr).toMatch(/fetch-big.*smudge filter big failed/);
    expect([await shop.names(), await shop.leftovers()]).toEqual([[], []]);
    writeFileSync(join(shop.folder("tools"), "fetch-big"), "#!/bin/sh\ncat >/dev/null; echo contents", { mode: 0o755 });
    const env = { PATH: `${shop.folder("tools")}:${shop.env.PATH}` };
    expect((await shop.cli(["run", "--worktree", "cat big.bin"], { env })).stdout).toBe("contents\n");
  });

  test.each([
    ['{"chek": "x"}', /Did you mean "check"/],
    ["{setup: 1}", /\.acpmux\.json, line 1/],
  ])("is refused for the project file %s", async (text, message) => {
    const shop = await openWorkshop({ files: { ".acpmux.json": text } });
    expect((await shop.cli(["new", "--worktree"])).stderr).toMatch(message);
    expect(await shop.leftovers()).toEqual([]);
  });
});

describe("review", () => {
  test("a diff has committed, uncommitted and untracked work, and git applies it", async () => {
    const long = "a line\n".repeat(20);
    const shop = await openWorkshop({ files: { "old.txt": long, "gone.txt": "x\n", "kept.txt": "one\n" } });
    await shop.worker(
      "api",
      "git mv old.txt 'né w.txt'; git commit -qm move; rm gone.txt; echo two >> kept.txt; echo {} > package.json",
    );
    commit(shop.project, { "elsewhere.txt": "not the worker's\n" });
    const { files } = await shop.person.call("_acpmux/diff", { sessionId: "api" });
    expect(files).toEqual([
      { path: "gone.txt", status: "deleted", added: 0, removed: 1 },
      { path: "kept.txt", status: "modified", added: 1, removed: 0 },
      { path: "né w.txt", from: "old.txt", status: "renamed", added: 0, removed: 0 },
      { path: "package.json", status: "added", added: 1, removed: 0, runsCode: true },
    ]);
    expect((await shop.rowWhen("api", ({ changes }) => changes.files)).changes).toEqual({
      files: 4,
      added: 2,
      removed: 1,
      ahead: 1,
    });
    expect(await shop.sh("api", "git status --short package.json")).toBe("?? package.json");
    expect((await shop.cli(["diff", "api", "--stat", "kept.txt"])).stdout).toMatch(
      /^FILE.*\nkept.txt +modified +\+1 -0\n$/,
    );
    execFileSync("git", ["apply"], { cwd: shop.project, input: (await shop.cli(["diff", "api"])).stdout });
    expect(shop.file("kept.txt")).toBe("one\ntwo\n");
  });

  test("siblings that would conflict are flagged, and those that only share a file are not", async () => {
    const shop = await openWorkshop({ files: { "list.txt": "1\n2\n3\n4\n5\n6\n7\n" } });
    await shop.worker("one", "sed -i s/1/one/ list.txt");
    await shop.worker("seven", "sed -i s/7/seven/ list.txt");
    await shop.worker("uno", "sed -i s/1/uno/ list.txt");
    expect((await shop.rowWhen("uno", ({ conflicts }) => conflicts)).conflicts).toEqual(["one"]);
    expect([(await shop.row("one")).conflicts, (await shop.row("seven")).conflicts]).toEqual([["uno"], undefined]);
    await shop.land("one");
    await shop.rowWhen("uno", ({ conflicts }) => String(conflicts) === "main");
    expect((await shop.cli(["ls"])).stdout).toContain("1 file +1 -1, conflicts with main");
  });
});

describe("removal", () => {
  test.each([
    ["a new file", "echo x > new.txt"],
    ["a commit", "echo x > new.txt; git add -A; git commit -qm x"],
    ["an edited copy", "echo more >> .env"],
    ["a commit on no branch", "git checkout -q --detach; git commit -q --allow-empty -m x"],
  ])("keeps a worktree with %s until it is forced", async (_what, script) => {
    const shop = await openWorkshop({ files: { ".gitignore": ".env\n", ".worktreeinclude": ".env\n" } });
    writeFiles(shop.project, { ".env": "KEY=1\n" });
    const { worktree } = await shop.worker("api", script);
    expect((await remove(shop, "api")).kept).toEqual([expect.stringContaining(worktree.path)]);
    const { worktrees } = JSON.parse((await shop.cli(["worktree", "ls", "--json"])).stdout);
    expect(worktrees).toEqual([{ ...worktree, sessionId: null, bytes: expect.any(Number) }]);
    expect((await shop.cli(["worktree", "gc"])).stdout).toContain("Removed 0 worktrees");
    expect((await shop.cli(["worktree", "gc", "--force"])).stdout).toContain("Removed 1 worktree");
    expect(await shop.leftovers()).toEqual([]);
  });

  test("knows work that was squash-merged and changed again since", async () => {
    const shop = await openWorkshop();
    const { worktree } = await shop.worker(
      "api",
      "for n in 1 2; do echo $n >> a.txt; git add -A; git commit -qm $n; done",
    );
    shop.git("merge", "-q", "--squash", worktree.branch);
    commit(shop.project, {});
    commit(shop.project, { "a.txt": "rewritten\n" });
    expect((await remove(shop, "api")).kept).toEqual([]);
    expect(await shop.leftovers()).toEqual([]);
  });

  test("gc finds what the first release left, and a worktree whose folder was deleted", async () => {
    const shop = await openWorkshop();
    for (const name of ["clean", "dirty"])
      shop.git("worktree", "add", "-q", "-b", `acpmux/${name}`, join(shop.home, "worktrees", name));
    writeFiles(join(shop.home, "worktrees/dirty"), { "work.txt": "mine\n" });
    rmSync((await shop.worker("api")).worktree.path, { recursive: true });
    expect(await reasonOf(shop.person.call("_acpmux/diff", { sessionId: "api" }))).toBe("worktree.failed");
    await remove(shop, "api");
    expect(await shop.person.call("_acpmux/worktree/gc", {})).toEqual({
      removed: [join(shop.home, "worktrees/clean")],
      kept: [expect.stringContaining("work.txt")],
    });
  });

  test("only one who could run anything may force it", async () => {
    const shop = await openWorkshop();
    await shop.worker("api", "touch work");
    await shop.set("local.maxPolicy", "ask");
    expect(await reasonOf(shop.local.call("_acpmux/remove", { sessionId: "api", force: true }))).toBe(
      "permission.person_required",
    );
    await remove(shop, "api", true);
    expect(await shop.leftovers()).toEqual([]);
  });
});

test("a conflict follows a rename, and goes with a removal", async () => {
  const shop = await openWorkshop();
  for (const name of ["one", "two"]) await shop.worker(name, `echo ${name} > README.md`);
  await shop.rowWhen("one", ({ conflicts }) => conflicts?.includes("two"));
  await shop.person.call("_acpmux/rename", { sessionId: "two", name: "second" });
  expect((await shop.row("one")).conflicts).toEqual(["second"]);
  await shop.person.call("_acpmux/remove", { sessionId: "second" });
  expect((await shop.row("one")).conflicts).toBeUndefined();
});

test("a removal that a crash cuts short is finished by the next daemon", async () => {
  const shop = await openWorkshop();
  await shop.worker("api", "true");
  // A suspended agent is slow to end, and its worktree goes only after it.
  const agent = Number(await shop.sh("api", "echo $PPID"));
  process.kill(agent, "SIGSTOP");
  shop.person.call("_acpmux/remove", { sessionId: "api" }).catch(() => {});
  await expect.poll(() => shop.names()).toEqual([]);
  await shop.kill();
  await shop.launch();
  await expect.poll(() => shop.leftovers()).toEqual([]);
});
