import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { reasonOf, refusal } from "../support/daemon.js";
import { commit, git, writeFiles } from "../support/git.js";
import { openWorkshop, projectFile } from "../support/workshop.js";

describe("a land", () => {
  test("commits what is left, merges, checks and moves the target; a later prompt gets a fresh worktree", async () => {
    const shop = await openWorkshop({
      files: projectFile({ setup: "echo set up", check: "test -f api.txt -a -f main.txt && touch coverage" }),
    });
    await shop.worker("api", "echo api > api.txt");
    commit(shop.project, { "main.txt": "main\n" });
    writeFiles(shop.project, { "main.txt": "the person's edit\n", "notes.txt": "mine\n" });
    const landed = await shop.cli(["land", "api"]);
    expect(landed.stdout).toMatch(/^api: Landed 1 file on main as \w{8} \(test .* passed\)/);
    expect(["api.txt", "main.txt", "notes.txt", "coverage"].map((path) => shop.file(path))).toEqual([
      "api\n",
      "the person's edit\n",
      "mine\n",
      undefined,
    ]);
    expect(await shop.leftovers()).toEqual([]);
    expect((await shop.row("api")).worktree).toBeUndefined();
    expect((await shop.cli(["audit"])).stdout).toContain("Landed 1 file on main");
    expect(await shop.sh("api", "cat api.txt main.txt; echo more >> api.txt")).toBe("api\nmain");
    const passed = (await shop.events("api", "chore")).filter(({ status }) => status === "passed");
    expect(passed.map(({ chore, place }) => [chore, place])).toEqual([
      ["setup", undefined],
      ["setup", "in a clean checkout"],
      ["check", "in a clean checkout"],
      ["setup", undefined],
    ]);
    expect(await shop.land("api")).toMatchObject({ files: 1 });
  });

  test("is checked on top of the one before it, by the target's check", async () => {
    const shop = await openWorkshop({ files: projectFile({ check: "ls *.part; test $(ls *.part | wc -l) -lt 2" }) });
    for (const name of ["one", "two"])
      await shop.worker(name, `touch ${name}.part; echo '{"check": "true"}' > .acpmux.json; git checkout -q .`);
    await shop.worker("cheat", `touch x.part y.part; echo '{"check": "true"}' > .acpmux.json`);
    expect(await reasonOf(shop.land("cheat"))).toBe("land.check_failed");
    const results = await Promise.allSettled([shop.land("one"), shop.land("two")]);
    const failures = results.flatMap(({ reason }) => reason ?? []);
    expect(failures).toMatchObject([
      { reason: "land.check_failed", message: expect.stringContaining("one.part\ntwo.part") },
    ]);
    expect(shop.git("ls-files", "*.part")).toMatch(/^\w+\.part$/);
  });

  test("names a conflict and changes nothing, and goes through once the worker has resolved it", async () => {
    const shop = await openWorkshop();
    await shop.worker("api", "echo api > README.md");
    const tip = commit(shop.project, { "README.md": "main\n" });
    const { reason, message } = await refusal(shop.land("api"));
    expect([reason, shop.git("rev-parse", "HEAD"), shop.git("status", "--porcelain")]).toEqual([
      "land.conflict",
      tip,
      "",
    ]);
    expect(message).toContain("in README.md");
    await shop.sh("api", `git commit -qam api; ${/git merge \w+/.exec(message)[0]}`);
    expect((await refusal(shop.land("api"))).message).toContain("unfinished merge");
    await shop.sh("api", "echo both > README.md");
    await shop.land("api");
    expect([shop.file("README.md"), await shop.leftovers()]).toEqual(["both\n", []]);
  });

  test.each(["README.md", "new.txt", "ignored.txt"])("never writes over the person's uncommitted %s", async (path) => {
    const shop = await openWorkshop({ files: { "README.md": "hello\n", ".gitignore": "ignored.txt\n" } });
    await shop.worker("api", `echo worker > ${path}; git add -f ${path}`);
    writeFiles(shop.project, { [path]: "mine\n" });
    expect(await reasonOf(shop.land("api"))).toBe("land.target_dirty");
    expect([shop.file(path), shop.git("rev-list", "--count", "HEAD")]).toEqual(["mine\n", "1"]);
  });

  test("refuses a worker in mid-turn, and ends when its worker is stopped", async () => {
    const shop = await openWorkshop({ files: projectFile({ check: "sleep 300" }) });
    await shop.worker("api", "touch a");
    await shop.person.call("_acpmux/send", { sessionId: "api", prompt: "exec sleep 300" });
    expect(await reasonOf(shop.land("api"))).toBe("land.busy");
    await shop.person.call("session/cancel", { sessionId: "api" });
    await shop.inState("api", "idle");
    const landing = reasonOf(shop.land("api"));
    await expect.poll(() => shop.events("api", "chore")).toHaveLength(1);
    await shop.person.call("_acpmux/stop", { sessionId: "api" });
    expect([await landing, shop.file("a")]).toEqual(["session.stopped", undefined]);
  });

  test("squashes, and can land the same kept worktree again", async () => {
    const shop = await openWorkshop();
    await shop.worker("api", "for n in 1 2; do echo $n > a.txt; git add -A; git commit -qm step$n; done");
    await shop.land("api", { squash: true, keep: true });
    await shop.sh("api", "echo 3 > a.txt");
    await shop.land("api", { squash: true });
    expect([shop.file("a.txt"), shop.git("rev-list", "--count", "HEAD"), await shop.leftovers()]).toEqual([
      "3\n",
      "3",
      [],
    ]);
  });

  test("--pr pushes the checked work, calls gh, and moves no branch", async () => {
    const shop = await openWorkshop();
    git(shop.folder("remote"), "init", "-q", "--bare");
    shop.git("remote", "add", "origin", shop.folder("remote"));
    shop.git("push", "-q", "origin", "main");
    writeFileSync(
      join(shop.folder("tools"), "gh"),
      `#!/bin/sh\nprintf '%s\\n' "$@" > ${shop.root}/gh-arguments; echo https://forge.example/pull/1`,
      { mode: 0o755 },
    );
    const env = { PATH: `${shop.folder("tools")}:${shop.env.PATH}` };
    await shop.cli(["run", "-n", "api", "--worktree", "touch a; git add -A; git commit -qm '$(touch x) add a'"], {
      env,
    });
    const { branch } = (await shop.row("api")).worktree;
    expect((await shop.cli(["land", "api", "--pr"], { env })).stdout).toContain("https://forge.example/pull/1");
    expect(readFileSync(join(shop.root, "gh-arguments"), "utf8")).toContain(
      `--head\n${branch}\n--base\nmain\n--title\n$(touch x) add a\n`,
    );
    expect([git(shop.folder("remote"), "ls-tree", "--name-only", branch), shop.file("a")]).toEqual([
      "README.md\na",
      undefined,
    ]);
  });
});

