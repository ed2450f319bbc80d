/** Lands that wait together are checked together. The check itself counts how often it ran. */
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { refusal } from "../support/daemon.js";
import { commit } from "../support/git.js";
import { projectFile, Workshop } from "../support/workshop.js";

const linesOf = (path) => (existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : []);

/** Each check notes the `.part` files that it sees. While `hold` exists, it then blocks on a pipe that nobody writes. */
async function open({ check = "! test -e bad.part", ...commands } = {}) {
  const shop = new Workshop();
  const [log, hold, pipe] = ["checks", "hold", "pipe"].map((name) => join(shop.root, name));
  execFileSync("mkfifo", [pipe]);
  const noted = `held=$(ls ${hold} 2>/dev/null); echo $(ls | sed -n 's/.part$//p') >>${log}; [ -z "$held" ] || cat ${pipe}; ${check}`;
  await shop.open({ files: projectFile({ check: noted, ...commands }) });
  return Object.assign(shop, {
    checks: () => linesOf(log),
    hold: () => writeFileSync(hold, ""),
    letPass: () => rmSync(hold),
    parts: () => shop.git("ls-files", "*.part").replaceAll(".part", "").split("\n").filter(Boolean),
    async ready(...names) {
      for (const name of names) await shop.worker(name, `echo ${name} > ${name}.part`);
    },
    outcomes: (names) =>
      Promise.all(
        names.map((name) =>
          shop.land(name).then(
            () => "landed",
            ({ reason }) => reason,
          ),
        ),
      ),
  });
}

const numbered = (count) => Array.from({ length: count }, (_, index) => `w${index}`);

test("eight ready workers cost at most two checks, and the evidence names the others", async () => {
  const shop = await open();
  const names = numbered(8);
  await shop.ready(...names);
  const landed = await Promise.all(names.map((name) => shop.land(name)));
  expect(shop.checks().length).toBeLessThanOrEqual(2);
  expect([shop.checks().at(-1), shop.parts(), await shop.leftovers()]).toEqual([names.join(" "), names, []]);
  expect(landed.map(({ files, evidence }) => [files, evidence.checkedIn])).toEqual(names.map(() => [1, "clean"]));
  expect(landed.filter(({ evidence }) => evidence.checkedWith.length > 0).length).toBeGreaterThanOrEqual(7);
});

test("one bad worker among eight is the only one refused, and the target ends on a commit that was checked", async () => {
  const shop = await open();
  const names = numbered(7).toSpliced(5, 0, "bad");
  await shop.ready(...names);
  expect(await shop.outcomes(names)).toEqual(names.map((name) => (name === "bad" ? "land.check_failed" : "landed")));
  expect(shop.parts()).toEqual(numbered(7));
  expect(shop.checks()).toContain(numbered(7).join(" "));
  expect(shop.checks().length).toBeLessThanOrEqual(7);
});

test("`batch: 1` checks each by itself", async () => {
  const shop = await open({ batch: 1 });
  await shop.ready("a", "b", "c");
  expect((await shop.cli(["land", "a", "b", "c"])).code).toBe(0);
  expect(shop.checks()).toEqual(["a", "a b", "a b c"]);
});

test.each([
  ["conflict", (name) => `echo ${name} > same.part`, "land.conflict"],
  ["pass only apart", (name) => `touch ${name}.part`, "land.check_failed"],
])("of two that %s, one lands, and so does a third", async (_what, script, reason) => {
  const shop = await open({ check: "! test -e a.part -a -e b.part" });
  for (const name of ["a", "b"]) await shop.worker(name, script(name));
  await shop.ready("c");
  const [a, b, c] = await shop.outcomes(["a", "b", "c"]);
  expect([[a, b].sort(), c, shop.parts().length]).toEqual([[reason, "landed"], "landed", 2]);
});

test.each(["a", "b"])("a stop of %s ends a shared check, and the other is checked again and lands", async (stopped) => {
  const shop = await open();
  const other = stopped === "a" ? "b" : "a";
  await shop.ready("a", "b");
  shop.hold();
  const outcomes = shop.outcomes(["a", "b"]);
  await expect.poll(shop.checks).toEqual(["a b"]);
  shop.letPass();
  await shop.person.call("_acpmux/stop", { sessionId: stopped });
  expect(await outcomes).toEqual(["a", "b"].map((name) => (name === stopped ? "session.stopped" : "landed")));
  expect([shop.checks(), shop.parts()]).toEqual([["a b", other], [other]]);
  expect(existsSync(join((await shop.row(stopped)).worktree.path, `${stopped}.part`))).toBe(true);
});

