/** Worktrees, sandboxes and lands that release 0.2.0 began, and that this version takes over. */
import { once } from "node:events";
import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { firstLine } from "../../src/system/programs.js";
import { releasedBin } from "../released/build.mjs";
import { BIN } from "../support/daemon.js";
import { commit } from "../support/git.js";
import { serve } from "../support/loopback.js";
import { processesIn } from "../support/processes.js";
import { projectFile, Workshop } from "../support/workshop.js";

const PLACES = {
  worktree: { worktree: true, policy: "approve-all" },
  sandbox: { sandbox: true },
};

/** A workshop that runs 0.2.0. A script that contains its `latch` stands still there until `unlatch` is called. */
async function releasedShop(commands = (_latch) => ({})) {
  const shop = new Workshop();
  const signals = shop.folder("signals");
  // The latch holds while a file exists, so that the removal of a failed test's folder ends the script too.
  const closed = join(signals, "closed");
  writeFileSync(closed, "");
  const latch = `while [ -e ${closed} ]; do sleep 0.1; done`;
  const files = { "README.md": "hello\n", ...projectFile(commands(latch)) };
  shop.bin = releasedBin("0.2.0");
  await shop.open({ files, config: { sandbox: { read: [signals] } } });
  return { shop, latch, unlatch: () => rmSync(closed) };
}

const commandsIn = (shop, part) =>
  processesIn(shop.home, { withPids: true }).filter(({ command }) => command.includes(part));

/** Waits for the land that is under way without asking for one, since that could begin another. */
async function landsOf(shop, name) {
  const ends = async () => (await shop.events(name)).filter(({ kind }) => kind === "landed" || kind === "land_failed");
  await expect.poll(ends, { timeout: 60_000 }).not.toEqual([]);
  return ends();
}

test.each(["SIGTERM", "SIGKILL"])("a running sandbox goes on with its gateway and keeper after %s", async (signal) => {
  const { shop, latch, unlatch } = await releasedShop();
  const [granted, asked, outside] = [await serve(), await serve(), shop.folder("outside")];
  const get = ({ url }) => `curl -sS -m 30 ${url}; echo`;
  await shop.worker("api", "echo a > a", { sandbox: { hosts: [granted.host] } });
  const prompt = `echo before; ${latch}; hostname; ${get(granted)}; ${get(asked)}`;
  await shop.person.call("_acpmux/send", { sessionId: "api", prompt });
  await expect.poll(async () => JSON.stringify(await shop.events("api"))).toContain('"before\\n"');
  const { keeperPid } = await shop.status();
  const gateways = commandsIn(shop, "released-0.2.0/dist/gateway.js");
  expect(gateways).not.toEqual([]);

  await shop.upgrade(signal);
  expect(await shop.status()).toMatchObject({ keeperPid, agents: 1 });
  expect(await shop.row("api")).toMatchObject({ state: "working", sandbox: { hosts: [granted.host] } });
  unlatch();
  const request = await shop.promptOf("api");
  expect([request.kind, asked.seen]).toEqual(["network", []]);
  await shop.respond(shop.person, request, { optionId: "team" });
  expect((await shop.inState("api", "idle")).lastTurn.outcome).toBe("completed");
  expect((await shop.cli(["last", "api"])).stdout).toMatch(/^before\s+sandbox\s+served\s+served\s*$/);

  // The old gateway's socket still stands for its session, and for nobody else.
  expect(await shop.sh("api", "acpmux run -q -n child hostname 2>/dev/null")).toBe("sandbox");
  expect((await shop.row("child")).parent).toBe((await shop.row("api")).sessionId);
  expect(await shop.sh("api", "acpmux worktree ls")).toContain("cannot be called from a sandbox");
  await shop.sh("api", `touch ${outside}/escaped`);
  expect(readdirSync(outside)).toEqual([]);

  const { port } = await serve();
  const server = `require("http").createServer((q, r) => r.end("inside")).listen(${port}, () => console.log())`;
  await shop.sh("api", `mkfifo /tmp/up; node -e '${server}' > /tmp/up 2>&1 & read < /tmp/up`);
  const address = await firstLine(shop.spawn(["session", "forward", "api", `${port}`]).stdout);
  expect(await (await fetch(address)).text()).toBe("inside");

  await shop.cli(["session", "set", "api", "--revoke", granted.host]);
  const refused = shop.sh("api", get(granted));
  await shop.respond(shop.local, await shop.promptOf("api"));
  expect([await refused, granted.seen.length]).toEqual([expect.not.stringContaining("served"), 1]);
  expect(commandsIn(shop, "released-0.2.0/dist/gateway.js")).toEqual(gateways);

  await shop.person.call("_acpmux/remove", { sessionId: "child" });
  expect(await shop.land("api")).toMatchObject({ files: 1 });
  expect([shop.file("a"), await shop.leftovers()]).toEqual(["a\n", []]);
  await expect.poll(() => commandsIn(shop, "gateway.js")).toEqual([]);
});