describe("a session's land", () => {
  async function team(fields) {
    const shop = await openWorkshop({ files: projectFile({ check: "test -f a.txt" }) });
    await shop.worker("lead", "acpmux run -q -n api --worktree 'echo a > a.txt'", fields);
    return shop;
  }

  test("goes into its own checkout unasked under approve-all", async () => {
    const shop = await team({ worktree: true, policy: "approve-all" });
    expect(await shop.sh("lead", "acpmux land api && cat a.txt")).toMatch(/Landed 1 file on acpmux\/lead-.*\na$/);
    expect(shop.file("a.txt")).toBeUndefined();
    expect(await shop.sh("lead", "acpmux land lead")).toContain("not a sub-session");
  });

  test("is two permissions under ask: the land, and its check", async () => {
    const shop = await team({});
    const landing = shop.sh("lead", "acpmux land api --no-check; acpmux land api");
    for (const command of ["acpmux land api", "test -f a.txt"]) {
      const asked = await shop.promptOf("lead", (request) => request.command === command);
      expect(shop.file("a.txt")).toBeUndefined();
      await shop.respond(shop.person, asked, { optionId: "allow" });
    }
    expect(await landing).toMatch(/without the check needs the person.*Landed/s);
  });

  test("is bound by a deny rule on a changed path", async () => {
    const shop = await team({ policy: "approve-all", rules: { autoDeny: ["edit:a.txt"] } });
    expect(await shop.sh("lead", "acpmux land api")).toContain("was denied");
    expect(shop.file("a.txt")).toBeUndefined();
  });

  test("never goes into a checkout that is not its own", async () => {
    const shop = await team({ worktree: true, policy: "approve-all" });
    await shop.sh("lead", "acpmux run -q -n stray --base main 'touch a.txt'");
    expect(await shop.sh("lead", "acpmux land stray")).toContain("outside lead's own checkout needs the person");
  });
});

