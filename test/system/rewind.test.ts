/** Checkpoints and rewinds, judged by plain git and by what the next agent is sent. */
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { reasonOf, refusal } from "../support/daemon.js";
import { fleet } from "../support/fleet.js";
import { commit, git, writeFiles } from "../support/git.js";
import { openWorkshop } from "../support/workshop.js";

const STATE = `git rev-parse HEAD; git symbolic-ref -q HEAD; git status --porcelain=v2 -uall; git status | head -3
git ls-files -z -co --exclude-standard | sort -zu | xargs -0 sh -c 'for f; do [ ! -f "$f" ] || cksum "$f"; done' sh`;

const rewind = (shop, sessionId, point) => shop.person.call("_acpmux/rewind", { sessionId, ...point });
const listOf = async (shop, sessionId) => (await shop.person.call("_acpmux/checkpoints", { sessionId })).checkpoints;
const read = (...path) => readFileSync(join(...path), "utf8");
const packsIn = (shop) =>
  readdirSync(shop.env.ACPMUX_HOME, { recursive: true, encoding: "utf8" }).filter((path) =>
    /checkpoints\/.*pack$/.test(path),
  );

test.each([
  ["worktree", { worktree: true, policy: "approve-all" }],
  ["sandboxed clone", { sandbox: true }],
])("every state of a %s comes back, after a restart and git gc", { timeout: 180_000 }, async (_kind, fields) => {
  const shop = await openWorkshop({ files: { a: "a\n", b: "b\n", "dir/c": "c\n" }, unprivileged: "sandbox" in fields });
  const scripts = [
    "echo 1 > a; git commit -qam one; echo staged > b; git add b; echo unstaged > b; echo new > 'né w\n*'; chmod +x a",
    "git add -A; git commit -q --amend -m two; rm -r dir; echo file > dir; ln -s a link; git mv b moved",
    "git add -A; git commit -qm three; git checkout -qb side HEAD~; echo side > a; git commit -qam side; git checkout -q -; echo own > a; git commit -qam own; git merge side >/dev/null",
    "git merge --abort; git rebase side >/dev/null 2>&1",
    "git rebase --abort; git reset -q --hard main; git branch -qD side; git reflog expire --expire=now --all; git gc -q --prune=now",
  ];
  await shop.person.call("_acpmux/start", { name: "api", cwd: shop.project, ...fields });
  const states = [];
  for (const script of ["true", ...scripts]) states.push(await shop.sh("api", `${script}\n${STATE}`));
  expect(states[3]).toContain("\nu UU");
  expect(states[4]).toContain("rebase in progress");
  await listOf(shop, "api");
  await shop.upgrade();
  shop.git("reflog", "expire", "--expire=now", "--all");
  shop.git("gc", "-q", "--prune=now");
  for (const turn of [2, 5, 4, 3, 6, 0]) {
    await rewind(shop, "api", { turn });
    expect(await shop.sh("api", `git fsck --no-dangling --no-progress\n${STATE}`), `turn ${turn}`).toBe(
      states[Math.max(0, turn - 1)],
    );
  }
  await rewind(shop, "api", { turn: 2 });
  await shop.rowWhen("api", ({ changes }) => changes.files === 3 && changes.ahead === 1);
  expect(shop.git("status", "--porcelain")).toBe("");
  await shop.land("api");
  expect([shop.file("a"), shop.file("b"), packsIn(shop)]).toEqual(["1\n", "unstaged\n", []]);
});

test("a checkpoint holds nothing of the prompt that was queued behind it, and adds nothing to .git", async () => {
  const shop = await openWorkshop();
  const { cwd } = await shop.worker("api");
  const objects = shop.git("count-objects");
  for (const turn of [2, 3, 4, 5])
    await shop.person.call("_acpmux/send", { sessionId: "api", prompt: `echo ${turn} > n` });
  await shop.sh("api", "rm n");
  for (const turn of [2, 3, 4, 5]) {
    await rewind(shop, "api", { turn });
    expect(read(cwd, "n")).toBe(`${turn}\n`);
  }
  expect(shop.git("count-objects")).toBe(objects);
  await shop.person.call("_acpmux/remove", { sessionId: "api" });
  expect([existsSync(cwd), packsIn(shop)]).toEqual([true, []]);
});

