/** What crosses a job's line, judged by plain git at both ends. The runner is a plain command, which is quickest. */
import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DONE, openBacklog } from "../support/backlog.js";
import { reasonOf } from "../support/daemon.js";
import { commit, git, initRepository, writeFiles } from "../support/git.js";
import { openWitness } from "./support/witness.js";

const FSCK = "git fsck --no-dangling --no-progress";
const STATE = `${FSCK}; git rev-parse HEAD; git status --porcelain=v2 -uall; git stash list; git tag; git status | head -3
git ls-files -z -co --exclude-standard | sort -zu | xargs -0 sh -c 'for f; do [ ! -f "$f" ] || cksum -- "$f"; done' sh`;

async function open(options = {}) {
  const shop = await openBacklog({ check: "true", ...options });
  const [home, line] = [shop.folder("far"), join(shop.root, "line")];
  const command = ["env", `HOME=${home}`, "bash", "-c", 'exec "$@" < <(exec tee -a "$0" 2>&-)', line];
  shop.reconfigure({ runners: { far: { command } } });
  const call = (method, sessionId, more = {}) => shop.person.call(`_acpmux/${method}`, { sessionId, ...more });
  return Object.assign(shop, {
    call,
    bytesSent: () => statSync(line).size,
    start: (name, script = "true", fields = {}) => shop.worker(name, script, { on: ["far"], ...fields }),
    /** Runs the script in a new job. */
    async afresh(name, script) {
      await call("stop", name);
      return shop.sh(name, script);
    },
  });
}

test("a start sends one commit, and the next start only what is new", async () => {
  const SIZE = 3_000_000;
  const shop = await open({ files: { "old.bin": randomBytes(SIZE) } });
  const old = shop.git("rev-parse", "main:old.bin");
  shop.git("tag", "-a", "-m", "Old", "v1");
  rmSync(join(shop.project, "old.bin"));
  commit(shop.project, { "kept.bin": randomBytes(SIZE) }, "Second");
  await shop.start("one", "echo same > same.txt; git add .; git commit -qm Same");
  const cold = shop.bytesSent();
  expect(cold).toBeGreaterThan(SIZE);
  expect(cold).toBeLessThan(2 * SIZE);
  expect(
    await shop.sh("one", `${FSCK}; git log --all --format=%s; git tag; git cat-file -e ${old} || echo absent`),
  ).toBe("Same\nSecond\nabsent");

  commit(shop.project, { "new.txt": "new\n" });
  const before = shop.bytesSent();
  await shop.start("two", "echo same > same.txt; echo same > twin.txt; git add .; git commit -qm Same");
  expect(shop.bytesSent() - before).toBeLessThan(SIZE / 20);
  expect(await shop.sh("two", `${FSCK}; cat new.txt; wc -c < kept.bin`)).toBe(`new\n${SIZE}`);

  // Both have written the same content, which is in the project by the time that the second lands.
  await shop.land("one");
  await shop.land("two");
  expect([shop.file("same.txt"), shop.file("twin.txt"), shop.git("fsck", "--no-dangling")]).toEqual([
    "same\n",
    "same\n",
    "",
  ]);
});

test("submodules, LFS and included files go there, work in them comes home, and ignored files stay", async () => {
  const shop = await open({ files: { ".gitignore": ".env\nbuilt/\n", ".worktreeinclude": ".env\n" } });
  const library = initRepository(shop.folder("library"), { "lib.txt": "old\n" });
  commit(library, { "lib.txt": "library\n" }, "Latest");
  shop.git("submodule", "add", "-q", library, "library");
  shop.git("lfs", "install", "--local");
  shop.git("lfs", "track", "*.bin");
  commit(shop.project, { ".env": "KEY=1\n", "in.bin": "large in\n", "built/mine": "" });
  const { worktree } = await shop.start("api");
  expect(
    await shop.sh(
      "api",
      "cat .env library/lib.txt in.bin; ls built 2>&-; git status -s; git -C library log --format=%s",
    ),
  ).toBe("KEY=1\nlibrary\nlarge in\nLatest");
  await shop.sh(
    "api",
    `mkdir built; touch built/out built/forced; git add -f built/forced; echo large out > out.bin; git add out.bin
     git commit -qm Large; echo large loose > loose.bin; cd library; echo inner > lib.txt; git commit -qam Inner`,
  );
  expect(readdirSync(join(worktree.path, "built"))).toEqual(["forced"]);
  expect(await shop.afresh("api", `cat .env *.bin; git status -s; cd library; ${FSCK}; git log --format=%s`)).toBe(
    "KEY=1\nlarge in\nlarge loose\nlarge out\n M library\n?? loose.bin\nInner\nLatest",
  );
  expect(git(join(worktree.path, "library"), "show", "HEAD:lib.txt")).toBe("inner");
  await expect(shop.land("api")).rejects.toThrow("work in the submodule");
  await shop.sh("api", "git -C library reset -q --hard HEAD^");
  await shop.land("api");
  expect([shop.file("out.bin"), shop.file("loose.bin")]).toEqual(["large out\n", "large loose\n"]);
  expect(shop.git("show", "main:out.bin")).toContain("oid sha256");
});

