/** What is settled of runners before any job starts. */
import { expect, test } from "vitest";
import { refusal } from "../support/daemon.js";
import { openWorkshop } from "../support/workshop.js";

const runners = { farm: { command: ["false", "-u"], max: 5 }, big: { command: ["false"] } };

test("a start that cannot be on its runners is refused, and leaves nothing", async () => {
  const shop = await openWorkshop({ config: { runners, presets: { far: { on: ["farm"] } } } });
  const refused = async (args, options?) =>
    (await shop.cli(["new", "-d", ...args], { person: true, ...options })).stderr;
  const here = ["--cwd", shop.project];
  expect(await refused([...here, "--on", "big,fram"])).toContain('no runner called "fram". Did you mean "farm"?');
  expect(await refused([...here, "--on", "farm,"])).toContain("Name a runner");
  expect(await refused([...here, "-p", "far", "--no-worktree"])).toContain("works in a clone");
  expect(await refused(["--cwd", shop.folder("plain"), "--on", "farm"])).toContain("git repository");
  expect(await refused([...here, "--on", "farm", "--allow-write", shop.folder("cache")])).toContain("cannot write");
  expect(await refused([...here, "--on", "farm"], { env: { PATH: shop.folder("empty") } })).toContain("Containerfile");
  const start = (fields) => refusal(shop.person.call("_acpmux/start", { cwd: shop.project, on: ["farm"], ...fields }));
  expect((await start({ sandbox: false })).message).toContain("always sandboxed");
  await shop.set("sessions.meter", "off");
  expect((await start({})).message).toContain("sessions.meter is off");
  expect([await shop.names(), await shop.leftovers()]).toEqual([[], []]);
});

test("a team keeps its pool, and a child may only narrow it", async () => {
  const shop = await openWorkshop({ config: { runners } });
  const feed = (on) =>
    shop.cli(["backlog", "-", "-n", "week", "--cwd", shop.project, "--on", on], { input: "## a: Do a\ntrue\n" });
  expect(await feed("local,farm")).toMatchObject({ code: 0 });
  expect(await feed("local,farm")).toMatchObject({ code: 0 });
  expect((await feed("big")).stderr).toContain("week runs on local, farm, so nothing was added");
  expect(await shop.row("a")).toMatchObject({ on: ["local", "farm"], runner: null, sandbox: { write: [] } });

  await shop.worker("lead", "true", { on: ["local", "farm"] });
  expect(await shop.sh("lead", "acpmux new -d --on big 2>&1")).toContain("runs only on local, farm");
  expect(await shop.sh("lead", "acpmux new -d --on farm --no-worktree 2>&1")).toContain("shares lead's checkout");
  expect(await shop.sh("lead", "acpmux runner check farm 2>&1")).toContain("cannot be called from a sandbox");
  await shop.sh("lead", "acpmux new -d -n shares; acpmux new -d -n near --on local");
  expect([(await shop.row("shares")).on, (await shop.row("near")).on]).toEqual([["local", "farm"], undefined]);
  const grant = shop.person.call("_acpmux/set_sandbox", { sessionId: "lead", write: [shop.folder("cache")] });
  expect((await refusal(grant)).message).toContain("cannot write");
  const open = shop.person.call("_acpmux/terminal/open", { sessionId: "lead", pid: process.pid });
  expect((await refusal(open)).message).toContain("never uses a runner");
});

test("runner ls shows what config.json has, and check knows no other", async () => {
  const shop = await openWorkshop({ config: { runners } });
  expect((await shop.cli(["runner", "ls"])).stdout).toMatch(/farm +command +0 +5 +false -u\n/);
  expect(JSON.parse((await shop.cli(["runner", "ls", "--json"])).stdout).runners[1]).toMatchObject({ max: null });
  expect(await shop.cli(["runner", "check", "fram"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"farm"?'),
  });
});