test("the command lists, rewinds and undoes, and loses neither an edit nor an ignored file", async () => {
  const shop = await openWorkshop({ files: { ".gitignore": ".env\n" } });
  const { cwd } = await shop.worker("api", "echo secret > .env; echo 1 > out; echo 1 > logs; echo First");
  await shop.sh(
    "api",
    "printf 'out\\nlogs\\n' > .gitignore; echo 2 > out; rm logs; mkdir logs; echo 2 > logs/x; acpmux report --done Finished >/dev/null 2>&1; echo Second",
  );
  await listOf(shop, "api");
  writeFiles(cwd, { mine: "by hand\n" });
  const rewound = await shop.cli(["session", "rewind", "api", "--to", "1"]);
  expect(rewound.stdout).toContain("`acpmux session rewind api --undo 1`");
  expect([".env", "out", "logs"].map((name) => read(cwd, name))).toEqual(["secret\n", "1\n", "1\n"]);
  expect(existsSync(join(cwd, "mine"))).toBe(false);
  expect((await shop.row("api")).report).toBeFalsy();
  expect((await shop.cli(["last", "api"])).stdout.trim()).toBe("First");
  expect((await shop.cli(["session", "rewind", "api"])).stdout).toMatch(
    /--to 0 .*\n--to 1 .*echo secret.*\n--to 2 .*printf.*rewound\n--undo 1 /,
  );
  expect((await shop.cli(["session", "export", "api"])).stdout).toContain("rewound to the end of turn 1");
  expect((await shop.cli(["session", "rewind", "api", "--undo"])).code).toBe(0);
  expect(["mine", "out", "logs/x"].map((name) => read(cwd, name))).toEqual(["by hand\n", "2\n", "2\n"]);
  expect((await shop.cli(["last", "api"])).stdout.trim()).toBe("Second");
  expect((await shop.row("api")).report).toMatchObject({ summary: "Finished" });
  expect((await shop.cli(["session", "rewind", "api", "--to", "9"])).stderr).toContain("no such turn");
  expect((await shop.cli(["session", "rewind", "api", "--to", "-1"])).code).toBe(2);
});

test("a branch that is not the session's own stays where it is", async () => {
  const shop = await openWorkshop();
  const { cwd } = await shop.worker("api", "git checkout -qb feature; git commit -q --allow-empty -m one");
  const first = git(cwd, "rev-parse", "HEAD");
  await shop.sh("api", "git commit -q --allow-empty -m two");
  const second = git(cwd, "rev-parse", "HEAD");
  await rewind(shop, "api", { turn: 1 });
  expect(git(cwd, "rev-parse", "HEAD", "feature")).toBe(`${first}\n${second}`);
  await rewind(shop, "api", { beforeRewind: 1 });
  expect(git(cwd, "symbolic-ref", "--short", "HEAD")).toBe("feature");
});

test("a rewind is refused at work, for an agent, and past a land", async () => {
  const shop = await openWorkshop();
  const { cwd } = await shop.worker("lead", "echo lead > lead");
  await shop.worker("guest", "true", { parent: "lead", cwd });
  await shop.worker("worker", "echo worker > worker", { parent: "lead", cwd, worktree: true });
  await shop.person.call("_acpmux/send", { sessionId: "guest", prompt: "exec sleep 600" });
  expect((await refusal(rewind(shop, "lead", { turn: 0 }))).message).toContain("guest is at work in its worktree");
  await shop.person.call("_acpmux/stop", { sessionId: "guest" });
  expect(await shop.sh("lead", "acpmux session rewind worker --to 0")).toContain("needs the person");
  await shop.land("worker");
  expect((await refusal(rewind(shop, "worker", { turn: 0 }))).message).toContain("its work has landed since");
  expect(await rewind(shop, "guest", { turn: 0 })).toMatchObject({ files: false });
  expect(read(cwd, "worker")).toBe("worker\n");
  expect((await rewind(shop, "lead", { turn: 1 })).warnings.join()).toMatch(/worker had landed.*guest/);
  expect(existsSync(join(cwd, "worker"))).toBe(false);

  commit(shop.project, { later: "later\n" });
  await shop.person.call("_acpmux/remove", { sessionId: "worker" });
  await shop.land("lead", { keep: true });
  expect(await reasonOf(rewind(shop, "lead", { turn: 0 }))).toBe("rewind.no_checkpoint");
  await shop.sh("lead", "rm lead later");
  await rewind(shop, "lead", { turn: 1 });
  expect([git(cwd, "status", "--porcelain"), read(cwd, "later")]).toEqual(["", "later\n"]);
});