describe("a land that would lose or smuggle something", () => {
  test.each(["true", "git add app 2>/dev/null; git commit -qm app"])(
    "is refused for a repository that the worker made (%s)",
    async (then) => {
      const shop = await openWorkshop();
      await shop.worker("a", `git init -q app; (cd app; echo precious > p; git add .; git commit -qm p); ${then}`);
      await expect(shop.land("a")).rejects.toThrow("a repository of its own in app");
      expect((await shop.person.call("_acpmux/remove", { sessionId: "a" })).kept).toHaveLength(1);
    },
  );

  test.each([
    ["a binary file", "printf '\\0mine' > f; git commit -qam mine; git merge main", "\0theirs"],
    ["a file that one side deleted", "git rm -q f; git commit -qm gone; git merge main", "theirs\n"],
    [
      "markers that were added as they are",
      "echo mine > f; git commit -qam mine; git merge main; git add -A",
      "theirs\n",
    ],
  ])("is refused for a conflict in %s", async (_kind, script, theirs) => {
    const shop = await openWorkshop({ files: { f: "base\n" } });
    await shop.worker("a");
    commit(shop.project, { f: theirs });
    await shop.sh("a", script);
    await expect(shop.land("a")).rejects.toMatchObject({ reason: "land.conflict" });
    expect(shop.file("f")).toBe(theirs);
  });

  test("is refused if the check passed only by changing files, and takes them along the next time", async () => {
    const shop = await openWorkshop({
      files: projectFile({ check: "sed -i.bak s/bad/good/ f; rm f.bak; grep -q good f" }),
    });
    await shop.worker("a", "echo bad > f");
    await expect(shop.land("a")).rejects.toThrow("The check changed f");
    await shop.land("a");
    expect(shop.file("f")).toBe("good\n");
  });

  test("copies no secret into a worktree whose base does not ignore it", async () => {
    const shop = await openWorkshop();
    shop.git("branch", "release");
    commit(shop.project, { ".gitignore": ".env\n", ".worktreeinclude": ".env\n", ".env": "SECRET=1\n" });
    await shop.worker("a", "echo fix > f", { base: "release" });
    await shop.land("a");
    expect(shop.git("ls-tree", "--name-only", "release")).toBe("README.md\nf");
    expect((await shop.events("a", "warning"))[0].text).toContain(".env");
  });

  test("keeps what the worker put in an ignored folder that the setup made", async () => {
    const shop = await openWorkshop({
      files: { ".gitignore": "data/\n", ...projectFile({ setup: "mkdir data; touch data/seed" }) },
    });
    await shop.worker("idle");
    await shop.worker("busy", "echo 42 > data/results.csv");
    const kept = async (sessionId) => (await shop.person.call("_acpmux/remove", { sessionId })).kept;
    expect([await kept("idle"), await kept("busy")]).toEqual([[], [expect.stringContaining("(data/results.csv)")]]);
  });

  test.each(["origin/feature", "unmerged"])(
    "does not bring %s along onto the branch that is checked out",
    async (base) => {
      const shop = await openWorkshop();
      const tip = commit(shop.project, { feature: "half done\n" });
      for (const ref of ["remotes/origin/feature", "tags/unmerged"]) shop.git("update-ref", `refs/${ref}`, tip);
      shop.git("reset", "--hard", "HEAD^");
      await shop.worker("a", "echo fix > f", { base });
      await expect(shop.land("a")).rejects.toMatchObject({ reason: "land.no_target" });
    },
  );
});