describe.each(Object.keys(PLACES))("work in a %s", (place) => {
  const inItsPlace = `test $(hostname) ${place === "sandbox" ? "=" : "!="} sandbox`;

  test("that was left unlanded is diffed, continued and landed", async () => {
    const { shop } = await releasedShop(() => ({ check: `${inItsPlace} && test -f main.txt` }));
    const script =
      "echo one > committed; git add -A; git commit -qm one; echo two >> README.md; echo three > untracked";
    await shop.worker("api", script, PLACES[place]);
    const diff = () => shop.person.call("_acpmux/diff", { sessionId: "api" });
    const before = await diff();
    expect(before.files.map(({ path }) => path).sort()).toEqual(["README.md", "committed", "untracked"]);
    await shop.cli(["daemon", "stop", "--end-agents"]);
    await expect.poll(() => processesIn(shop.home)).toEqual([]);
    shop.bin = BIN;
    await shop.launch();

    expect(await diff()).toMatchObject(before);
    expect(await shop.sh("api", `${inItsPlace} && cat untracked; echo four > later`)).toBe("three");
    commit(shop.project, { "main.txt": "main\n" });
    expect(await shop.land("api")).toMatchObject({ files: 4, target: "main", check: expect.any(String) });
    expect(["committed", "README.md", "untracked", "later"].map((path) => shop.file(path))).toEqual([
      "one\n",
      "hello\ntwo\n",
      "three\n",
      "four\n",
    ]);
    expect([shop.git("status", "--porcelain"), await shop.leftovers()]).toEqual(["", []]);
  });

  test("still names the session that it conflicts with", async () => {
    const { shop } = await releasedShop();
    for (const name of ["one", "two"]) await shop.worker(name, `echo ${name} > shared`, PLACES[place]);
    const { conflicts } = await shop.rowWhen("two", (row) => JSON.stringify(row.conflicts ?? []).includes("one"));
    await shop.upgrade();
    await expect.poll(async () => (await shop.row("two")).conflicts).toEqual(conflicts);
    await shop.land("one");
    await expect(shop.land("two")).rejects.toMatchObject({ reason: "land.conflict" });
  });

  test("is landed once when the upgrade comes during its check, and so is the land behind it", async () => {
    const { shop, latch, unlatch } = await releasedShop((latch) => ({ check: `${latch}; ${inItsPlace}` }));
    for (const name of ["one", "two"]) await shop.worker(name, `echo ${name} > ${name}`, PLACES[place]);
    commit(shop.project, { "main.txt": "main\n" });
    shop.land("one", { squash: true }).catch(() => {});
    await expect.poll(() => shop.events("one", "chore")).toHaveLength(1);
    shop.land("two", { squash: true }).catch(() => {});
    await shop.rowWhen("two", ({ activity }) => activity === "landing");

    await shop.upgrade("SIGKILL");
    expect(shop.git("rev-list", "--count", "HEAD")).toBe("2");
    unlatch();
    for (const name of ["one", "two"])
      expect(await landsOf(shop, name)).toMatchObject([{ kind: "landed", files: 1, check: `${latch}; ${inItsPlace}` }]);
    expect([shop.file("one"), shop.file("two")]).toEqual(["one\n", "two\n"]);
    expect([shop.git("rev-list", "--count", "HEAD"), await shop.leftovers()]).toEqual(["4", []]);
    await expect.poll(() => commandsIn(shop, latch)).toEqual([]);
  });

  // The two commands are those with which 0.2.0 moves the target and tidies up. It has stored the passed check by then.
  test.each(["--no-overwrite-ignore", place === "sandbox" ? "update-ref -d" : "worktree remove"])(
    "is landed once when 0.2.0 was killed at git %s",
    async (step) => {
      const { shop } = await releasedShop(() => ({ check: "test -f a" }));
      const trigger = join(shop.root, "kill");
      const kill = `[ -f ${trigger} ] && mv ${trigger} ${trigger}ed && kill -9 $(cat ${trigger}ed)`;
      const wrapper = `#!/bin/sh\ncase "$*" in *"${step}"*) ${kill};; esac\nPATH=${shop.env.PATH} exec git "$@"`;
      writeFileSync(join(shop.folder("tools"), "git"), wrapper, { mode: 0o755 });
      const env = { ...shop.env, PATH: `${shop.folder("tools")}:${shop.env.PATH}` };
      await shop.worker("api", "echo a > a", { ...PLACES[place], env });
      commit(shop.project, { b: "" });
      await shop.rowWhen("api", ({ changes }) => changes.files);
      writeFileSync(trigger, `${shop.process.pid}`);
      const exited = once(shop.process, "exit");
      await expect(shop.land("api", { squash: true })).rejects.toThrow();
      await exited;
      expect(existsSync(`${trigger}ed`)).toBe(true);

      shop.bin = BIN;
      await shop.launch();
      expect(await landsOf(shop, "api")).toMatchObject([
        { kind: "landed", commit: shop.git("rev-parse", "HEAD"), files: 1, check: "test -f a" },
      ]);
      expect([shop.file("a"), shop.git("rev-list", "--count", "HEAD")]).toEqual(["a\n", "3"]);
      expect([shop.git("status", "--porcelain"), await shop.leftovers()]).toEqual(["", []]);
    },
  );
});