test("a project that is sparse, shallow and partial is so on the runner, and loses no file", async () => {
  const shop = await open();
  const origin = initRepository(shop.folder("origin"), { "in/a": "a\n", "out/b": "b\n" });
  commit(origin, { "in/a": "later\n" });
  git(origin, "config", "uploadpack.allowFilter", "true");
  const project = shop.folder("narrow");
  git(project, "clone", "-q", "--depth=1", "--filter=blob:none", "--sparse", `file://${origin}`, ".");
  git(project, "sparse-checkout", "set", "in");
  await shop.start("api", "echo c > in/c; git add .; git commit -qm C; echo d > in/d", { cwd: project });
  expect(await shop.afresh("api", "ls -d */*; git status -s; git log -1 --format=%s")).toBe(
    "in/a\nin/c\nin/d\n?? in/d\nC",
  );
  await shop.land("api");
  expect(git(project, "ls-tree", "-r", "--name-only", "main")).toBe("in/a\nin/c\nin/d\nout/b");
});

test("every state of a checkout comes back in a new job, and by a rewind", async () => {
  const shop = await open({ files: { a: "a\n", b: "b\n", file: "file\n", "dir/c": "c\n" } });
  shop.git("tag", "released");
  const scripts = [
    `echo 1 > a; git commit -qam one; echo staged > b; git add b; echo unstaged > b; chmod +x a; ln -s a link; ln -s /nowhere broken
     for name in $'né w\\n*' $'\\xff\\xfe' ./-rf 'back\\slash' Cargo.lock; do echo odd > "$name"; done`,
    `git add -A; git commit -qm lost; git commit -q --amend -m two; git tag -a -m Mine mine; git tag light
     rm -r dir file; echo now a file > dir; mkdir file; echo now a folder > file/d`,
    `git add -A; git commit -qm three; echo first > b; git stash -q; echo second > u; git stash -qu; git gc -q
     git checkout -qb side; echo side > a; git commit -qam side; git checkout -q -; echo own > a; git commit -qam own; git merge side >/dev/null`,
  ];
  const { worktree } = await shop.start("api");
  const states = [];
  for (const script of scripts) {
    states.push(await shop.sh("api", `${script}\n${STATE}`));
    expect.soft(await shop.afresh("api", STATE)).toBe(states.at(-1));
    expect.soft(git(worktree.path, "fsck", "--no-dangling")).toBe("");
  }
  expect(states[2]).toMatch(/\nu UU.*stash@\{1\}/s);
  expect(await shop.sh("api", "git show :2:a :3:a stash@{1}:b stash^3:u")).toBe("own\nside\nfirst\nsecond");

  // The job forgets the commits that the rewinds need.
  await shop.sh(
    "api",
    `git reset -q --hard main; git branch -qD side; git stash clear; git tag -d mine light; rm .git/ORIG_HEAD
     git reflog expire --expire=now --all; git gc -q --prune=now`,
  );
  const withoutRefs = (state) => state.replace(/^(stash@.*|mine|light|released)\n/gm, "");
  for (const [turn, state] of [
    [3, states[0]],
    [7, states[2]],
    [5, states[1]],
  ]) {
    await shop.call("rewind", "api", { turn });
    expect.soft(withoutRefs(await shop.sh("api", STATE)), `turn ${turn}`).toBe(withoutRefs(state));
  }
  await shop.land("api");
  expect([shop.file("dir"), shop.file("file/d"), shop.file("né w\n*"), readlinkSync(`${shop.project}/broken`)]).toEqual(
    ["now a file\n", "now a folder\n", "odd\n", "/nowhere"],
  );
  expect(shop.git("ls-tree", "main")).toMatch(/^100755 \S+ \S+\ta$.*"\\377\\376"/ms);
  expect(shop.git("tag")).toBe("released");
});