test("a rewound session is held to its parent as that is now", async () => {
  const shop = await openWorkshop();
  await shop.worker("lead", "true", { policy: "ask" });
  await shop.worker("child", "true", { parent: "lead" });
  await shop.person.call("_acpmux/set_policy", { sessionId: "child", policy: "approve-all" });
  expect(await shop.row("child")).toMatchObject({ effectivePolicy: "approve-all" });
  expect((await rewind(shop, "child", { turn: 0 })).warnings.join()).toContain("narrowed");
  expect(await shop.row("child")).toMatchObject({ effectivePolicy: "ask" });
});

test("too large a state is no checkpoint, and is never overwritten", async () => {
  const shop = await openWorkshop();
  const { cwd } = await shop.worker("api", "truncate -s 200M large");
  expect((await listOf(shop, "api"))[1].unavailable).toContain("128 MiB");
  expect(await reasonOf(rewind(shop, "api", { turn: 0 }))).toBe("rewind.failed");
  rmSync(join(cwd, "large"));
  const lock = join(git(cwd, "rev-parse", "--absolute-git-dir"), "index.lock");
  writeFiles(cwd, { small: "small\n" });
  writeFileSync(lock, "");
  expect((await refusal(rewind(shop, "api", { turn: 0 }))).message).toContain("index.lock");
  expect(read(cwd, "small")).toBe("small\n");
  rmSync(lock);
  await rewind(shop, "api", { turn: 0 });
  expect(git(cwd, "status", "--porcelain")).toBe("");
});

test("the oldest checkpoints go, and the start stays", { timeout: 180_000 }, async () => {
  const shop = await openWorkshop();
  await shop.worker("api");
  for (let turn = 2; turn <= 102; turn++) await shop.sh("api", `echo ${turn} > n`);
  const gone = (await listOf(shop, "api")).filter(({ unavailable }) => unavailable).map(({ turn }) => turn);
  expect([gone, packsIn(shop).length]).toEqual([[1, 2, 3], 100]);
});

test("the next daemon finishes a rewind", async () => {
  const shop = await openWorkshop({ files: { ".gitattributes": "slow filter=slow\n" } });
  const [begun, go] = ["begun", "go"].map((name) => join(shop.folder("signs"), name));
  shop.git("config", "filter.slow.smudge", `touch ${begun}; until [ -e ${go} ]; do sleep 0.05; done; cat`);
  const { cwd } = await shop.worker("api", "echo 1 > slow; echo First");
  await shop.sh("api", "echo 2 > slow; echo Second");
  rewind(shop, "api", { turn: 1 }).catch(() => {});
  await expect.poll(() => existsSync(begun)).toBe(true);
  expect(await reasonOf(shop.land("api"))).toBe("land.busy");
  await shop.kill();
  writeFileSync(go, "");
  await shop.launch();
  await shop.inState("api", "idle");
  expect([read(cwd, "slow"), (await shop.cli(["last", "api"])).stdout.trim()]).toEqual(["1\n", "First"]);
  await rewind(shop, "api", { beforeRewind: 1 });
  expect(read(cwd, "slow")).toBe("2\n");
});

test("a host's session is rewound only over a link with Full access", async () => {
  const { here, hosts, dispatch, giveFullAccess } = await fleet("gpu");
  await dispatch({ name: "job", brief: "Begin." });
  await here.cli(["wait", "gpu/job"]);
  expect((await here.cli(["session", "rewind", "gpu/job"])).stdout).toContain("--to 1");
  expect((await here.cli(["session", "rewind", "gpu/job", "--to", "0"])).stderr).toContain("needs Full access");
  await giveFullAccess("gpu");
  expect((await here.cli(["session", "rewind", "gpu/job", "--to", "0"])).stdout).toContain("no file was changed");
  expect(await hosts[0].events("job", "rewound")).toMatchObject([{ turn: 0, files: false, by: "remote" }]);
});
