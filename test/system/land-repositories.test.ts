/** The right result of a land in repositories, and after work, that once made it go wrong. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { KINDS, openShaped } from "./support/shaped-workshop.js";

const COMMIT_ALL = "git add -A; git commit -qm Work";
/** Git trusts its index for a file that is older than the index, and reads a newer one again. */
const aged = (path) => `touch -d '1 hour ago' ${path}`;
const pathsIn = ({ files }) => files.map(({ path }) => path);
const storedOnMain = (shop) => shop.inProject("git log -p --text --no-textconv main");

describe("a sandbox's clone", () => {
  test("cannot hide a commit from the diff with a graft", async () => {
    const shop = await openShaped();
    await shop.start(
      "sandbox",
      `base=$(git rev-parse HEAD); echo hidden >.envrc; ${COMMIT_ALL}; first=$(git rev-parse HEAD)
      echo seen >src/seen; ${COMMIT_ALL}; printf '%s\\n' "$base $first" "$first" >.git/info/grafts`,
    );
    expect(pathsIn(await shop.diff())).toEqual([".envrc", "src/seen"]);
    expect(await shop.land("api")).toMatchObject({ files: 2, runsCode: [".envrc"] });
    expect(shop.inProject("git diff --name-only origin/main main")).toBe(".envrc\nsrc/seen");
  });

  test("is kept for a commit on its own main, which does not land", async () => {
    const shop = await openShaped();
    await shop.start("sandbox", `git switch -q main; echo fix >fix; ${COMMIT_ALL}; git switch -q -; echo work >work`);
    expect(await shop.land("api")).toMatchObject({ files: 1, kept: expect.stringContaining("unmerged commits") });
    expect([shop.file("work"), shop.file("fix")]).toEqual(["work\n", undefined]);
    expect(await shop.work("git show main:fix")).toBe("fix");
  });

  test("marks a file that git's settings include, and a hook manager's", async () => {
    const shop = await openShaped();
    shop.inProject(`touch team.cfg; ${COMMIT_ALL}; git config include.path ../team.cfg`);
    await shop.start("sandbox", "git config -f team.cfg alias.st status; echo '# none' >lefthook.yml; echo a >a.txt");
    const marked = (await shop.diff()).files.filter(({ runsCode }) => runsCode);
    expect(pathsIn({ files: marked })).toEqual(["lefthook.yml", "team.cfg"]);
    expect(await shop.land("api")).toMatchObject({ files: 3, runsCode: ["lefthook.yml", "team.cfg"] });
  });
});