test("a sync reaches the job, also in a turn, and no link of the job's leads a write out of the checkout", async () => {
  const shop = await open({ files: { edit: "start\n", "dir/c": "c\n" } });
  const outside = shop.folder("outside");
  writeFiles(outside, { c: "untouched\n" });
  shop.git("branch", "older");
  commit(shop.project, { "base.txt": "" });
  await shop.start("api", "echo own > own; git add .; git commit -qm Own; echo loose > loose");
  // The target gets a branch that forked before the one commit that the job has.
  shop.git("checkout", "-q", "older");
  commit(shop.project, { merged: "merged\n" });
  shop.git("checkout", "-q", "main");
  shop.git("merge", "-q", "--no-edit", "older");
  await shop.call("sync", "api");
  expect(await shop.sh("api", `${FSCK}; cat merged; git status -s; git diff --name-only main...`)).toBe(
    "merged\n?? loose\nown",
  );

  commit(shop.project, { edit: "theirs\n" });
  expect(await shop.sh("api", "echo mine > edit; acpmux session sync &>/dev/null; git show :2:edit :3:edit")).toBe(
    "mine\ntheirs",
  );
  expect(await reasonOf(shop.land("api"))).toBe("land.conflict");
  await shop.sh("api", "echo both > edit; git commit -qam Resolved");

  await shop.sh("api", `rm -r dir; ln -s ${outside} dir; ln -s ${outside}/new edit2; ln -s ${outside} ~/way`);
  await shop.sh("api", "rm dir edit2 ~/way; mkdir dir ~/way; echo new | tee dir/c dir/new edit2 ~/way/new");
  await shop.sh("api", `rm -r dir ~/way; ln -s ${outside} dir; ln -s ${outside} ~/way`);
  await shop.call("rewind", "api", { turn: 6 });
  expect(await shop.sh("api", "cat dir/c edit2")).toBe("new\nnew");
  await shop.land("api");
  expect([shop.file("edit"), shop.file("dir/c"), shop.file("../outside/c"), readdirSync(outside)]).toEqual([
    "both\n",
    "new\n",
    "untouched\n",
    ["c"],
  ]);
});

test("a lead's children share its checkout or land onto it in its turn, and a reviewer sees the work", async () => {
  const judge =
    'acpmux report --approve "It has $(cat *.txt | xargs), in a shallow copy: $(git rev-parse --is-shallow-repository)."';
  const shop = await open({ onNotice: { judge } });
  const { worktree } = await shop.start("lead", "echo lead > lead.txt");
  expect(
    await shop.sh(
      "lead",
      "echo fresh > fresh.txt; acpmux run -n beside 'cat fresh.txt; echo beside > beside.txt' 2>/dev/null; cat beside.txt",
    ),
  ).toBe("fresh\nbeside");
  expect(await shop.row("beside")).toMatchObject({ runner: "far", cwd: worktree.path });
  expect(
    await shop.sh(
      "lead",
      `git add .; git commit -qm Lead; echo loose > loose.txt
       acpmux run -n apart --worktree 'cat lead.txt; echo apart > apart.txt' 2>/dev/null; acpmux land apart >/dev/null
       cat apart.txt; git status -s; ${FSCK}`,
    ),
  ).toBe("lead\napart\n?? loose.txt");
  expect(await shop.sh("beside", "cat apart.txt; git status -s")).toBe("apart\n?? loose.txt");
  const { evidence } = await shop.land("lead", { review: "judge" });
  expect(JSON.stringify(evidence.review)).toContain("It has apart beside fresh lead loose, in a shallow copy: true.");
  expect([shop.file("apart.txt"), existsSync(join(shop.project, "lead.txt.before-acpmux"))]).toEqual([
    "apart\n",
    false,
  ]);
});

test("a ticket whose work conflicts gets the conflict in its job, and lands once it has resolved it", async () => {
  const resolve = `git commit -qam Own; $(grep -o "git merge [0-9a-f]*" <<<"$1"); git show :2:same.txt :3:same.txt | sort > both && mv both same.txt && git commit -qam Resolved; ${DONE}`;
  const shop = await open({ onNotice: { worker: resolve }, files: { "same.txt": "start\n" } });
  // The second waits until the first has landed.
  const landed = "until git fetch -q team && git log --remotes=team -p | grep -qx +a; do sleep 0.3; done";
  await shop.feed(
    [shop.ticket("a", `echo a > same.txt; ${DONE}`), shop.ticket("b", `echo b > same.txt; ${landed}; ${DONE}`)],
    {
      on: ["far"],
    },
  );

  expect(await shop.ended()).toEqual({ a: "landed", b: "landed" });
  expect(shop.git("show", `${(await shop.row("week")).worktree.branch}:same.txt`)).toBe("a\nb");
});

test("of a file that both ends change in one turn, the person's stands and the agent's is beside it", async () => {
  const shop = await open();
  const { worktree } = await shop.start("api", "echo base > c.txt");
  const witness = await openWitness();
  await shop.call("set_sandbox", "api", { hosts: [witness.host] });
  const turn = shop.sh(
    "api",
    `until ${witness.wait("begun")}; do sleep 0.1; done; echo agent > c.txt; ${witness.wait("written")}`,
  );
  await witness.hears("begun");
  // Until acpmux has looked at the last turn's work, that look could bring the agent's version home first.
  await shop.rowWhen("api", ({ changes }) => changes.files === 1);
  await shop.person.call("_acpmux/digest", {});
  witness.release("begun");
  await witness.hears("written");
  writeFiles(worktree.path, { "c.txt": "person\n" });
  witness.release("written");
  await turn;
  const read = (name) => readFileSync(join(worktree.path, name), "utf8");
  expect([read("c.txt"), read("c.txt.before-acpmux")]).toEqual(["person\n", "agent\n"]);
});