test("after a daemon is killed in a shared check, the next one checks again and lands each once", async () => {
  const shop = await open();
  await shop.ready("a", "b", "c");
  shop.hold();
  void shop.outcomes(["a", "b", "c"]);
  await expect.poll(shop.checks).toEqual(["a b c"]);
  await shop.kill();
  expect(shop.parts()).toEqual([]);
  shop.letPass();
  await shop.launch();
  for (const name of ["a", "b", "c"]) {
    expect((await shop.rowWhen(name, (row) => row.landed || row.landFailure)).landFailure).toBeUndefined();
    expect(await shop.events(name, "landed")).toHaveLength(1);
  }
  expect([shop.parts(), shop.checks().slice(1).at(-1)]).toEqual([["a", "b", "c"], "a b c"]);
});

test("`land a bad c d` stops at the first failure, and names those that it left", async () => {
  const shop = await open();
  await shop.ready("a", "bad", "c", "d");
  const { code, stdout, stderr } = await shop.cli(["land", "a", "bad", "c", "d"]);
  expect([code === 0, shop.parts()]).toEqual([false, ["a"]]);
  expect(stdout).toMatch(/^a: Landed 1 file[^\n]*\n$/);
  expect(stderr).toContain("The check failed on bad's work");
  expect(stderr).toContain("bad comes first and failed: c, d.");
  expect((await shop.cli(["land", "c", "d"])).code).toBe(0);
  expect(shop.parts()).toEqual(["a", "c", "d"]);
});

test("a session that is named twice lands once", async () => {
  const shop = await open();
  await shop.ready("a", "b");
  expect((await shop.cli(["land", "a", "b", "a"])).stdout).toMatch(/^a: Landed.*\nb: Landed.*\n$/);
});

test("sandboxed and unsandboxed lands never share a check", async () => {
  const shop = await new Workshop().open({ unprivileged: true, files: projectFile({ check: "true" }) });
  const names = ["open1", "boxed1", "open2", "boxed2"];
  for (const name of names)
    await shop.worker(name, `touch ${name}.part`, name.startsWith("boxed") ? { sandbox: true } : { worktree: true });
  const landed = await Promise.all(names.map((name) => shop.land(name)));
  expect(landed.map(({ evidence }) => evidence.checkedWith)).toEqual([
    ["open2"],
    ["(another team)"],
    ["open1"],
    ["(another team)"],
  ]);
});

test("with a setup, a target that fails by itself is named, and the work that mends it lands", async () => {
  const shop = await open({ setup: "true", check: "test -e fix.part" });
  await shop.ready("a", "fix");
  expect(await refusal(shop.land("a"))).toEqual({
    reason: "land.check_failed",
    message: expect.stringContaining("main fails it by itself too"),
  });
  expect((await shop.land("fix")).evidence.checkedIn).toBe("clean");
});

test("a setup that fails in a land is not called a failed check", async () => {
  const shop = await open({ setup: "test ! -e broken.part", check: "true" });
  await shop.ready("broken");
  expect(await refusal(shop.land("broken"))).toEqual({
    reason: "land.check_failed",
    message: expect.stringMatching(/^The setup failed on broken's work .* The check did not run\..*\n\$ test ! -e/),
  });
});

test("with no setup, the worker's own checkout is used only if the target cannot pass in a clean one", async () => {
  const shop = await open({ check: "! test -e needs || test -e installed" });
  commit(shop.project, { ".gitignore": "installed\n" });
  await shop.worker("early", "touch installed needs");
  expect((await refusal(shop.land("early"))).message).not.toContain("by itself");
  commit(shop.project, { needs: "" });
  await shop.worker("has", "touch installed has.part");
  await shop.ready("lacks");
  expect(await shop.outcomes(["has", "lacks"])).toEqual(["landed", "land.check_failed"]);
  expect((await shop.row("has")).landed.evidence).toEqual({ checkedIn: "worktree", checkedWith: [], weakened: [] });
  expect((await shop.cli(["audit"])).stdout).toContain("but only in its own worktree");
});

test("after a land, each other worktree is merged once to find its conflicts", async () => {
  const shop = new Workshop();
  const [tools, log] = [shop.folder("tools"), join(shop.root, "merges")];
  const real = execFileSync("sh", ["-c", "command -v git"], { env: shop.env, encoding: "utf8" }).trim();
  const counting = `#!/bin/sh\ncase " $* " in *" merge-tree "*) echo >>${log};; esac\nexec ${real} "$@"\n`;
  writeFileSync(join(tools, "git"), counting, { mode: 0o755 });
  shop.env.PATH = `${tools}:${shop.env.PATH}`;
  await shop.open();
  const [first, ...others] = numbered(7);
  for (const name of [first, ...others]) await shop.worker(name, `echo ${name} > README.md`);
  for (const name of others) await shop.rowWhen(name, (row) => row.conflicts?.length === others.length);
  writeFileSync(log, "");
  await shop.land(first);
  for (const name of others) await shop.rowWhen(name, (row) => row.conflicts?.includes("main"));
  expect(linesOf(log).length).toBeGreaterThanOrEqual(others.length);
  expect(linesOf(log).length).toBeLessThanOrEqual(others.length + 2);
  for (const name of others)
    expect((await shop.row(name)).conflicts.toSorted()).toEqual(["main", ...others.filter((each) => each !== name)]);
});