describe.each(Object.keys(KINDS))("in a %s", (kind) => {
  test.each([
    ["is the last version", ""],
    ["is changed later", `echo hunter two >vault/new.key; ${COMMIT_ALL}`],
    ["is deleted later", `rm vault/new.key; ${COMMIT_ALL}`],
  ])("a secret that was committed past its filter, and %s, does not land as it is", async (_, later) => {
    const shop = await openShaped("plain", ["crypt"]);
    const workers = await shop.start(
      kind,
      `mv .gitattributes aside; git rm -q --cached .gitattributes; echo hunter >vault/new.key; ${aged("vault/new.key")}
      git add vault/new.key; git commit -qm Secret; mv aside .gitattributes; git add .gitattributes; git commit -qm Back
      git show HEAD:vault/new.key | grep -q hunter; echo work >work; ${later}`,
    );
    const secret = join(workers, "vault/new.key");
    const wanted = existsSync(secret) ? readFileSync(secret, "utf8") : undefined;
    const landed = await shop.land("api");
    expect(storedOnMain(shop)).not.toContain("hunter");
    expect(landed.squashedBecause).toContain("filter");
    expect([shop.file("vault/new.key"), shop.file("work")]).toEqual([wanted, "work\n"]);
  });

  test("a secret is refused while the attributes that filter it are removed", async () => {
    const shop = await openShaped("plain", ["filter"]);
    await shop.start(kind, "git rm -q .gitattributes; echo hunter >vault/new.rot");
    expect((await shop.outcomeOfLand()).message).toMatch(/vault\/new\.rot.* would land without the filter rot/);
    expect(shop.inProject("git rev-list origin/main..main")).toBe("");
    await shop.work("git checkout -q HEAD -- .gitattributes");
    await shop.land("api");
    expect([shop.inProject("git show main:vault/new.rot"), shop.file("vault/new.rot")]).toEqual(["uhagre", "hunter\n"]);
  });

  test("a sparse checkout can merge a change to a filtered file that it leaves out", async () => {
    const shop = await openShaped("sparse", ["filter"]);
    await shop.start(kind, `echo work >work; ${COMMIT_ALL}`);
    shop.run(join(shop.root, "origin"), `echo hunter >far/new.rot; ${COMMIT_ALL}`);
    await shop.work(`git merge -q --no-edit ${shop.inProject("git pull -q; git rev-parse main")}`);
    await shop.land("api");
    expect(shop.inProject("git diff --name-only origin/main main")).toBe("work");
  });

  test("work lands signed, and keeps its own commits only if they are", async () => {
    const shop = await openShaped("plain", ["signed"]);
    await shop.start(kind, `echo one >one; ${COMMIT_ALL}; echo two >two`);
    shop.inProject(`echo mine >mine; ${COMMIT_ALL}`);
    const { squashedBecause } = await shop.land("api");
    expect([shop.inProject("git log --format=%G? origin/main..main").split("\n"), squashedBecause]).toEqual(
      kind === "sandbox" ? [["G", "G"], expect.stringContaining("sign")] : [["G", "G", "G", "G"], undefined],
    );
  });

  test("a land after a failed one keeps the person's bump of a submodule", async () => {
    const shop = await openShaped("plain", ["submodule"]);
    await shop.start(kind, "echo work >work; touch src/broken");
    shop.inProject("git -C lib checkout -q v2; echo 2 >wanted-version; git commit -qam Bump");
    const bump = shop.inProject("git rev-parse main");
    expect((await shop.outcomeOfLand()).reason).toBe("land.check_failed");
    expect(await shop.work("cat lib/version; rm src/broken")).toBe("2");
    await shop.land("api");
    expect(shop.inProject(`git diff --name-only ${bump} main`)).toBe("work");
  });

  test("a scratch file that a diff has seen leaves nothing in the person's .git", async () => {
    const shop = await openShaped();
    const objects = () => shop.inProject("git cat-file --batch-all-objects --batch-check='%(objectname)'").split("\n");
    const before = objects();
    await shop.start(kind);
    for (let round = 0; round < 3; round++) {
      await shop.work("head -c 1000000 /dev/urandom >scratch");
      expect(pathsIn(await shop.diff())).toEqual(["scratch"]);
    }
    expect(objects()).toEqual(before);
    await shop.work("rm scratch; echo work >work");
    await shop.land("api");
    // The new file, its tree and its commit.
    expect(objects()).toHaveLength(before.length + 3);
  });

  test("--expect refuses work that has changed since the diff", async () => {
    const shop = await openShaped();
    await shop.start(kind, "echo read >work");
    const read = await shop.diff();
    await shop.work("echo unread >work");
    const refused = await shop.cli(["land", "api", "--expect", read.commit], { person: true });
    expect([refused.stderr, shop.file("work")]).toEqual([expect.stringContaining("has changed since"), undefined]);
    await shop.work("echo read >work");
    const landed = await shop.cli(["land", "api", "--expect", read.commit.slice(0, 8)], { person: true });
    expect([landed.code, shop.file("work")]).toEqual([0, "read\n"]);
  });

  test("a land runs none of the repository's hooks", async () => {
    const shop = await openShaped();
    shop.inProject(`for hook in post-checkout post-merge post-index-change reference-transaction; do
      printf '#!/bin/sh\\necho %s >>%s\\n' $hook "$PWD/hooks.log" >.git/hooks/$hook; chmod +x .git/hooks/$hook; done`);
    await shop.start(kind, "echo work >work");
    await shop.land("api");
    expect([shop.file("work"), shop.file("hooks.log")]).toEqual(["work\n", undefined]);
  });

  test("an overlooked edit to a file with an odd name keeps the checkout", async () => {
    const shop = await openShaped();
    const name = `'src/é "odd"'`;
    shop.inProject(`echo old >${name}; ${COMMIT_ALL}`);
    await shop.start(kind, `git update-index --assume-unchanged ${name}; echo mine >${name}; echo work >work`);
    expect(await shop.land("api")).toMatchObject({ files: 1, kept: expect.stringContaining("overlook (") });
    expect(await shop.work(`cat ${name}`)).toBe("mine");
  });
});

test("a locked worktree is landed and stays", async () => {
  const shop = await openShaped();
  const workers = await shop.start("worktree", "echo work >work");
  shop.inProject(`git worktree lock ${workers}`);
  expect(await shop.land("api")).toMatchObject({ files: 1, kept: expect.stringContaining("it is locked") });
  expect([shop.file("work"), readFileSync(join(workers, "work"), "utf8")]).toEqual(["work\n", "work\n"]);
});
