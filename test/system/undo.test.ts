/** Taking a part of a team's work, or taking it back. Plain git says what the branch then holds. */
import { expect, test } from "vitest";
import { refusal } from "../support/daemon.js";
import { commit } from "../support/git.js";
import { openWorkshop, projectFile } from "../support/workshop.js";

/** Each `.uses` file names a file that must be there. */
const FILES = projectFile({ check: 'for name in $(cat *.uses 2>/dev/null); do test -e "$name" || exit 1; done' });

/** A lead on whose branch each worker has landed, one after the other. */
async function team(work, { sandbox = false } = {}) {
  const shop = await openWorkshop({ files: FILES, unprivileged: sandbox });
  await shop.worker("lead", "true", sandbox ? { sandbox } : undefined);
  for (const [name, script] of Object.entries(work)) {
    await shop.sh("lead", `acpmux new -n ${name} --worktree`);
    await shop.sh(name, script);
    await shop.land(name);
  }
  return Object.assign(shop, { files: () => shop.git("ls-files", "*.txt").split("\n").filter(Boolean) });
}

const THREE = { a: "echo a > one.txt", b: "echo b > two.txt; git add -A; git commit -qm b", c: "echo c > three.txt" };

test("an undo is a new commit, is not repeated, and the diff is still there", async () => {
  const shop = await openWorkshop({ files: FILES });
  await shop.worker("w", "echo w > w.txt");
  await shop.land("w");
  commit(shop.project, { "mine.txt": "mine\n" });
  const before = shop.git("rev-parse", "main");
  expect((await shop.cli(["diff", "w"])).stdout).toMatch(/^diff --git a\/w.txt[\s\S]*\+w\n$/);
  const undone = await shop.person.call("_acpmux/undo", { sessionId: "w" });
  expect([shop.git("rev-parse", "main", "main^"), shop.git("status", "--porcelain")]).toEqual([
    `${undone.commit}\n${before}`,
    "",
  ]);
  expect([shop.file("w.txt"), shop.file("mine.txt")]).toEqual([undefined, "mine\n"]);
  expect((await shop.cli(["undo", "w"])).stdout).toContain("Nothing to undo");
  expect([shop.git("rev-parse", "main"), (await shop.row("w")).landed.undone.commit]).toEqual([
    undone.commit,
    undone.commit,
  ]);
  expect((await refusal(shop.land("w"))).reason).toBe("worktree.none");
  shop.git("revert", "--no-edit", "HEAD");
  expect([(await shop.cli(["undo", "w"])).code, shop.file("w.txt")]).toEqual([0, undefined]);
  expect((await shop.cli(["audit"])).stdout).toContain("Undid 1 file on main");
});

test.each([
  [{}, {}],
  [{ sandbox: true }, { squash: true }],
])("one worker's part of a landed lead is undone on main (%o, %o)", async (how, options) => {
  const shop = await team(THREE, how);
  await shop.land("lead", options);
  expect(await shop.person.call("_acpmux/undo", { sessionId: "b" })).toMatchObject({ target: "main", files: 1 });
  expect([shop.files(), await shop.leftovers()]).toEqual([["one.txt", "three.txt"], []]);
});

test.each([{}, { sandbox: true }])("`--without` lands the rest (%o)", async (how) => {
  const shop = await team(THREE, how);
  await shop.sh("lead", "echo lead > own.txt");
  const { stdout } = await shop.cli(["land", "lead", "--without", "a", "--without", "b"]);
  expect([shop.files(), await shop.leftovers()]).toEqual([["own.txt", "three.txt"], []]);
  expect(stdout).toContain("Left out: a, b");
  expect((await shop.cli(["diff", "b"])).stdout).toContain("+b");
  expect((await shop.cli(["undo", "b"])).stdout).toContain("Nothing to undo");
});

test("undoing a lead undoes its workers' rows", async () => {
  const shop = await team({ a: THREE.a });
  await shop.land("lead");
  const { commit: undone } = await shop.person.call("_acpmux/undo", { sessionId: "lead" });
  expect([shop.files(), (await shop.row("a")).landed.undone.commit]).toEqual([[], undone]);
});

test("a lead undoes a worker on its own branch, and not on the person's", async () => {
  const shop = await team(THREE);
  expect(await shop.sh("lead", "acpmux undo a >/dev/null; ls *.txt")).toBe("three.txt\ntwo.txt");
  await shop.land("lead", { keep: true });
  expect(await shop.sh("lead", "acpmux undo b")).toContain("needs the person");
  expect(shop.files()).toEqual(["three.txt", "two.txt"]);
});

test("what depends on the part is named, whether that conflicts, fails the check or neither", async () => {
  const shop = await team({
    lexer: "echo lexer > lexer.txt",
    parser: "echo lexer.txt > parser.uses",
    notes: "echo notes > notes.txt",
    typo: "echo mended > notes.txt",
    logo: "mkdir ui; echo logo > ui/index.txt",
    site: `echo 'require("./ui")' > site.txt`,
  });
  const without = (name) => shop.land("lead", { without: [name] });
  expect(await refusal(without("lexer"))).toMatchObject({
    reason: "land.check_failed",
    message: expect.stringContaining("The work of parser may depend"),
  });
  expect(await refusal(without("notes"))).toMatchObject({
    reason: "land.conflict",
    message: expect.stringContaining("The work of typo may depend"),
  });
  expect((await refusal(without("lead"))).reason).toBe("request.invalid");
  expect(await shop.sh("lead", "ls lexer.txt")).toBe("lexer.txt");
  expect((await without("logo")).dependents).toEqual(["site"]);
  const before = shop.git("rev-parse", "main");
  expect((await shop.cli(["undo", "lexer"])).stderr).toContain("The work of parser may depend");
  expect(shop.git("rev-parse", "main")).toBe(before);
});

test("a worker's row follows a rewind of the lead that it landed on, there and back", async () => {
  const shop = await team(THREE);
  const undone = () => Promise.all(["a", "b", "c"].map(async (name) => Boolean((await shop.row(name)).landed.undone)));
  const { warnings } = await shop.person.call("_acpmux/rewind", { sessionId: "lead", turn: 3 });
  expect([warnings, await undone()]).toEqual([
    ["What b, c had landed on lead is no longer in it."],
    [false, true, true],
  ]);
  await shop.cli(["session", "rewind", "lead", "--undo"], { person: true });
  expect(await undone()).toEqual([false, false, false]);
});
